import hashlib

import cv2
import numpy as np
import pytest
from PIL import Image

from datasets.formats.masks import (
    decode_mask,
    encode_mask,
    labels_from_array,
    looks_inverted,
    looks_like_mask,
    read_mask,
)
from msod_site.errors import UserError

DISC = cv2.circle(np.zeros((90, 120), np.uint8), (50, 40), 25, 1, -1)
LABELS = cv2.rectangle(DISC * 3, (90, 10), (110, 70), 7, -1)
SOFT = cv2.GaussianBlur(DISC * 255, (5, 5), 0)
NOISE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)

ROWS, COLUMNS = np.indices(DISC.shape)
PHOTOGRAPH = np.dstack([ROWS * 2, COLUMNS * 2, ROWS + COLUMNS]).astype(np.uint8) + NOISE % 16


def grown(mask, pixels):
    return cv2.dilate(mask, np.ones((2 * pixels + 1,) * 2, np.uint8))


def painted(background, colour, mask=DISC):
    return Image.fromarray(np.array([background, colour], np.uint8)[mask])


def with_palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette([value for i in range(256) for value in colours.get(i, (0, 0, 0))])
    return image


@pytest.fixture
def reread(tmp_path):
    def read(image, format="PNG", **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / "mask", format, **options)
        labels = read_mask(tmp_path / "mask")
        assert labels.dtype == np.uint8
        return labels

    return read


EXACT = {
    "0/1": DISC,
    "0/255": DISC * 255,
    "1-bit": DISC > 0,
    "16-bit": DISC.astype(np.uint16) * 65535,
    "12-in-16": DISC.astype(np.uint16) * 4095,
    "16-bit 0/1": DISC.astype(np.uint16),
    "grey background": painted(6, 250),
    "two backgrounds": np.where(DISC, 255, 4 * (np.arange(120) > 90)).astype(np.uint8),
    "labels 1/2": DISC + 1,
    "labels 3/5": DISC * 2 + 3,
    "labels 1/2 in a palette": with_palette(DISC + 1, {1: (0, 0, 255), 2: (255, 0, 0)}),
    "white on black": painted((0, 0, 0), (255, 255, 255)),
    "0/1 in three channels": painted((0, 0, 0), (1, 1, 1)),
    "0/1 in one of three channels": painted((0, 0, 0), (1, 0, 0)),
    "red on black": painted((0, 0, 0), (128, 0, 0)),
    "red on white": painted((255, 255, 255), (255, 0, 0)),
    "a colour map": painted((68, 1, 84), (253, 231, 37)),
    "opaque alpha": painted((0, 0, 0, 255), (255, 255, 255, 255)),
    "alpha only": painted((0, 0, 0, 0), (0, 0, 0, 255)),
    "translucent paint": painted((255, 255, 255, 0), (255, 0, 0, 100)),
    "cut-out": np.dstack([NOISE, DISC * 255]),
    "palette": with_palette(DISC, {1: (128, 0, 0)}),
    "all-black palette": with_palette(DISC, {}),
    "palette 0/255": with_palette(DISC * 255, {255: (255, 255, 255)}),
    "reordered palette": with_palette(1 - DISC, {0: (255, 255, 255)}),
    "reordered colours": with_palette(1 - DISC, {0: (255, 0, 0)}),
}


@pytest.mark.parametrize("kind", EXACT)
def test_a_binary_mask_is_the_same_however_it_is_saved(reread, kind):
    np.testing.assert_array_equal(reread(EXACT[kind]), DISC)


@pytest.mark.parametrize(
    ("image", "format"),
    [
        (DISC * 255, "JPEG"),
        (painted((0, 0, 0), (255, 255, 255)), "JPEG"),
        (painted((0, 0, 0), (255, 0, 0)), "JPEG"),
        (SOFT, "PNG"),
        (SOFT, "GIF"),
        (SOFT.clip(5, 249), "PNG"),
        (SOFT.astype(np.uint16) * 257, "PNG"),
        (SOFT / np.float32(255), "TIFF"),
        (np.dstack([SOFT, SOFT * 0, SOFT * 0]), "PNG"),
        (np.dstack([SOFT * 0, SOFT]), "PNG"),
        (np.dstack([SOFT, SOFT]), "PNG"),
        (np.maximum(DISC * 255, NOISE[..., 0] % 9), "PNG"),
    ],
)
def test_soft_edges_and_noise_are_cut_at_half(reread, image, format):
    labels = reread(image, format)
    assert labels.max() == 1
    assert np.count_nonzero(labels != DISC) < 0.02 * DISC.sum()


