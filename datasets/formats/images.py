"""Ordinary images: read at full bit depth and upright, written as PNG or JPEG."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import imagecodecs
import numpy as np

from datasets.formats.decoding import decode

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".jp2", ".pgm", ".ppm"}
)
_SENSOR_WHITES = (255, 1023, 4095, 16383, 65535)
_GREY_TOLERANCE = 12 / 255  # JPEG and editors leave a little colour in a grey image


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray
    """(rows, columns, channels), upright, in the file's dtype: grey, RGB, or RGB and NIR."""
    white: float
    orientation: int


def read_image(path: Path, side: int | None = None) -> Picture:
    """`side` allows a quicker, reduced reading whose longer side is at least that."""
    decoded = decode(path, side)
    pixels = decoded.samples
    if decoded.palette is not None:
        pixels = decoded.palette[pixels[..., 0]]
    if pixels.shape[2] == 3 and _is_grey(pixels):
        pixels = pixels[..., :1]
    pixels = upright(pixels, decoded.orientation)
    white = 2**decoded.bits - 1 if decoded.bits else white_level(pixels)
    return Picture(pixels, white, decoded.orientation)


def _is_grey(pixels: np.ndarray) -> bool:
    # A sparse look first settles nearly every colour image.
    return all(
        np.array_equal(part[..., 0], part[..., channel])
        for part in (pixels[::16, ::16], pixels)
        for channel in (1, 2)
    )


def is_nearly_grey(pixels: np.ndarray) -> bool:
    """Whether the channels of (rows, columns, channels) differ by no more than saving explains."""
    if pixels.shape[2] == 1:
        return True
    channels = list(np.moveaxis(pixels, 2, 0))
    spread = reduce(np.maximum, channels) - reduce(np.minimum, channels)
    return not (spread > _GREY_TOLERANCE * white_level(pixels)).any()


def white_level(pixels: np.ndarray) -> float:
    """Full white: the smallest usual sensor range that holds the values.

    Files don't say when they keep 10, 12 or 14 bits in 16, or what range their floats have.
    """
    if pixels.dtype == np.uint8:
        return 255
    if pixels.dtype.kind != "f":
        top = float(pixels.max())
    else:
        finite = pixels[np.isfinite(pixels)]
        # Reflectance passes 1 at highlights, and those must not darken everything else.
        if not finite.size or np.count_nonzero(finite > 1.5) <= finite.size // 100:
            return 1.0
        top = float(finite.max())
        if top < 32:
            return top
    return next((white for white in _SENSOR_WHITES if top <= white), top)


def upright(array: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF orientation (1 to 8) on the first two axes."""
    if orientation >= 5:
        array = array.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        array = array[:, ::-1]
    if orientation in (3, 4, 7, 8):
        array = array[::-1]
    return np.ascontiguousarray(array)


def encode_png(array: np.ndarray) -> bytes:
    """uint8 or uint16; grey, RGB or RGBA. Tuned for speed, with no metadata."""
    png = imagecodecs.PNG
    array = np.ascontiguousarray(array)
    return bytes(
        imagecodecs.png_encode(array, level=1, strategy=png.STRATEGY.RLE, filter=png.FILTER.UP)
    )


def encode_jpeg(array: np.ndarray, quality: int = 88) -> bytes:
    """uint8; grey or RGB."""
    return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(array), level=quality))
