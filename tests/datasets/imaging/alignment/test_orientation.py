import cv2
import numpy as np
import pytest

from datasets.formats.images import upright
from datasets.imaging.alignment import best_orientation, orientation_matrix

UNDO = {6: 8, 8: 6}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_matrix_turns_a_view_exactly(orientation):
    stored = np.arange(35, dtype=np.uint8).reshape(5, 7)
    expected = upright(stored, orientation)
    matrix = orientation_matrix(orientation, expected.shape, stored.shape)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    assert np.array_equal(
        cv2.warpPerspective(stored, matrix, expected.shape[::-1], flags=flags), expected
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_structure_decides_for_a_square_that_is_also_shifted(scene, orientation):
    stored = upright(scene.nir[10:410, 120:520], UNDO.get(orientation, orientation))
    assert best_orientation(scene.rgb[:400, 100:500], stored, range(1, 9)) == orientation


def test_aspect_decides_without_any_structure():
    portrait, landscape = np.zeros((80, 60), np.uint8), np.zeros((30, 40), np.uint8)
    assert best_orientation(portrait, landscape, [1, 6]) == 6
    assert best_orientation(portrait, portrait, [6, 1]) == 1


@pytest.mark.parametrize("candidates", [[1, 3], [3, 1]])
def test_the_first_candidate_wins_when_nothing_tells(scene, candidates):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640), np.uint8)
    assert best_orientation(scene.rgb, noise, candidates) == candidates[0]
