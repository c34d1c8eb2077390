import cv2
import numpy as np
import pytest
from PIL import Image

from datasets.formats.masks import (
    decode_mask,
    encode_mask,
    labels_from_array,
    looks_inverted,
    read_mask,
)
from msod_site.errors import UserError

DISC = cv2.circle(np.zeros((90, 120), np.uint8), (50, 40), 25, 1, -1)
LABELS = cv2.rectangle(DISC * 3, (90, 10), (110, 70), 7, -1)
SOFT = cv2.GaussianBlur(DISC * 255, (5, 5), 0)
NOISE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)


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


def test_a_blurred_rectangle_is_not_taken_for_labels(reread):
    box = cv2.rectangle(np.zeros_like(DISC), (0, 20), (119, 60), 1, -1)
    np.testing.assert_array_equal(reread(cv2.GaussianBlur(box * 255, (9, 9), 0)), box)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
@pytest.mark.parametrize("grey", [DISC * 0, DISC * 0 + 6, NOISE[..., 0] % 5 + 4, NOISE[..., 0] % 9])
def test_an_empty_mask_stays_empty(reread, grey, format):
    assert not reread(grey, format).any()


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
