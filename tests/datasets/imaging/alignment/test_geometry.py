import numpy as np
import pytest

from datasets.imaging.alignment import (
    Alignment,
    combine,
    from_points,
    largest_shift,
    stretch,
    transform,
)
from msod_site.errors import UserError

LARGE, SMALL = (480, 640), (240, 320)


def shifted(x, y=0, confident=True):
    return Alignment(np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]]), confident)


def test_stretching_takes_the_frame_to_the_frame():
    edges = np.array([(-0.5, -0.5), (639.5, 479.5)])
    assert np.allclose(transform(stretch(LARGE, SMALL), edges), [(-0.5, -0.5), (319.5, 239.5)])


def test_a_shift_is_measured_in_reference_pixels():
    matrix = shifted(3, 4).matrix @ stretch(LARGE, SMALL)
    assert largest_shift(matrix.tolist(), LARGE, SMALL) == pytest.approx(10)


def test_one_point_shifts_the_stretched_view():
    matrix = from_points([(100, 100)], [(60, 40)], LARGE, SMALL)
    assert np.allclose(transform(matrix, np.array([(100, 100), (120, 140)])), [(60, 40), (70, 60)])


def test_two_points_turn_and_scale():
    matrix = from_points([(0, 0), (100, 0)], [(10, 20), (10, 70)], LARGE, SMALL)
    assert np.allclose(matrix, [[0, -0.5, 10], [0.5, 0, 20], [0, 0, 1]])


def test_more_points_average_out_their_errors():
    truth = np.array([[1.1, 0.05, 4], [-0.02, 0.9, 7], [0, 0, 1]])
    points = np.array([(0, 0), (600, 0), (600, 400), (0, 400)])
    targets = transform(truth, points) + np.array([[1], [-1], [1], [-1]])
    assert np.allclose(from_points(points, targets, LARGE, LARGE), truth)


@pytest.mark.parametrize(
    ("points", "targets", "cause"),
    [
        ([], [], "at least one"),
        ([(1, float("nan"))], [(1, 2)], "at least one"),
        ([("left", 1)], [(1, 2)], "at least one"),
        ([(1, 2), (50, 60)], [(1, 2)], "partner"),
        ([(1, 2), (50, 60)], [(5, 5), (5, 5)], "same place"),
        ([(0, 0), (50, 50), (200, 201)], [(0, 0), (50, 0), (0, 50)], "one line"),
        ([(0, 0), (90, 0), (90, 90), (0, 90)], [(0, 0), (90, 0), (0, 90), (90, 90)], "flatten"),
    ],
)
def test_points_that_fix_no_transform_are_refused(points, targets, cause):
    with pytest.raises(UserError, match=cause):
        from_points(points, targets, LARGE, LARGE)


def test_a_rig_ignores_outliers_and_doubtful_pairs():
    pairs = [shifted(9.5), shifted(10), shifted(10.5), shifted(80), *[shifted(0, 0, False)] * 9]
    rig = combine(pairs, LARGE)
    assert rig.confident
    assert np.allclose(rig.matrix, shifted(10).matrix)


def test_a_rig_keeps_its_perspective():
    matrix = np.array([[1, 0, 5], [0, 1, 2], [1e-4, 0, 1]])
    assert np.allclose(combine([Alignment(matrix, True)] * 3, LARGE).matrix, matrix, atol=1e-4)


@pytest.mark.parametrize(
    "pairs", [[shifted(0), shifted(0), shifted(30), shifted(30)], [shifted(5, 0, False)] * 3]
)
def test_a_rig_is_not_confident_without_agreement(pairs):
    assert not combine(pairs, LARGE).confident
