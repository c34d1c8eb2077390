"""An image file's samples as they were saved. The format is told by content, never by name."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np
from PIL import Image, UnidentifiedImageError

from datasets.formats import limits
from datasets.formats.refusals import refusing_damage
from msod_site.errors import UserError

# Pillow's own guard would otherwise warn about images that are within our limit.
Image.MAX_IMAGE_PIXELS = limits.MAX_PIXELS

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ORIENTATION_TAG = 274
_PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "GIF", "PPM", "JPEG2000")


@dataclass(frozen=True)
class Decoded:
    samples: np.ndarray  # (rows, columns, channels), not yet upright, without alpha
    orientation: int = 1
    alpha: np.ndarray | None = None
    palette: np.ndarray | None = None  # (256, 3) uint8; `samples` then holds indices
    lossy: bool = False
    coarse: bool = False  # so lossy that even large areas of 0 and 1 may have become alike
    bits: int | None = None  # when the file declares fewer than its dtype holds


def decode(path: Path, side: int | None = None) -> Decoded:
    """With `side`, a JPEG may come back reduced, but with its longer side at least that long."""
    with refusing_damage("image"), path.open("rb") as file:
        magic = file.read(4)
        if not magic:
            raise UserError("The file is empty.")
        if magic in TIFF_MAGIC:
            from datasets.formats.tiffs import decode_tiff

            return decode_tiff(path)
        limits.check_in_memory(path.stat().st_size)
        file.seek(0)
        return _decode_bytes(file.read(), side)


def open_header(file: IO[bytes]) -> Image.Image:
    """An image other than a TIFF, within the limits and not yet decoded."""
    try:
        image = Image.open(file, formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise UserError("It is not an image in a known format, or its header is damaged.") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UserError(f"It has more than the limit of {limits.MAX_PIXELS:,} pixels.") from None
    limits.check_pixels(image.height, image.width)
    return image


def _decode_bytes(data: bytes, side: int | None) -> Decoded:
    image = open_header(io.BytesIO(data))
    if side:
        width, height = (-(-size * side // max(image.size)) for size in image.size)
        image.draft(None, (width, height))
    if image.mode == "P":
        return _with_palette(image)
    # libpng is a third faster than Pillow, which would also cut 16-bit colour to 8 bits.
    if image.format == "PNG":
        samples = imagecodecs.png_decode(data)
        # Pillow decodes a PNG again to look for EXIF, so ask only when there is some.
        has_exif = b"eXIf" in data[-65536:] or any("exif" in key for key in map(str, image.info))
        return _split_alpha(samples, _orientation(image) if has_exif else 1)
    lossy = image.format in ("JPEG", "MPO") or (image.format == "WEBP" and b"VP8L" not in data[:64])
    plain = {"1": "L", "CMYK": "RGB", "YCbCr": "RGB"}.get(image.mode)
    samples = np.asarray(image.convert(plain) if plain else image)
    # A JPEG keeps each block's mean in eighths of a level, divided by its table's first number.
    coarse = lossy and getattr(image, "quantization", {}).get(0, [255])[0] > 8
    return replace(_split_alpha(samples, _orientation(image)), lossy=lossy, coarse=coarse)


def _split_alpha(samples: np.ndarray, orientation: int) -> Decoded:
    samples = np.atleast_3d(samples)
    if samples.shape[2] in (2, 4):
        return Decoded(samples[..., :-1], orientation, alpha=samples[..., -1])
    return Decoded(samples, orientation)


def _with_palette(image: Image.Image) -> Decoded:
    indices = np.atleast_3d(np.asarray(image))
    colours = np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(colours)] = colours
    alpha = np.asarray(image.convert("RGBA"))[..., 3] if image.has_transparency_data else None
    return Decoded(indices, _orientation(image), alpha=alpha, palette=palette)


def _orientation(image: Image.Image) -> int:
    return valid_orientation(image.getexif().get(ORIENTATION_TAG))


def valid_orientation(value: object) -> int:
    """Cameras write 0 and other values outside the standard's 1 to 8, and mean upright."""
    return int(value) if isinstance(value, int) and 1 <= value <= 8 else 1
