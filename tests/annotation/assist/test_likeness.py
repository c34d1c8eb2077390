import numpy as np
from numpy.testing import assert_array_equal

from annotation.assist.likeness import UNREACHABLE, tolerances_from
from tests.annotation.assist.scenes import OBJECT, camouflaged, cube, pair, shaded_cube

USUAL = 30


def test_on_a_pair_it_finds_what_only_nir_shows_and_what_only_colour_shows(tmp_path):
    rgb, nir = camouflaged()
    assert_array_equal(tolerances_from(pair(tmp_path, rgb, nir), 40, 70) <= USUAL, OBJECT)
    rgb[OBJECT], nir[:] = (120, 60, 50), 70
    assert_array_equal(tolerances_from(pair(tmp_path, rgb, nir), 40, 70) <= USUAL, OBJECT)


def test_the_noise_of_a_black_frame_does_not_drown_the_other_view(tmp_path):
    noise = np.random.default_rng(0).normal(10, 3, (*OBJECT.shape, 3)).clip(0).astype(np.uint8)
    taken = tolerances_from(pair(tmp_path, noise, camouflaged()[1]), 40, 70) <= USUAL
    assert not taken[~OBJECT].any()
    assert taken[OBJECT].mean() > 0.99


def test_on_a_cube_it_goes_by_spectral_angle_and_so_ignores_shading():
    values = shaded_cube()
    found = tolerances_from(cube(values), 40, 70)
    a, b = values[:, 40, 70], values[:, 0, 0]
    angle = np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
    assert not found[OBJECT].any()
    assert (found[~OBJECT] == round(100 * (2**0.5 * np.sin(angle / 2)) ** 0.5)).all()


def test_bad_bands_and_missing_data_are_left_out():
    values = shaded_cube()
    values[3] = np.random.default_rng(0).uniform(0, 9, OBJECT.shape)
    values[:, 0, 0] = values[5, 41, 70] = np.nan
    found = tolerances_from(cube(values, bad_bands=[3]), 40, 70)
    assert_array_equal(found <= USUAL, OBJECT)
    assert found[0, 0] == UNREACHABLE
