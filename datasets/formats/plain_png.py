"""Masks as PNGs whose rows have no filter, so that their pixels are just a deflated block.

Masks are read and exported by the thousand. Undoing filters, or choosing them, would take most of
the time.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any

import imagecodecs
import numpy as np

from datasets.formats.run_deflate import deflate

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2}


def is_plain(data: bytes, height: int, width: int, channels: int) -> bool:
    """Whether it is an 8-bit PNG of this shape, with nothing that could change or describe it."""
    return (
        data[:8] == _SIGNATURE
        and data[16:29] == _header(height, width, channels)
        and all(kind in (b"IHDR", b"IDAT", b"IEND") for kind, _ in _chunks(data))
    )


def encode_labels(labels: np.ndarray) -> bytes:
    """The same bytes on every machine."""
    rows = np.zeros((len(labels), labels.shape[1] + 1), np.uint8)
    rows[:, 1:] = labels
    return _png(rows, deflate(rows))


def decode(data: bytes) -> np.ndarray:
    """Any PNG of our own. Those of `encode_labels` take the short way."""
    rows = _rows(data)
    return imagecodecs.png_decode(data) if rows is None else rows[:, 1:].copy()


def binary_rows(data: bytes) -> np.ndarray:
    """A stored mask as 0 and 255, with a 0 before each row, which is how a PNG holds it."""
    if (rows := _rows(data)) is None:
        rows = np.pad(imagecodecs.png_decode(data), ((0, 0), (1, 0)))
    salient = (rows > 0).view(np.uint8)
    return np.negative(salient, out=salient)


def encode_rows(rows: np.ndarray) -> bytes:
    """What `binary_rows` gives, as an 8-bit grey PNG."""
    block: Any = rows.reshape(-1).data  # It takes any buffer, though it is typed for bytes.
    return _png(rows, bytes(imagecodecs.zlibng_encode(block, level=2)))


def _png(rows: np.ndarray, packed: bytes) -> bytes:
    chunks = [b"IHDR" + _header(len(rows), rows.shape[1] - 1, 1), b"IDAT" + packed, b"IEND"]
    return _SIGNATURE + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def _rows(data: bytes) -> np.ndarray | None:
    """Each opens with its filter's number. None unless it is plain grey and those are all 0."""
    width, height = int.from_bytes(data[16:20]), int.from_bytes(data[20:24])
    if not is_plain(data, height, width, 1):
        return None
    packed = b"".join(body for kind, body in _chunks(data) if kind == b"IDAT")
    if zlib.decompressobj().decompress(packed, 1) != b"\0":
        return None
    block = imagecodecs.zlibng_decode(packed, out=height * (width + 1))
    rows = np.frombuffer(block, np.uint8).reshape(height, width + 1)
    return None if rows[:, 0].any() else rows


def _header(height: int, width: int, channels: int) -> bytes:
    return struct.pack(">IIBB3x", width, height, 8, _COLOUR_TYPES[channels])


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    at = len(_SIGNATURE)
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 4])
        yield data[at + 4 : at + 8], memoryview(data)[at + 8 : end]
        at = end + 4
