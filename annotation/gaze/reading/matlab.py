"""Checking a MATLAB v5 file's structure before SciPy reads it.

SciPy trusts the file: one wrong size makes it fill the memory, and one wrong type ends the process.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from msod_site.errors import UserError

MAX_BYTES = 256 * 2**20
_MATRIX, _COMPRESSED = 14, 15
_VALUES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _SPARSE, _LAST_NUMERIC = 1, 2, 5, 15
_COMPLEX = 0x800
_DAMAGED = "The MATLAB file is truncated or damaged."


def plain_variables(data: bytes) -> bytes:
    """The file unpacked, with only its variables of cells, structs, text and numbers."""
    if data.startswith(b"MATLAB 7.3"):
        raise UserError("It is a v7.3 file. Save it again with save(name, 'fixations', '-v7').")
    order = "<" if data[126:128] == b"IM" else ">"
    kept, room = [data[:128]], MAX_BYTES
    for kind, body in _elements(memoryview(data)[128:], order):
        if kind == _COMPRESSED:
            unpacked = zlib.decompressobj().decompress(body, room + 1)
            if (room := room - len(unpacked)) < 0:
                raise UserError(f"Unpacked, it takes over {MAX_BYTES >> 20} MiB.")
            kind, body = next(_elements(memoryview(unpacked), order))
        if kind == _MATRIX and _is_plain(body, order):
            kept += [struct.pack(f"{order}II", kind, len(body)), bytes(body)]
    return b"".join(kept)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # Up to four bytes share their tag's eight.
            yield kind & 0xFFFF, data[at + 4 : at + 4 + min(kind >> 16, 4)]
            at += 8
            continue
        if at + 8 + size > len(data):
            raise UserError(_DAMAGED)
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (kind != _COMPRESSED) * (-size % 8)


def _is_plain(matrix: memoryview, order: str) -> bool:
    if not matrix:
        return True
    (_, flags), (_, sides), *rest = _elements(matrix, order)
    (flag,) = struct.unpack_from(f"{order}I", flags)
    holds = flag & 0xFF
    if holds in (0, 3, _SPARSE) or holds > _LAST_NUMERIC:
        return False
    count = math.prod(struct.unpack(f"{order}{min(len(sides) // 4, 32)}I", sides))
    if count > len(matrix) or len(flags) != 8:
        raise UserError(_DAMAGED)
    if holds in (_CELL, _STRUCT):
        members = rest[1 if holds == _CELL else 3 :]
        if holds == _STRUCT:
            count *= len(rest[2][1]) // struct.unpack(f"{order}I", rest[1][1])[0]
        if len(members) == count and all(kind == _MATRIX for kind, _ in members):
            return all(_is_plain(member, order) for _, member in members)
    elif len(rest) == 2 + bool(flag & _COMPLEX) and all(kind in _VALUES for kind, _ in rest):
        return True
    raise UserError(_DAMAGED)
