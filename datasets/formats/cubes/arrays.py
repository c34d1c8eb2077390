"""Cubes that are one array, on disk or in memory, with the axes in any order."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from datasets.formats import limits
from datasets.formats.cubes.cube import BLOCK_BYTES, Block, Cube
from msod_site.errors import UserError


@dataclass(frozen=True)
class Array:
    """An array that is read a slice at a time."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Any], np.ndarray]
    slow_axes: tuple[int, ...] = ()
    """The axes along which a slice is cheap to read, best first. By default, C order."""
    block_factor: int = 1


def in_memory(values: np.ndarray) -> Array:
    slow_axes = tuple(int(axis) for axis in np.argsort(values.strides)[::-1])
    return Array(values.shape, values.dtype, values.__getitem__, slow_axes)


def on_disk(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype, *, fortran: bool = False
) -> Array:
    needed, size = offset + math.prod(shape) * dtype.itemsize, path.stat().st_size
    if size < needed:
        raise UserError(f"The file is truncated: it has {size:,} of {needed:,} bytes.")

    def read(key: Any) -> np.ndarray:
        # A mapping of its own for each slice, so that the pages are let go with the slice.
        return np.asarray(np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C")[key])

    return Array(shape, dtype, read, tuple(reversed(range(len(shape)))) if fortran else ())


class ArrayCube(Cube):
    """The last three axes of an array. Of any axes before them, it takes the first entry."""

    def __init__(self, array: Array, band_axis: int) -> None:
        self._array = array
        self._leading = len(array.shape) - 3
        self._order = (band_axis, *(axis for axis in range(3) if axis != band_axis))
        bands, height, width = (array.shape[-3:][axis] for axis in self._order)
        super().__init__(height, width, bands, array.dtype)
        count = math.prod(array.shape[:-3])
        if count < 1:
            raise UserError("The array is empty.")
        if count > 1:
            self.notices.append(
                f"The array is {len(array.shape)}-D, {describe(array.shape)}. "
                f"Only the first of its {count} cubes is read."
            )

    def _blocks(self, bands: range, step: int) -> Iterator[Block]:
        rows = range(0, self.height, step)
        slow = self._array.slow_axes or range(len(self._array.shape))
        band_axis, row_axis = (axis + self._leading for axis in self._order[:2])
        # Sized by what is touched, not by what is kept: skipped values share pages and chunks.
        capacity = self._array.block_factor * BLOCK_BYTES // (self.width * self.dtype.itemsize)
        if slow.index(band_axis) < slow.index(row_axis):
            band_count, row_count = max(1, capacity // self.height), len(rows)
        else:
            band_count, row_count = len(bands), max(1, capacity // self.bands)
        for first in range(0, len(bands), band_count):
            for top in range(0, len(rows), row_count):
                some = bands[first : first + band_count]
                yield Block(some.start, top, self._slice(some, rows[top : top + row_count]))

    def _slice(self, bands: range, rows: range) -> np.ndarray:
        wanted = (bands, rows, range(0, self.width, rows.step))
        spans = [wanted[self._order.index(axis)] for axis in range(3)]
        key = [0] * self._leading + [slice(span.start, span.stop, span.step) for span in spans]
        return self._array.read(tuple(key)).transpose(self._order)


def unlabelled_cube(
    array: Array, chosen_axis: int | None, usual_axis: int, band_count: int | None = None
) -> ArrayCube:
    """A cube whose file does not say which axis holds the bands.

    `band_count` is the length of its list of wavelengths, which usually settles the question.
    """
    shape = array.shape[-3:]
    if chosen_axis not in (None, 0, 1, 2):
        raise UserError("The band axis must be 0, 1 or 2.")
    axes = list(dict.fromkeys((usual_axis, 2, 0, 1)))
    possible = [axis for axis in axes if shape[axis] <= limits.MAX_BANDS] or axes
    choices = [axis for axis in possible if shape[axis] == band_count] or possible
    axis = choices[0] if chosen_axis is None else chosen_axis
    cube = ArrayCube(array, axis)
    cube.band_axis = axis
    if len(choices) > 1:
        cube.axis_choices = choices
        if chosen_axis is None:
            cube.notices.append(
                f"The file does not say which axis of {describe(shape)} holds the bands. "
                f"The {('first', 'middle', 'last')[axis]} is assumed."
            )
    return cube


def describe(shape: tuple[int, ...]) -> str:
    return " × ".join(map(str, shape))
