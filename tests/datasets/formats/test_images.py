import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from datasets.formats import limits
from datasets.formats.images import encode_jpeg, encode_png, read_image
from msod_site.errors import UserError

RGBN = np.random.default_rng(0).integers(0, 256, (24, 40, 4), np.uint8)
RGB, GREY = RGBN[..., :3].copy(), RGBN[..., 3].copy()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stored-without-extension"


@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP", "WEBP", "PPM", "JPEG2000"])
def test_colour_is_exact_and_three_equal_channels_are_one(path, format):
    Image.fromarray(RGB).save(path, format, lossless=True)
    np.testing.assert_array_equal(read_image(path).pixels, RGB)
    Image.fromarray(GREY).convert("RGB").save(path, format, lossless=True)
    np.testing.assert_array_equal(read_image(path).pixels, GREY[..., None])


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA"])
def test_palettes_are_expanded_and_alpha_is_dropped(path, format, mode):
    image = Image.fromarray(RGB).convert(mode)
    if "A" in mode:
        image.putalpha(Image.fromarray(GREY > 99).convert("L"))
    image.save(path, format)
    pixels = np.broadcast_to(read_image(path).pixels, RGB.shape)
    np.testing.assert_array_equal(pixels, image.convert("RGB"))


@pytest.mark.parametrize("format", ["JPEG", "TIFF"])
def test_cmyk_becomes_rgb(path, format):
    Image.new("RGB", (16, 16), (200, 90, 30)).convert("CMYK").save(path, format)
    np.testing.assert_allclose(read_image(path).pixels[8, 8], (200, 90, 30), atol=2)


@pytest.mark.parametrize("extra", ["unspecified", "unassalpha"])
def test_a_fourth_tiff_band_with_a_picture_in_it_is_nir_whatever_it_is_called(path, extra):
    tifffile.imwrite(path, RGBN, photometric="rgb", extrasamples=[extra])
    np.testing.assert_array_equal(read_image(path).pixels, RGBN)


@pytest.mark.parametrize(("factor", "white"), [(4, 1023), (16, 4095), (257, 65535)])
def test_deep_colour_keeps_its_bits_and_finds_its_white(path, factor, white):
    deep = RGB.astype(np.uint16) * factor
    path.write_bytes(imagecodecs.png_encode(deep))
    np.testing.assert_array_equal(read_image(path).pixels, deep)
    assert read_image(path).white == white


@pytest.mark.parametrize(("factor", "white"), [(1 / 255, 1), (1, 255), (16, 4095)])
def test_floats_find_their_white_despite_gaps(path, factor, white):
    pixels = GREY * np.float32(factor)
    pixels[0, :2] = np.nan, np.inf
    tifffile.imwrite(path, pixels)
    assert read_image(path).white == white


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_undone_as_pillow_undoes_it(path, format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(path, format, exif=exif)
    picture = read_image(path)
    with Image.open(path) as image:
        np.testing.assert_array_equal(picture.pixels, ImageOps.exif_transpose(image))
    assert picture.orientation == orientation


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF"])
def test_a_truncated_image_is_refused(path, format):
    Image.fromarray(RGB).save(path, format)
    path.write_bytes(path.read_bytes()[:-150])
    with pytest.raises(UserError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"<html>", "not an image")])
def test_other_files_are_refused(path, data, cause):
    path.write_bytes(data)
    with pytest.raises(UserError, match=cause):
        read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [15_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(path, side):
    png = encode_png(GREY)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(UserError, match=f"{limits.MAX_PIXELS:,}"):
        read_image(path)


def test_a_cube_does_not_pass_for_its_first_band(path):
    tifffile.imwrite(path, np.stack([GREY] * 5))
    with pytest.raises(UserError, match="5 bands"):
        read_image(path)


def test_what_is_encoded_reads_back(path):
    path.write_bytes(encode_png(RGB[:, ::2]))
    np.testing.assert_array_equal(read_image(path).pixels, RGB[:, ::2])
    path.write_bytes(encode_jpeg(np.full((16, 16, 3), (200, 90, 30), np.uint8)))
    np.testing.assert_allclose(read_image(path).pixels[8, 8], (200, 90, 30), atol=2)
