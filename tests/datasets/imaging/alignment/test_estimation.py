import cv2
import numpy as np
import pytest

from datasets.formats.images import read_image
from datasets.imaging.alignment import corner_distances, estimate, stretch
from datasets.imaging.display import robust_range, to_uint8
from datasets.imaging.synthetic import make_scene


def motion(degrees=0, zoom=1, shift=(0, 0), keystone=0):
    matrix = np.vstack([cv2.getRotationMatrix2D((320, 240), degrees, zoom), (keystone, 0, 1)])
    matrix[:2, 2] += shift
    return matrix


def moved(image, matrix):
    return cv2.warpPerspective(image, matrix, image.shape[1::-1])


def error(found, truth, shape=(480, 640)):
    return corner_distances(found.matrix, truth, shape).mean()


@pytest.mark.parametrize(
    "truth",
    [
        motion(),
        motion(shift=(3.4, -1.7)),
        motion(13, 0.92, (40, -25)),
        motion(-24, 1.5),
        motion(100),
        motion(shift=(9, 0)) @ np.diag([1.02, 0.99, 1]),
        motion(2, keystone=1.5e-4),
    ],
)
def test_a_known_warp_is_recovered(scene, truth):
    found = estimate(scene.rgb, moved(scene.nir, truth))
    assert found.confident
    assert error(found, truth) < 1


def test_reversed_contrast_makes_no_difference(scene):
    truth = motion(-6, 1.05, (20, 12))
    found = estimate(scene.rgb, moved(255 - scene.nir, truth))
    assert found.confident
    assert error(found, truth) < 0.5


@pytest.mark.parametrize("size", [(320, 240), (400, 400), (1600, 1200)])
def test_views_may_differ_in_size(scene, size):
    truth = motion(1, shift=(12, -8))
    nir = cv2.resize(moved(scene.nir, truth), size, interpolation=cv2.INTER_AREA)
    found = estimate(scene.rgb, nir)
    assert found.confident
    assert error(found, stretch(scene.nir.shape, nir.shape) @ truth) < 1


def test_a_large_pair_is_aligned_in_its_own_pixels(scene):
    rgb, nir = (cv2.resize(view, (3200, 2400)) for view in (scene.rgb, scene.nir))
    truth = motion(0.5, shift=(31, -17))
    found = estimate(rgb, moved(nir, truth))
    assert found.confident
    assert error(found, truth, rgb.shape) < 1


def test_slight_keystone_is_doubted_unless_perspective_is_expected(scene):
    truth = motion(keystone=3e-5)
    nir = moved(scene.nir, truth)
    assert not estimate(scene.rgb, nir).confident
    found = estimate(scene.rgb, nir, perspective=True)
    assert found.confident
    assert error(found, truth) < 0.5


@pytest.mark.parametrize(
    "other",
    [
        make_scene("normal", 4, height=240, width=320).nir,
        np.zeros((240, 320), np.uint8),
        np.full((240, 320), 200, np.uint8),
        np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8),
        np.zeros((1, 1), np.uint8),
        np.random.default_rng(0).integers(0, 256, (33, 1000), np.uint8),
    ],
)
def test_views_that_share_nothing_are_left_unaligned(scene, other):
    for reference, moving in ((scene.rgb, other), (other, scene.rgb)):
        found = estimate(reference, moving)
        assert not found.confident
        assert np.allclose(found.matrix, stretch(reference.shape, moving.shape))


def test_a_repeating_pattern_is_not_trusted():
    board = (np.indices((480, 640)) // 20).sum(axis=0).astype(np.uint8) % 2 * 180 + 40
    assert not estimate(board, np.roll(board, (27, 49), (0, 1))).confident


def test_the_bands_of_a_real_multi_lens_camera_agree_around_a_loop(real_data):
    paths = sorted((real_data / "cubes/bands_micasense_rededge").glob("*.tif"))
    raw = [read_image(paths[band]).pixels[..., 0] for band in (0, 2, 3)]
    blue, red, nir = (to_uint8(band, *robust_range(band)) for band in raw)
    first, second, direct = (
        estimate(*pair, perspective=True) for pair in ((blue, red), (red, nir), (blue, nir))
    )
    assert first.confident and second.confident and direct.confident
    assert error(direct, np.eye(3), blue.shape) > 10
    assert error(direct, second.matrix @ first.matrix, blue.shape) < 1.5
