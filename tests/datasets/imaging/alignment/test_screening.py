import cv2
import numpy as np
import pytest

from datasets.formats.images import read_image
from datasets.imaging.alignment import check
from datasets.imaging.synthetic import SITUATIONS, make_scene


@pytest.mark.parametrize("situation", SITUATIONS)
def test_a_few_pixels_tell_aligned_from_off_in_any_light(situation):
    scene = make_scene(situation, 2, height=480, width=640)
    assert check(scene.rgb, scene.nir) == "aligned"
    assert check(scene.rgb, np.roll(scene.nir, (3, 3), (0, 1))) == "off"


def test_a_smaller_or_negative_view_can_be_aligned(scene):
    assert check(scene.rgb, cv2.resize(255 - scene.nir, (200, 200))) == "aligned"


def test_a_large_pair_is_checked_more_closely(scene):
    rgb, nir = (cv2.resize(view, (2560, 1920)) for view in (scene.rgb, scene.nir))
    assert check(rgb, nir) == "aligned"
    assert check(rgb, np.roll(nir, (5, 5), (0, 1))) == "off"


def test_a_pair_far_out_of_line_is_off(scene):
    assert check(scene.rgb, np.roll(scene.nir, (70, 90), (0, 1))) == "off"


@pytest.mark.parametrize("shape", [(480, 640), (8, 8), (32, 9000)])
@pytest.mark.parametrize("levels", [1, 256])
def test_a_blank_or_noisy_frame_tells_nothing(scene, shape, levels):
    frame = np.random.default_rng(0).integers(0, levels, shape, np.uint8)
    assert check(frame, scene.nir) == "unsure"


def test_real_misaligned_pairs_are_flagged(real_data):
    folder = real_data / "rgb-nir-misaligned"
    views = [sorted(folder.glob(f"*/*_{role}.jpg")) for role in ("rgb", "nir")]
    verdicts = [
        check(*(read_image(path).pixels for path in pair)) for pair in zip(*views, strict=True)
    ]
    assert "aligned" not in verdicts
    assert verdicts.count("off") > 0.9 * len(verdicts)
