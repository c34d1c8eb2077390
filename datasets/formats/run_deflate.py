"""A zlib stream (RFC 1950 and 1951) that depends on nothing but its data.

A stored mask's bytes enter a version's hash, which must be the same on every machine. What a
library writes differs between zlib, zlib-ng and their releases. Here a run is always its value,
then copies of the byte before, in the fixed Huffman code.
"""

import zlib
from functools import cache

import numpy as np

_BLOCK = 2**20  # bytes
_SHORTEST, _LONGEST = 3, 258  # copy
_COPY = 256 - _SHORTEST  # A token is a byte's value, or this plus a copy's length.
_UNUSED = 2  # in a table of bits
_OPEN = np.array([0, 1, 0], np.uint8)  # not the last block; the fixed code
_CLOSE = np.zeros(10, np.uint8)  # its end, and an empty stored block that fills the byte
_EMPTY = b"\0\0\xff\xff"


def deflate(data: np.ndarray) -> bytes:
    """Of a contiguous uint8 array."""
    flat = data.reshape(-1)
    blocks = (_block(flat[start : start + _BLOCK]) for start in range(0, len(flat), _BLOCK))
    return b"".join([b"\x78\x01", *blocks, b"\1", _EMPTY, zlib.adler32(flat.data).to_bytes(4)])


def _block(values: np.ndarray) -> bytes:
    starts = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1]
    whole, rest = np.divmod(np.diff(starts, append=len(values)) - 1, _LONGEST)
    first, copied = values[starts], rest >= _SHORTEST
    last = np.where(copied, _COPY + rest, first)
    tokens = np.column_stack([first, np.full_like(last, _COPY + _LONGEST), last])
    counts = np.column_stack([np.ones_like(whole), whole, np.where(copied, 1, rest)])
    bits = _bits().take(tokens.ravel().repeat(counts.ravel()), axis=0)
    stream = np.concatenate([_OPEN, bits[bits != _UNUSED], _CLOSE])
    return np.packbits(stream, bitorder="little").tobytes() + _EMPTY


@cache
def _bits() -> np.ndarray:
    """A row for each token."""
    codes = [_code(value) for value in range(256)]
    for more in range(_LONGEST - _SHORTEST + 1):
        extra = 0 if more == _LONGEST - _SHORTEST else max(more.bit_length() - 3, 0)
        symbol = min(257 + 4 * extra + (more >> extra), 285)
        codes.append(_code(symbol) + f"{more:08b}"[::-1][:extra] + "00000")  # at a distance of 1
    width = max(map(len, codes))
    text = "".join(code.ljust(width, str(_UNUSED)) for code in codes)
    return np.frombuffer(text.encode(), np.uint8).reshape(-1, width) - ord("0")


def _code(symbol: int) -> str:
    if symbol < 256:
        return f"{symbol + 48:08b}" if symbol < 144 else f"{symbol + 256:09b}"
    return f"{symbol - 256:07b}" if symbol < 280 else f"{symbol - 88:08b}"
