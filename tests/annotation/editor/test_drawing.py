"""Each drawing tool in a browser, against pixels that are worked out here in another way."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect
from scipy import ndimage
from skimage.measure import points_in_poly
from skimage.morphology import disk

from tests.annotation.editor.driving import (
    click,
    drag,
    draw_polygon,
    draw_rectangle,
    draw_stroke,
    on_screen,
    set_option,
)
from tests.factories import add_sample, texture

HEIGHT, WIDTH = 181, 239
CENTRES = np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))) + 0.5


@pytest.fixture
def scene(dataset):
    return add_sample(dataset, "scene", rgb=texture("scene", HEIGHT, WIDTH))


def blank():
    return np.zeros((HEIGHT, WIDTH), np.uint8)


def near(points, size):
    covered = blank() > 0
    for a, b in pairwise(np.array([points[0], *points], float)):
        along = ((CENTRES - a) @ (b - a) / ((b - a) @ (b - a) or 1)).clip(0, 1)
        distances = np.linalg.norm(CENTRES - a - along[..., None] * (b - a), axis=-1)
        covered |= distances <= size / 2 + 1e-9
    return covered


def inside(points):
    return points_in_poly(CENTRES.reshape(-1, 2), points).reshape(HEIGHT, WIDTH)


@pytest.mark.parametrize(
    ("keys", "ratio"), [("0", 1), ("z", 2), ("z++", 1), ("0+", 2)], ids=["fit", "1x", "4x", "2xfit"]
)
def test_every_tool_stores_exactly_its_shape_at_any_zoom(sit_down, scene, keys, ratio):
    desk = sit_down(device_scale_factor=ratio)
    page, expected = desk.page, blank()
    desk.press(*keys)

    triangle = [(70.2, 50.3), (165.4, 62.1), (104.7, 131.2)]
    draw_polygon(page, triangle)
    expected[inside(triangle)] = 1
    draw_rectangle(page, 100, 70, 120, 85, pane=1, button="right")
    expected[70:85, 100:120] = 0

    desk.press("n")
    bend = [(75.5, 120.5), (130.5, 100.5), (160.5, 128.5)]
    draw_stroke(page, bend, 9, pane=1)
    expected[near(bend, 9)] = 2
    draw_stroke(page, [(90.5, 45.5)], 1)
    expected[45, 90] = 2
    cut = [(140, 50), (128, 130)]
    draw_stroke(page, cut, 6, erase=True)
    expected[near(cut, 6)] = 0

    desk.press("7", "l")
    loop = [(150.3, 80.2), (172.2, 76.4), (170.33, 104.1), (160.1, 92.2), (148.4, 101.3)]
    drag(page, loop)
    expected[inside(loop)] = 7
    desk.press("x")
    notch = [(72.3, 48.2), (88.2, 49.4), (84.3, 66.1)]
    drag(page, notch)
    expected[inside(notch)] = 0

    assert_array_equal(desk.stored(), expected)
    expect(page.locator("#objects button")).to_have_count(3)


def test_shapes_are_cut_off_at_the_edge_and_can_be_closed_or_dropped(sit_down, scene):
    desk = sit_down()
    page, expected = desk.page, blank()
    desk.press("z")
    draw_rectangle(page, -20, -20, 30, 25)
    expected[:25, :30] = 1
    draw_stroke(page, [(230, 170), (270, 170)], 10)
    expected[near([(230, 170), (270, 170)], 10)] = 1
    page.keyboard.down("Shift")
    click(page, (200, 140))
    page.keyboard.up("Shift")
    expected[near([(270, 170), (200, 140)], 10)] = 1

    desk.press("p")
    for corner in [(50, 100), (90, 100), (90, 140)]:
        click(page, corner)
    desk.press("Escape")
    for corner in [(50, 50), (90, 50), (150, 20)]:
        click(page, corner)
    desk.press("Control+z")
    for corner in [(90, 80), (50, 80), (52, 52)]:
        click(page, corner)
    expected[50:80, 50:90] = 1
    for corner in [(120, 50), (150, 50), (150, 70)]:
        click(page, corner)
    page.mouse.dblclick(*on_screen(page, [(120, 70)])[0])
    expected[50:70, 120:150] = 1

    assert_array_equal(desk.stored(), expected)


def test_tidying_changes_only_the_chosen_object_and_every_step_can_be_undone(sit_down, scene):
    desk = sit_down()
    page, drawn = desk.page, blank()
    draw_rectangle(page, 0, 40, 100, 120)
    draw_rectangle(page, 20, 60, 50, 90, button="right")
    draw_stroke(page, [(180.5, 30.5)], 3)
    desk.press("2")
    draw_rectangle(page, 101, 50, 140, 70)
    draw_rectangle(page, 200, 150, 206, 156)
    drawn[40:120, :100] = drawn[29:32, 179:182] = 1
    drawn[60:90, 20:50] = 0
    drawn[50:70, 101:140] = drawn[150:156, 200:206] = 2

    expected = drawn.copy()
    desk.press("1", "c", "k")
    expected[60:90, 20:50], expected[29:32, 179:182] = 1, 0
    set_option(page, "margin", 4)
    desk.press("}")
    expected[ndimage.binary_dilation(expected == 1, disk(4)) & (expected == 0)] = 1
    assert_array_equal(desk.stored(), expected)

    set_option(page, "margin", 7)
    desk.press("{", "2", "Delete")
    expected = ndimage.binary_erosion(expected == 1, disk(7), border_value=1).astype(np.uint8)
    assert_array_equal(desk.stored(), expected)

    desk.press(*["Control+z"] * 5)
    assert_array_equal(desk.stored(), drawn)
    desk.press(*["Control+z"] * 6)
    assert not desk.stored().any()
    desk.press(*["Control+Shift+z"] * 10)
    assert_array_equal(desk.stored(), expected)


def test_a_pen_draws_while_fingers_wheel_and_space_only_move_the_picture(sit_down, scene):
    desk = sit_down(has_touch=True)
    page = desk.page
    devices = page.context.new_cdp_session(page)

    def extent():
        (left, top), (right, _) = on_screen(page, [(0, 0), (WIDTH, 0)])
        return np.array([left, top, right - left])

    x, y = (round(value) for value in on_screen(page, [(120, 90)])[0])
    before = extent()
    page.keyboard.down("Space")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 30, y - 20)
    page.mouse.up()
    page.keyboard.up("Space")
    assert extent() == pytest.approx(before + np.array([30, -20, 0]))

    page.mouse.wheel(0, -120)
    expect(page.locator("#zoom")).to_have_text(f"{round(125 * before[2] / WIDTH)}%")
    page.wait_for_timeout(300)  # a new gesture
    before = extent()
    page.mouse.wheel(8, 5)
    page.wait_for_timeout(100)
    assert extent() == pytest.approx(before - np.array([8, 5, 0]))

    for kind, reach in [("touchStart", 100), ("touchMove", 50), ("touchEnd", 0)]:
        fingers = [{"x": x + side * reach, "y": y, "id": side + 1} for side in (-1, 1) if reach]
        devices.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert extent()[2] == pytest.approx(before[2] / 2)

    line = [(100, 80), (140, 100)]
    start, end = on_screen(page, line)
    for kind, (x, y) in [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]:
        pen = {"pointerType": "pen", "button": "left", "force": 0.3, "clickCount": 1}
        devices.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y} | pen)
    assert_array_equal(desk.stored(), near(line, 20))
