"""The wand, superpixels and click-to-segment, in a browser."""

from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from annotation.assist.prompts import Click, Prompt, pictures_of
from annotation.assist.sam import Sam
from annotation.editor import decoder, embedding
from annotation.models import Draft
from msod_site.jobs.models import Job
from msod_site.storage import cache
from tests.annotation.assist.scenes import OBJECT, camouflaged, shaded_cube
from tests.annotation.assist.tiny import save_tiny_sam
from tests.annotation.editor.driving import (
    PATIENCE,
    click,
    drag,
    first_of,
    hold_back,
    let_through,
    set_option,
)
from tests.factories import add_sample
from tests.live import wait_for


def expect_area(desk, expected):
    area = f"{np.count_nonzero(expected):,} px" if expected.any() else "empty"
    expect(desk.page.locator("#objects span")).to_have_text(area, timeout=PATIENCE)


def test_the_wand_takes_what_only_nir_shows_and_its_tolerance_is_live(dataset, sit_down):
    rgb, nir = camouflaged()
    ledge, island = np.zeros((2, *OBJECT.shape), bool)
    ledge[38:44, 30:60], island[80:90, 100:120] = True, True
    nir[ledge & ~OBJECT], nir[island] = 140, 190
    add_sample(dataset, "camouflaged", rgb=rgb, nir=nir)
    desk = sit_down(device_scale_factor=2)

    desk.press("w")
    click(desk.page, (70.5, 40.5))
    expect_area(desk, OBJECT)
    set_option(desk.page, "tolerance", 55)
    assert_array_equal(desk.stored(), OBJECT | ledge)
    desk.press(*"[" * 6)
    expect_area(desk, OBJECT)
    desk.press("Control+z")  # However often it was tuned, a click is one step.
    expect_area(desk, OBJECT & False)

    desk.press("+")
    desk.page.keyboard.down("Shift")
    click(desk.page, (70.5, 40.5), pane=1)
    desk.page.keyboard.up("Shift")
    expect_area(desk, OBJECT | island)
    click(desk.page, (70.5, 40.5), button="right")
    expect_area(desk, island)
    assert_array_equal(desk.stored(), island)
    assert Draft.objects.get().aids == ["wand"]


def test_superpixels_paint_a_cubes_material_whole_or_cell_by_cell(dataset, sit_down):
    add_sample(dataset, "shaded", cube=shaded_cube())
    desk = sit_down(device_scale_factor=2)
    desk.press("u")
    expect(desk.page.locator("#tool-status")).to_be_empty(timeout=PATIENCE)
    click(desk.page, (70.5, 40.5))
    assert_array_equal(desk.stored(), OBJECT)

    set_option(desk.page, "likeness", 0)
    desk.press("+")
    drag(desk.page, [(60.5, 40.5), (80.5, 40.5)], button="right")
    left = desk.stored() > 0
    assert not left[40, 60:81].any() and not left[~OBJECT].any()
    assert 0.8 < left[OBJECT].mean() < 1
    assert Draft.objects.get().aids == ["superpixels"]


@pytest.fixture
def bare_site(site, tmp_path):
    """The site without any weights, until some are put in `tmp_path`."""
    usual = site.environment
    site.stop()
    site.environment = {"MSOD_WEIGHTS": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
    yield site.start()
    site.stop()
    site.environment = usual
    site.start()


def test_click_to_segment_from_missing_weights_to_the_sites_end(
    bare_site, dataset, sit_down, tmp_path
):
    for name in ("first", "second"):
        add_sample(dataset, name)
    desk = sit_down(device_scale_factor=2)
    page = desk.page
    desk.press("s")
    expect(page.get_by_text("Ask an admin to pick this tool")).to_be_visible()
    assert not Job.objects.exists()

    made = save_tiny_sam(tmp_path / "made")
    sam = Sam(made.rename(tmp_path / made.name))
    embedded = sam.load(sam.embed(pictures_of(desk.assignment.sample.revision.scene())))
    expect(page.locator("#no-weights")).to_be_hidden(timeout=PATIENCE)

    def check(action):
        """The stored mask is the model's answer to the prompt that the action sends."""
        with page.expect_response(lambda r: r.url.endswith("segment") and r.json()["runs"]) as sent:
            action()
        asked = sent.value.request.post_data_json
        box = asked["box"] and tuple(corner[axis] for corner in asked["box"][::-1] for axis in "xy")
        prompt = Prompt(tuple(Click(**each) for each in asked["clicks"]), box)
        expected = sam.segment(embedded, prompt)
        expect_area(desk, expected)
        assert_array_equal(desk.stored(), expected)
        return prompt, expected

    _, first = check(lambda: click(page, (20, 30)))  # made before the image is ready
    prompt, second = check(lambda: click(page, (50, 10), pane=1, button="right"))
    assert np.array(prompt.clicks) == pytest.approx(np.array([(20, 30, 1), (50, 10, 0)]), abs=0.01)
    assert (first != second).any()
    desk.press("Control+z")
    assert_array_equal(desk.stored(), first)
    assert len(check(lambda: click(page, (40, 40)))[0].clicks) == 2
    desk.press("Control+z", "Control+z")
    prompt, _ = check(lambda: drag(page, [(44, 30), (10, -5)]))
    assert prompt.box == pytest.approx((10, 0, 44, 30), abs=0.01)
    assert Draft.objects.get().aids == ["sam"]

    before, held = desk.stored(), hold_back(page, "**/segment")
    click(page, (50, 10))
    request = first_of(page, held)
    desk.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("last click")
    desk.press("Escape")
    let_through(page, request)
    assert_array_equal(desk.stored(), before)

    following = dataset.samples.exclude(pk=desk.assignment.sample_id).get().revision
    wait_for(lambda: cache.get(embedding.cache_key(following, tmp_path / made.name)))

    address = decoder.address_file().read_text()
    with pytest.raises(AuthenticationError):
        Client(address, authkey=b"another installation's")
    bare_site.stop()
    wait_for(lambda: not Path(address).parent.exists())
