import cv2
import numpy as np
import pytest

from datasets.imaging.synthetic import SITUATIONS, make_scene, simulate_rater
from msod_site.errors import UserError


def contrast(image, mask):
    around = cv2.dilate(mask, np.ones((15, 15), np.uint8)) > mask
    return np.abs(np.median(image[mask > 0], axis=0) - np.median(image[around], axis=0)).max()


@pytest.mark.parametrize("situation", SITUATIONS)
def test_every_view_of_a_scene_shares_one_grid(situation):
    scene = make_scene(situation, 3, height=45, width=64)
    assert (scene.rgb.shape, scene.rgb.dtype) == ((45, 64, 3), np.uint8)
    assert (scene.nir.shape, scene.nir.dtype) == ((45, 64), np.uint8)
    assert (scene.cube.shape, scene.cube.dtype) == ((len(scene.wavelengths_nm), 45, 64), np.uint16)
    assert set(np.unique(scene.mask)) == {0, 1}


def test_a_seed_fixes_the_scene():
    assert np.array_equal(make_scene("normal", 1).rgb, make_scene("normal", 1).rgb)
    assert not np.array_equal(make_scene("normal", 1).mask, make_scene("normal", 2).mask)


@pytest.mark.parametrize("seed", range(4))
def test_a_similar_object_hides_in_rgb_and_shows_in_nir(seed):
    scene = make_scene("similar", seed)
    assert contrast(scene.rgb, scene.mask) < 20
    assert contrast(scene.nir, scene.mask) > 80


@pytest.mark.parametrize("seed", range(4))
def test_bad_light_spoils_rgb_only(seed):
    scene = make_scene("light", seed)
    assert not 50 < scene.rgb.mean() < 185
    assert scene.nir.std() > 12


def test_a_meadow_has_a_red_edge():
    scene = next(s for seed in range(20) if (s := make_scene("normal", seed)).setting == "outdoor")
    ground = np.median(scene.cube[:, -8:], axis=(1, 2))
    red, infrared = np.interp([660, 780], scene.wavelengths_nm, ground)
    assert infrared > 3 * red


def test_an_unknown_situation_is_refused():
    with pytest.raises(UserError, match="fog"):
        make_scene("fog", 0)


def test_a_careful_rater_strays_less_than_a_hasty_one():
    mask = make_scene("normal", 0).mask
    errors = [(simulate_rater(mask, 1, care=care) != mask).sum() for care in (1, 0.8, 0.2)]
    assert 0 == errors[0] < errors[1] < errors[2] < mask.sum() / 2


def test_a_rater_leaves_an_empty_mask_empty():
    assert not simulate_rater(np.zeros((20, 20), np.uint8), 0).any()
