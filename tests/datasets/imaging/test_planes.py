import numpy as np
import pytest

from datasets.formats.images import Picture, white_level
from datasets.imaging.planes import NIR, ImagePlanes

RAMP = np.linspace(0, 1, 60 * 80).reshape(60, 80)


def planes_of(nir):
    return ImagePlanes(["rgb", "nir"], lambda slot: Picture(nir[..., None], white_level(nir), 1))


def ramp(low, high, dtype):
    return (low + RAMP * (high - low)).astype(dtype)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (7500, 8520, "u2"),
        (29300, 31000, "u2"),
        (20, 35, "f4"),
        (18, 25, "f4"),
        (293, 308, "f4"),
        (-20, -5, "f4"),
        (-10, 10, "f4"),
        (-500, 1500, "i2"),
    ],
)
def test_thermal_values_fill_the_levels_and_the_band_agrees(low, high, dtype):
    planes = planes_of(ramp(low, high, dtype))
    np.testing.assert_allclose(planes.levels(NIR), RAMP * 255, atol=2)
    np.testing.assert_allclose(planes.read([NIR])[0].clip(0, 1) * 255, planes.levels(NIR), atol=0.6)


@pytest.mark.parametrize(
    "nir",
    [
        ramp(100, 130, "u1"),
        ramp(64, 90, "u2"),
        ramp(2500, 3000, "u2"),
        ramp(4700, 4900, "u2"),
        ramp(6000, 50000, "u2"),
        ramp(0.4, 0.5, "f4"),
        ramp(-0.02, 0.1, "f4"),
        ramp(20, 250, "f4"),
        ramp(-9, 3000, "i2"),
        np.where(RAMP < 0.2, -9999, RAMP).astype("f4"),
        np.random.default_rng(0).normal(0, 3, RAMP.shape).astype("i2"),
    ],
)
def test_ordinary_and_dark_views_are_not_stretched(nir):
    np.testing.assert_allclose(planes_of(nir).read([NIR])[0], nir / white_level(nir), rtol=1e-6)
