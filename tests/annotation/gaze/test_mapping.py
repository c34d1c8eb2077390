from dataclasses import replace

import numpy as np
import pytest

from annotation.gaze.geometry import Geometry, place
from annotation.gaze.mapping import Filters, map_recording
from annotation.gaze.matching import match
from annotation.gaze.reading import Recording, read_recording
from msod_site.errors import UserError

SCREEN = (1920, 1080)


def recording(points, space="media_px", box=(np.nan,) * 4, **fields):
    """Fixations of 200 ms, end to end."""
    count = len(points)
    x, y = np.array(points, float).T
    usual = {
        **{name: np.full(count, name) for name in ("observer", "stimulus", "trial")},
        "start_ms": 200.0 * np.arange(count),
        "duration_ms": np.full(count, 200.0),
        "calibration": np.zeros(count, bool),
        "checksum": np.zeros(count),
    }
    boxes = np.tile(np.array(box, float), (count, 1))
    return Recording("test", x=x, y=y, media_box=boxes, space=space, **usual | fields)


@pytest.mark.parametrize(
    ("given", "geometry"),
    [
        (recording([(600, 270)], "screen_px"), Geometry(SCREEN, "fit")),
        (recording([(760, 390)], "screen_px", screen=SCREEN), Geometry((9, 9), "centre")),
        (recording([(0.25, 0.25)], "screen_norm"), Geometry(SCREEN, "stretch")),
        (recording([(600, 810)], "screen_px", origin="bottom_left"), Geometry(SCREEN, "fit")),
        (recording([(110, 95)], "screen_px"), Geometry(None, "box", (10, 20, 400, 300))),
        (recording([(110, 95)], "screen_px", (10, 20, 400, 300)), Geometry(SCREEN, "fit")),
        (recording([(200, 150)], "screen_px", screen=(800, 600)), Geometry()),
        (recording([(0.25, 0.75)], "media_norm", origin="bottom_left"), Geometry()),
        (recording([(100, 75)], "media_px", (10, 20, 400, 300)), Geometry()),
        (recording([(360, 270)], as_shown=True), Geometry(SCREEN, "fit")),
        (recording([(200.5, 150.5)], corner=0.5), Geometry(SCREEN, "fit")),
    ],
)
def test_every_kind_of_coordinate_lands_on_the_same_pixel(given, geometry):
    placed = place(given, np.array([(800.0, 600)]), geometry)
    assert (placed.x[0], placed.y[0]) == pytest.approx((200, 150))


def test_a_degree_follows_the_distance_and_the_scale():
    geometry = Geometry(SCREEN, "fit", screen_cm=48, distance_cm=57.3)
    placed = place(recording([(0, 0)], "screen_px"), np.array([(720.0, 540)]), geometry)
    assert placed.degree[0] == pytest.approx(20, abs=0.01)


def test_screen_positions_wait_for_the_geometry_and_camera_ones_are_refused():
    given, sizes = recording([(5, 5)], "screen_px", screen=SCREEN), {"stimulus": (800, 600)}
    assert map_recording(given, sizes, Geometry(), Filters()).counts()["unplaced"] == 1
    with pytest.raises(UserError, match="head-worn"):
        map_recording(replace(given, space="camera"), sizes, Geometry(), Filters())


def test_each_dropped_fixation_is_counted_once_and_none_is_clamped():
    points = [(1, 1), (2, 2), (3, 3), (np.nan, np.nan), (64, 5), (-0.1, 5), *[(9, 9)] * 4]
    given = recording(
        points,
        calibration=np.arange(10) == 0,
        stimulus=np.array(["a", "other", *"aaaaaaaa"]),
        duration_ms=np.where(np.arange(10) == 6, 50.0, 200),
    )
    filters = Filters(drop_first=True, min_duration_ms=80, to_ms=1650)
    mapped = map_recording(given, {"a": (64, 48)}, Geometry(), filters)
    assert mapped.counts() == {
        **dict.fromkeys(("calibration", "unmatched", "first", "no_position"), 1),
        **{"off_image": 2, "short": 1, "outside_window": 1, "kept": 2},
        **{"withdrawn": 0, "early": 0, "unplaced": 0},
    }
    (seen,) = mapped.viewings()
    assert seen.values.tolist() == [[9, 9, 1400, 200], [9, 9, 1600, 50]]


def test_gaze_that_ended_before_the_image_appeared_is_not_on_it():
    given = recording([(1, 1), (2, 2), (3, 3)], start_ms=np.array([-300.0, -100, 100]))
    mapped = map_recording(given, {"stimulus": (64, 48)}, Geometry(), Filters(drop_first=True))
    assert [mapped.counts()[fate] for fate in ("early", "first", "kept")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("stimulus", "key"),
    [
        ("Pear.PNG", "pear"),
        ("pear.png.png", "pear.png"),
        ("C:\\study\\pear_rgb.jpg", "pear"),
        ("http://lab.test/show/two%20pears.png?x=1", "two pears"),
        ("images/left/1.jpg", "left_1"),
        ("1.jpg", None),
        ("", None),
    ],
)
def test_names_match_through_paths_case_and_endings(stimulus, key):
    assert match(stimulus, {"pear", "pear.png", "two pears", "left_1", "right_1"}) == key


def test_pro_lab_puts_four_fixations_on_its_image(real_data):
    found = read_recording(next((real_data / "gaze/tobii_prolab_tsv").iterdir()))
    mapped = map_recording(found, {"chimsky.png": (1110, 865)}, Geometry(), Filters())
    (seen,) = mapped.viewings()
    assert (len(seen.values), seen.values[:, 3].sum()) == (4, 1237)
    (first,) = seen.values[seen.values[:, 3] == 427]
    assert first[:2] / (1110, 865) == pytest.approx((0.496, 0.460), abs=1e-3)  # One pixel.
