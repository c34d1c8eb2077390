"""What the panes show."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.annotation.assist.scenes import OBJECT, camouflaged, shaded_cube
from tests.annotation.editor.driving import click, draw_rectangle, on_screen
from tests.factories import add_sample
from tests.live import wait_for

INSIDE, OUTSIDE = (70.5, 40.5), (70.5, 85.5)


def colours(page, points, pane=0):
    """What is on the screen at these image points."""
    page.wait_for_selector("[aria-busy=true]", state="detached")
    places = np.array(on_screen(page, points, pane)) * page.evaluate("devicePixelRatio")
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    return [screen[int(y), int(x)].tolist() for x, y in places]


def test_levels_work_from_the_full_depth_of_a_nearly_black_frame(dataset, sit_down):
    nir = np.where(OBJECT, 60, 20).astype(np.uint16)
    nir[0, 0] = 65535  # a lamp
    add_sample(dataset, "night", rgb=camouflaged()[0], nir=nir)
    desk = sit_down()
    page = desk.page
    assert colours(page, [INSIDE, OUTSIDE], 1) == [[0] * 3, [0] * 3]
    desk.press("a")
    assert colours(page, [INSIDE, OUTSIDE], 1) == [[255] * 3, [0] * 3]

    desk.press("a")
    page.locator(".pane .bar").nth(1).click()
    page.get_by_text("Levels NIR").click()
    expect(page.locator("#levels output").nth(1)).to_have_text("100%")
    page.get_by_label("White").fill("0.04")  # 105 of 65535
    page.get_by_label("Gamma").fill("2")
    expected = [[round(255 * (value / 105) ** 0.5)] * 3 for value in (60, 20)]
    wait_for(lambda: colours(page, [INSIDE, OUTSIDE], 1) == expected)

    page.locator(".pane .bar").first.click()
    expect(page.locator("#levels output").nth(1)).to_have_text("100%")
    page.get_by_label("Channel").select_option("Green")
    page.get_by_label("Black").fill("0.9")
    wait_for(lambda: colours(page, [INSIDE]) == [[60, 0, 50]])


def test_panes_share_a_crisp_zoom_and_one_mask_that_can_be_outlined_or_hidden(dataset, sit_down):
    rgb, nir = camouflaged()
    rgb[48, 64] = 255
    add_sample(dataset, "camouflaged", rgb=rgb, nir=nir)
    desk = sit_down(device_scale_factor=2, viewport={"width": 1000, "height": 560})
    page, green = desk.page, [60, 120, 50]
    desk.press(*"z+++++")
    across = [(63.9, 48.5), (64.1, 48.1), (64.9, 48.9), (65.1, 48.5)]
    assert colours(page, across) == [green, [255] * 3, [255] * 3, green]

    draw_rectangle(page, 65, 49, 68, 52)
    page.mouse.move(0, 0)
    middle, edge, beyond = (66.5, 50.5), (65.02, 50.5), (64.95, 50.5)
    filled, *border = colours(page, [middle, edge, beyond], 1)
    assert border == [[230, 159, 0], [190] * 3]
    assert filled == pytest.approx(0.65 * 190 + 0.35 * np.array([230, 159, 0]), abs=2)
    desk.press("o")
    assert colours(page, [middle, edge]) == [green, [230, 159, 0]]
    page.keyboard.down("h")
    assert colours(page, [edge]) == [green]
    page.keyboard.up("h")

    desk.press("v")
    assert colours(page, [middle, edge]) == [[190] * 3, [230, 159, 0]]
    desk.press("v", "q")
    page.get_by_label("View").nth(3).select_option("Blend")
    assert colours(page, [middle], 3)[0] == pytest.approx([125, 155, 120], abs=1)
    page.reload()
    expect(page.get_by_label("View").nth(3)).to_have_value("blend")


def test_a_cube_offers_its_bands_and_the_spectrum_under_the_pointer(dataset, sit_down):
    wavelengths = list(range(420, 900, 20))
    add_sample(dataset, "shaded", cube=shaded_cube(), settings={"wavelengths_nm": wavelengths})
    desk = sit_down()
    page = desk.page
    menu = page.get_by_label("View").first
    assert {"True colour", "NIR", "PCA", "SAM-SID"} < {*menu.locator("option").all_inner_texts()}
    menu.select_option("One band")
    page.get_by_label("Band", exact=True).first.fill("19")
    inside, outside = colours(page, [INSIDE, OUTSIDE])
    assert inside == outside
    desk.press(".")
    expect(page.locator(".band output").first).to_have_text("Band 21, 820 nm")
    dark, bright = colours(page, [INSIDE, OUTSIDE])
    assert dark[0] < 40 < 120 < bright[0]

    menu.select_option("Three bands")
    for name, band in [("red", "820 nm"), ("green", "800 nm"), ("blue", "820 nm")]:
        page.get_by_label(f"Shown as {name}").first.select_option(band)
    assert colours(page, [INSIDE]) == [[dark[0], inside[0], dark[0]]]

    page.get_by_label("Spectrum probe").click()
    click(page, INSIDE)
    expect(page.locator("#spectrum-high")).to_have_text(f"{shaded_cube()[:, 40, 70].max():.4g}")
    expect(page.locator("#spectrum-last")).to_have_text("Band 24, 880 nm")
    expect(page.locator("#spectrum .curve")).to_have_count(2)
