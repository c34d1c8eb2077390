import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from annotation.assist.depth import deep_view
from datasets.imaging.views import View, parse_view, render
from tests.annotation.assist.scenes import cube, pair, shaded_cube


def test_sixteen_bits_arrive_whole(tmp_path):
    nir = np.arange(2**16, dtype=np.uint16).reshape(256, 256)
    deep = deep_view(pair(tmp_path, np.zeros((256, 256, 3), np.uint8), nir), View("nir"))
    assert_array_equal(deep.values[..., 0], nir)
    assert (deep.black, deep.white) == (0, 65535)


@pytest.mark.parametrize("name", ["rgb", "nir", "cir", "band-22", "bands-1-9-22", "pca", "ndvi"])
def test_at_its_usual_levels_a_cubes_view_is_the_ordinary_picture(name):
    values = shaded_cube()
    values[:, 0, 0], values[:, 1, 1] = np.nan, 1e9
    scene = cube(values, wavelengths_nm=np.linspace(420, 900, 24).tolist())
    view = parse_view(name, scene)
    deep = deep_view(scene, view)
    shown = 255 * ((deep.values - float(deep.black)) / (deep.white - deep.black)).clip(0, 1)
    assert_allclose(shown.squeeze(), render(scene, view), atol=1)