SHAPES = {
    "large": DISC,
    "small": cv2.circle(DISC * 0, (50, 40), 5, 1, -1),
    "thin": (abs(ROWS - 40) < 2).astype(np.uint8),
}
DIRT = {
    "patch of 1": lambda shape: (ROWS < 9) & (COLUMNS < 9),
    "patch of 10": lambda shape: 10 * (abs(ROWS - 75) < 5) * (abs(COLUMNS - 99) < 5),
    "strip of 3": lambda shape: 3 * (COLUMNS < 20),
    "halo": lambda shape: 30 * grown(shape, 2),
    "0 and 6": lambda shape: 6 * (COLUMNS < 60),
    "4 and 6": lambda shape: 4 + 2 * (COLUMNS < 60),
    "gradient": lambda shape: 4 + COLUMNS // 24,
}


@pytest.mark.parametrize("white", [250, 255])
@pytest.mark.parametrize("dirt", DIRT)
@pytest.mark.parametrize("shape", SHAPES)
def test_dirt_never_displaces_a_white_object(shape, dirt, white):
    mask = SHAPES[shape]
    grey = np.where(mask, white, DIRT[dirt](mask)).astype(np.uint8)
    np.testing.assert_array_equal(labels_from_array(grey), mask)


@pytest.mark.parametrize("times", [2, 3, 6])
def test_an_enlarged_soft_edge_is_not_taken_for_labels(times):
    large = SOFT.repeat(times, 0).repeat(times, 1)
    np.testing.assert_array_equal(labels_from_array(large), large > 127)


def test_a_thick_void_outline_is_background_whatever_the_id():
    outlined = np.where(DISC, 7, grown(DISC, 8) * 255).astype(np.uint8)
    np.testing.assert_array_equal(labels_from_array(outlined), DISC * 7)


@pytest.mark.parametrize(
    "image",
    [
        DISC * 0 + 255,
        painted((128, 0, 0), (128, 0, 0)),
        with_palette(DISC * 0 + 1, {1: (128, 0, 0)}),
    ],
)
def test_a_full_mask_stays_full(reread, image):
    assert reread(image).all()


def test_a_corner_of_black_is_still_the_background(reread):
    mask = ((ROWS > 4) | (COLUMNS > 4)).astype(np.uint8)
    np.testing.assert_array_equal(reread(painted((0, 0, 0), (255, 0, 0), mask)), mask)


