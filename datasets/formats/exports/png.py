"""PNG short cuts for exports, which handle thousands of images that need little or no change."""

import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np

from datasets.formats.masks import decode_mask

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2}
_UP = 2  # The filter that stores each row as its difference from the row above.
_SIGNS = np.uint64(0x8080_8080_8080_8080)


def is_plain(data: bytes, height: int, width: int, channels: int) -> bool:
    """Whether it is an 8-bit PNG of this shape, with nothing that could change or describe it."""
    return (
        data[:8] == _SIGNATURE
        and data[16:29] == _header(height, width, channels)
        and all(kind in (b"IHDR", b"IDAT", b"IEND") for kind, _ in _chunks(data))
    )


def read_labels(data: bytes, height: int, width: int) -> np.ndarray:
    """`decode_mask`, three times as fast for masks as `encode_mask` stores them."""
    if not is_plain(data, height, width, 1):
        return decode_mask(data)
    packed = b"".join(body for kind, body in _chunks(data) if kind == b"IDAT")
    rows = imagecodecs.zlibng_decode(packed, out=height * (width + 1))
    steps = np.frombuffer(rows, np.uint8).reshape(height, width + 1)
    if (steps[:, 0] != _UP).any():
        return decode_mask(data)
    # A running sum down the columns, eight at a time, since libpng adds a byte at a time. Steps
    # are made signed so that their carries cancel, which holds while every label is below 128.
    labels = np.zeros((height, width + -width % 8), np.uint8)
    labels[:, :width] = steps[:, 1:]
    words = labels.view("<u8")
    words -= (words & _SIGNS) << 1
    np.cumsum(words, axis=0, out=words)
    return labels[:, :width] if labels.max() < 128 else decode_mask(data)


def encode_binary(salient: np.ndarray) -> bytes:
    """A boolean mask as 8-bit grey, 0 and 255. Its long runs need no filter."""
    height, width = salient.shape
    rows = np.zeros((height, width + 1), np.uint8)
    np.negative(salient.view(np.uint8), out=rows[:, 1:])
    chunks = [
        b"IHDR" + _header(height, width, 1),
        b"IDAT" + imagecodecs.zlibng_encode(rows.tobytes(), level=2),
        b"IEND",
    ]
    return _SIGNATURE + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def _header(height: int, width: int, channels: int) -> bytes:
    return struct.pack(">IIBB3x", width, height, 8, _COLOUR_TYPES[channels])


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at = len(_SIGNATURE)
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        yield data[at + 4 : at + 8], memoryview(data)[at + 8 : end]
        at = end + 4
