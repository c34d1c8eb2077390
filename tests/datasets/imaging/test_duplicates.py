import cv2
import numpy as np
import pytest

from datasets.formats.images import read_image
from datasets.imaging.duplicates import fingerprint, near_groups
from datasets.imaging.synthetic import make_scene

rng = np.random.default_rng(0)
CHANGES = {
    "smaller": lambda image: cv2.resize(image, (160, 160), interpolation=cv2.INTER_AREA),
    "larger": lambda image: cv2.resize(image, (2000, 1500)),
    "jpeg": lambda image: cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_COLOR
    ),
    "dark": lambda image: (image * 0.15 + rng.normal(5, 2, image.shape)).clip(0).astype(np.uint8),
    "gamma": lambda image: (255 * (image / 255) ** 0.6).astype(np.uint8),
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY),
}


def flipped(code, bits):
    unpacked = np.unpackbits(np.frombuffer(code, np.uint8))
    unpacked[list(bits)] ^= 1
    return np.packbits(unpacked).tobytes()


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_joins_its_original_and_nothing_else(change):
    images = [make_scene("normal", seed).rgb for seed in range(4)]
    images.append(CHANGES[change](images[1]))
    assert near_groups([[fingerprint(image)] for image in images]) == [[1, 4]]


@pytest.mark.parametrize(
    "frame",
    [
        np.zeros((480, 640), np.uint8),
        np.full((1, 1, 3), 200, np.uint8),
        rng.integers(0, 256, (480, 640), np.uint8),
        np.tile(np.linspace(40, 200, 640).astype(np.uint8), (480, 1)),
    ],
)
def test_a_frame_without_structure_matches_nothing(frame):
    assert near_groups([[fingerprint(frame)], [fingerprint(frame)]]) == []


def test_samples_chain_through_any_of_their_views():
    a, b, c, d = (rng.bytes(32) for _ in range(4))
    samples = [[a, b], [d, d], [flipped(b, range(30)), c], [], [b"", c]]
    assert near_groups(samples) == [[0, 2, 4]]
    assert near_groups(samples[::-1]) == [[0, 2, 4]]


def test_planted_pairs_are_found_among_thousands():
    codes = [rng.bytes(32) for _ in range(5000)]
    codes += [flipped(code, rng.permutation(256)[:30]) for code in codes[:50]]
    assert near_groups([[code] for code in codes]) == [[at, 5000 + at] for at in range(50)]


def test_a_crowd_of_similar_frames_is_one_group():
    code = rng.bytes(32)
    frames = [[flipped(code, rng.permutation(256)[:4])] for _ in range(1000)]
    assert near_groups(frames) == [list(range(1000))]


def test_an_empty_library_has_no_groups():
    assert near_groups([]) == []


def test_different_real_photographs_do_not_match(real_data):
    paths = sorted(real_data.glob("ecssd/train/images/*"))
    codes = [fingerprint(read_image(path).pixels) for path in paths]
    assert len(codes) > 100 and all(codes)
    assert near_groups([[code] for code in codes]) == []