def test_a_jpeg_keeps_a_dark_colour_beside_a_bright_one(reread):
    image = with_palette(LABELS, {3: (255, 255, 0), 7: (0, 0, 110)}).convert("RGB")
    assert np.mean(reread(image, "JPEG", quality=90) != (LABELS > 0)) < 0.01


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (PHOTOGRAPH, "photograph"),
        (PHOTOGRAPH // 4, "photograph"),
        (PHOTOGRAPH[..., 2], "photograph"),
        (Image.fromarray(PHOTOGRAPH).quantize(), "photograph"),
        (np.where(COLUMNS < 15, 255, DISC * 15).astype(np.uint8), "either may be the objects"),
        (cv2.GaussianBlur(LABELS * 36, (5, 5), 0), "grey area"),
        ((1 + COLUMNS // 40).astype(np.uint8), "plainly the background"),
        (DISC * 2 + 4, "nearly black"),
        (DISC * 0 + 70, "empty or full"),
    ],
)
def test_what_could_be_read_two_ways_or_is_no_mask_is_refused(reread, image, cause):
    with pytest.raises(UserError, match=cause):
        reread(image)


@pytest.mark.parametrize(
    ("pixels", "suffix", "expected"),
    [
        (DISC, "png", True),
        (LABELS, "png", True),
        (SOFT, "png", True),
        (DISC * 255, "jpg", True),
        (PHOTOGRAPH, "jpg", False),
        (np.maximum(NOISE[..., 0] % 4, cv2.blur(SHAPES["small"] * 255, (15, 15))), "png", False),
        (DISC * 0, "png", False),
    ],
)
def test_a_mask_is_told_from_a_picture(tmp_path, pixels, suffix, expected):
    Image.fromarray(pixels).save(path := tmp_path / f"unknown.{suffix}")
    assert looks_like_mask(path) is expected
    path.write_bytes(path.read_bytes()[:40])
    assert not looks_like_mask(path)


def test_a_blurred_rectangle_is_not_taken_for_labels(reread):
    box = cv2.rectangle(np.zeros_like(DISC), (0, 20), (119, 60), 1, -1)
    np.testing.assert_array_equal(reread(cv2.GaussianBlur(box * 255, (9, 9), 0)), box)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
@pytest.mark.parametrize("grey", [DISC * 0, DISC * 0 + 6, NOISE[..., 0] % 5 + 4, NOISE[..., 0] % 9])
def test_an_empty_mask_stays_empty(reread, grey, format):
    assert not reread(grey, format).any()


@pytest.mark.parametrize(
    ("labels", "format", "quality"),
    [*((DISC, "JPEG", q) for q in (10, 40, 60)), (DISC, "WEBP", 80), (LABELS, "JPEG", 90)],
)
def test_small_ids_that_compression_ruined_are_refused(reread, labels, format, quality):
    with pytest.raises(UserError, match="black"):
        reread(labels, format, quality=quality)


def test_zeros_and_ones_survive_a_good_jpeg(reread):
    assert np.mean(reread(DISC, "JPEG", quality=90) != DISC) < 0.05


@pytest.mark.parametrize("factor", [1, 30])
def test_label_ids_are_kept(reread, factor):
    np.testing.assert_array_equal(reread(LABELS * factor), LABELS * factor)


def test_one_pixel_objects_are_kept():
    labels = np.zeros_like(DISC)
    labels[5, 5], labels[20, 9:40], labels[60, 60] = 1, 2, 3
    np.testing.assert_array_equal(labels_from_array(labels), labels)


def test_voc_void_is_background_as_palette_grey_or_colour(reread):
    outlined = cv2.circle(LABELS.copy(), (50, 40), 27, 255, 3)
    expected = np.where(outlined == 255, 0, outlined)
    image = with_palette(outlined, {3: (128, 128, 0), 7: (128, 128, 128), 255: (224, 224, 192)})
    np.testing.assert_array_equal(reread(image), expected)
    np.testing.assert_array_equal(reread(outlined), expected)
    np.testing.assert_array_equal(reread(image.convert("RGB")), (expected + 1) // 4)


def test_large_ids_are_renumbered_up_to_the_limit():
    np.testing.assert_array_equal(labels_from_array(LABELS * np.int32(1000)), (LABELS + 1) // 4)
    with pytest.raises(UserError, match="299 objects"):
        labels_from_array(np.arange(300).reshape(15, 20).repeat(5, 0).repeat(5, 1))


def test_a_mask_is_turned_upright(reread):
    exif = Image.Exif()
    exif[274] = 6
    np.testing.assert_array_equal(reread(DISC, exif=exif), np.rot90(DISC, -1))


def test_the_stored_form_is_exact():
    np.testing.assert_array_equal(decode_mask(encode_mask(NOISE[..., 0])), NOISE[..., 0])


def test_only_a_mask_that_fills_the_edge_looks_inverted():
    masks = (DISC, DISC * 0, DISC * 0 + 1, 1 - DISC)
    assert [looks_inverted(mask) for mask in masks] == [False, False, False, True]


def test_real_masks_are_binary_and_seldom_look_inverted(real_data):
    assert looks_inverted(read_mask(real_data / "inverted-mask/masks/001_mask.png"))
    folders = ("ecssd/test/masks", "rgb-thermal/GT", "published-maps/masks")
    masks = [read_mask(path) for folder in folders for path in (real_data / folder).glob("*.png")]
    assert all(mask.max() == 1 and not mask.all() for mask in masks)
    assert sum(map(looks_inverted, masks)) <= len(masks) / 200


def test_a_masks_stored_bytes_never_change_since_they_enter_a_versions_hash():
    stored = encode_mask(np.tri(48, 64, dtype=np.uint8))
    assert hashlib.sha256(stored).hexdigest().startswith("147a2c39d326bb17")
