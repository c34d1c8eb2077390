import numpy as np
import pytest

from annotation.assist.superpixels import superpixels
from tests.annotation.assist.scenes import OBJECT, camouflaged, cube, pair, shaded_cube


def assert_follows(found, salient):
    inner, outer = (set(np.unique(found.cells[side])) for side in (salient, ~salient))
    assert not inner & outer
    across = [(a in inner) != (b in inner) for a, b, _ in found.borders]
    assert found.borders[across, 2].min() > found.borders[np.logical_not(across), 2].max()


def test_borders_follow_an_edge_that_only_nir_shows_to_the_pixel_in_a_large_image(tmp_path):
    salient = np.hypot(*np.ogrid[-400:501, -700:502]) < 250
    found = superpixels(pair(tmp_path, *camouflaged(salient)), 300)
    assert_follows(found, salient)
    assert 200 < found.cells.max() < 400


def test_on_a_cube_borders_follow_materials_and_not_shading():
    assert_follows(superpixels(cube(shaded_cube()), 100), OBJECT)


@pytest.mark.parametrize("values", [np.zeros((5, 1, 1)), np.full((20, 2, 5), np.nan)])
def test_a_tiny_or_empty_cube_still_gets_cells(values):
    assert superpixels(cube(values), 600).cells.shape == values.shape[1:]
