"""An open cube. Each format supplies blocks of values; everything else is done here."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from datasets.formats import limits
from datasets.formats.refusals import refusing_damage
from datasets.imaging.spec import CubeSettings
from msod_site.errors import UserError

BLOCK_BYTES = 32 * 2**20


class Block(NamedTuple):
    band: int  # the first of each
    row: int
    values: np.ndarray  # (bands, rows, every column), in any memory layout


class Cube:
    """Raw values in stored band order, with what the file says about them."""

    def __init__(self, height: int, width: int, bands: int, dtype: np.dtype) -> None:
        if dtype.kind not in "uifb":
            kind = "complex numbers" if dtype.kind == "c" else "something other than numbers"
            raise UserError(f"It holds {kind}, so it can't be read as a cube.")
        limits.check_cube(height, width, bands, dtype.itemsize)
        self.height, self.width, self.bands = int(height), int(width), int(bands)
        self.dtype = np.dtype(np.uint8 if dtype.kind == "b" else f"<{dtype.kind}{dtype.itemsize}")
        self.settings: CubeSettings = {}
        self.notices: list[str] = []
        self.mask: np.ndarray | None = None
        self.band_axis: int | None = None  # of an array's last three axes; None in other formats
        self.axis_choices: list[int] = []
        self.variable: str | None = None
        self.variable_choices: list[str] = []
        self.profile: str | None = None  # a built-in profile that the file names suggest
        self.resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.resources.close()

    def _blocks(self, bands: range, step: int) -> Iterator[Block]:
        """Cover `bands` at every `step`-th row and column, which `Block.row` then counts in."""
        raise NotImplementedError

    def blocks(self, bands: range | None = None, step: int = 1) -> Iterator[Block]:
        with refusing_damage("cube"):
            yield from self._blocks(range(self.bands) if bands is None else bands, step)

    def read(self, bands: range | None = None, step: int = 1) -> np.ndarray:
        """(bands, rows, columns) in memory: consecutive `bands`, every `step`-th pixel."""
        bands = range(self.bands) if bands is None else bands
        shape = len(bands), math.ceil(self.height / step), math.ceil(self.width / step)
        result = np.empty(shape, self.dtype)
        for band, row, values in self.blocks(bands, step):
            first = band - bands.start
            result[first : first + len(values), row : row + values.shape[1]] = values
        return result

    def read_band(self, index: int) -> np.ndarray:
        if not 0 <= index < self.bands:
            raise UserError(f"There is no band {index}: they run from 0 to {self.bands - 1}.")
        return self.read(range(index, index + 1))[0]

    def write_bsq(self, path: Path) -> None:
        """Stream a little-endian (bands, rows, columns) .npy. On failure nothing is left."""
        shape = self.bands, self.height, self.width
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": shape}
        row_bytes = self.width * self.dtype.itemsize
        try:
            with path.open("wb") as file:
                np.lib.format.write_array_header_1_0(file, header)
                start = file.tell()
                for first, row, values in self.blocks():
                    for band, plane in enumerate(_by_band(values), first):
                        file.seek(start + (band * self.height + row) * row_bytes)
                        file.write(np.ascontiguousarray(plane, self.dtype).data)
        except BaseException:
            path.unlink(missing_ok=True)
            raise


def _by_band(values: np.ndarray) -> np.ndarray:
    """Regroup pixel-interleaved values in pieces that stay in the processor's cache."""
    if values.strides[0] >= values.strides[2]:
        return values
    bands, _, width = values.shape
    result = np.empty(values.shape, values.dtype)
    columns = max(64, 2**16 // bands)
    rows = max(1, columns // width)
    for top in range(0, values.shape[1], rows):
        for left in range(0, width, columns):
            piece = np.s_[:, top : top + rows, left : left + columns]
            result[piece] = values[piece]
    return result
