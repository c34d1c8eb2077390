import numpy as np
import pytest
import tifffile
from PIL import Image

from datasets.imaging.scene import Scene
from msod_site.errors import UserError

RGBN = np.random.default_rng(0).integers(1, 256, (24, 40, 4), np.uint8)
RGB, NIR = RGBN[..., :3], RGBN[..., 3]
CUBE = RGBN.transpose(2, 0, 1).astype(np.uint16) * 4 + 100
SHIFT = [[1, 0, 3], [0, 1, -2], [0, 0, 1]]


@pytest.fixture
def stored(tmp_path):
    def store(kind, arrays, **rest):
        for slot, array in arrays.items():
            with (tmp_path / slot).open("wb") as file:
                if kind == "cube":
                    np.save(file, array)
                else:
                    tifffile.imwrite(file, array, photometric="rgb" if array.ndim == 3 else None)
        files = {slot: slot for slot in arrays}
        spec = {"kind": kind, "height": 24, "width": 40, "bands": 4, "files": files, **rest}
        return Scene(spec, tmp_path.joinpath)

    return store


@pytest.mark.parametrize(
    "arrays",
    [
        {"rgb": RGB, "nir": NIR},
        {"rgbn": RGBN},
        {"rgb": RGB.astype(np.uint16) * 257, "nir": np.dstack([NIR] * 3)},
        {"rgb": RGB, "nir": NIR / np.float32(255)},
        {"rgb": RGB, "nir": np.rint(NIR * (4095 / 255)).astype(np.uint16)},
        {"rgb": RGB, "nir": NIR.repeat(2, 0).repeat(2, 1)},
    ],
)
def test_a_pair_is_the_same_however_it_is_stored(stored, arrays):
    scene = stored("pair", arrays)
    np.testing.assert_array_equal(scene.rgb(), RGB)
    np.testing.assert_array_equal(scene.nir(), NIR)
    np.testing.assert_allclose(scene.bands(step=3), RGBN[::3, ::3] / 255, atol=2e-4)
    np.testing.assert_allclose(scene.spectrum(5, 7), RGBN[5, 7] / 255, atol=2e-4)


def test_a_grey_image_is_rgb_without_nir(stored):
    scene = stored("rgb", {"rgb": NIR})
    np.testing.assert_array_equal(scene.rgb(), np.dstack([NIR] * 3))
    assert (scene.nir(), scene.has_nir, scene.band_count) == (None, False, 3)


def test_false_colour_thermal_becomes_its_lightness(stored):
    lightness = Image.fromarray(RGB).convert("L")
    np.testing.assert_allclose(stored("pair", {"rgb": RGB, "nir": RGB}).nir(), lightness, atol=1)


def test_alignment_moves_nir_onto_the_rgb_grid_and_leaves_the_rest_empty(stored):
    scene = stored("pair", {"rgb": RGB, "nir": NIR}, alignment=SHIFT)
    np.testing.assert_array_equal(scene.nir()[2:, :-3], NIR[:-2, 3:])
    np.testing.assert_array_equal(scene.unaligned(3), NIR)
    assert not scene.nir()[:2].any() and np.isnan(scene.band(3)[:, -3:]).all()


def test_every_way_of_reading_an_aligned_cube_agrees(stored):
    skew = [[0.95, 0.05, 1.3], [-0.04, 1.02, 0.6], [1e-4, 0, 1]]
    scene = stored("cube", {"cube": CUBE}, cube={"band_alignment": [None, SHIFT, skew, None]})
    whole = scene.bands()
    np.testing.assert_allclose(whole[2:, :-3, 1], CUBE[1, :-2, 3:])
    np.testing.assert_allclose(scene.bands(step=3, rows=slice(6, 15)), whole[6:15:3, ::3], atol=0.1)
    for row, column in ((0, 39), (11, 17), (23, 0)):
        np.testing.assert_allclose(scene.spectrum(row, column), whole[row, column], atol=0.1)


def test_scale_gains_offsets_no_data_and_bad_bands_are_honoured(stored):
    cube = CUBE.copy()
    cube[0, 1, 2] = 7
    settings = {"scale": 0.01, "gains": [1, 2, 3, 4], "offsets": [-1] * 4, "no_data": 7}
    scene = stored("cube", {"cube": cube}, cube=settings | {"bad_bands": [3]})
    np.testing.assert_allclose(scene.band(2), CUBE[2] * 0.03 - 1, rtol=1e-5)
    assert np.isnan(scene.spectrum(1, 2)).tolist() == [True, False, False, True]


@pytest.mark.parametrize("shape", [(4, 24, 40), (4, 5, 40), (4, 2, 2)])
def test_references_give_reflectance_per_pixel_column_or_band(stored, shape):
    white = 2000 + np.arange(np.prod(shape), dtype=np.uint16).reshape(shape)
    arrays = {"cube": CUBE, "dark": np.full(shape, 100, np.uint16), "white": white}
    scene = stored("cube", arrays, cube={"scale": 0.5})
    averaged = {24: (), 5: (1,), 2: (1, 2)}[shape[1]]
    expected = (CUBE - 100) / (white.mean(axis=averaged, keepdims=True) - 100)
    np.testing.assert_allclose(scene.band(1, step=2), expected[1, ::2, ::2], rtol=1e-5)
    np.testing.assert_allclose(scene.spectrum(9, 30), expected[:, 9, 30], rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "rgb_bands", "true_colour", "nir_band"),
    [
        ({"wavelengths_nm": [475, 560, 840, 668]}, [3, 1, 0], True, 2),
        ({"wavelengths_nm": [450, None, 555, 680]}, [3, 2, 0], True, None),
        ({"wavelengths_nm": [2400, 1900, 1500, 1000]}, [0, 1, 3], False, 3),
        ({"wavelengths_nm": [460, 550, 640, 660], "bad_bands": [2]}, [3, 1, 0], True, None),
        ({"rgb_bands": [2, 1, 0], "nir_band": 3}, [2, 1, 0], True, 3),
        ({}, [3, 2, 0], False, None),
    ],
)
def test_colour_and_nir_bands_follow_what_is_known(settings, rgb_bands, true_colour, nir_band):
    scene = Scene.from_arrays({"cube": CUBE}, settings)
    assert (scene.rgb_bands, scene.has_true_colour) == (rgb_bands, true_colour)
    assert scene.nir_band == nir_band


def test_true_colour_keeps_hues():
    cube = np.broadcast_to(np.array([100, 200, 1000])[:, None, None], (3, 8, 8))
    red, green, blue = Scene.from_arrays({"cube": cube}, {"wavelengths_nm": [450, 550, 650]}).rgb()[
        0, 0
    ]
    assert red == 255 and blue < green < 128


def test_what_is_outside_the_sample_is_refused(stored):
    scene = stored("cube", {"cube": CUBE})
    for read in (lambda: scene.band(4), lambda: scene.band(-1), lambda: scene.spectrum(24, 0)):
        with pytest.raises(UserError):
            read()
