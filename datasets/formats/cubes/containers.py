"""Files of named arrays: MATLAB v5 and v7.3, .npz and .npy. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from datasets.formats import limits
from datasets.formats.cubes.arrays import Array, in_memory, on_disk
from msod_site.errors import UserError

_MATLAB_TYPES = {"double": "f8", "single": "f4", "logical": "u1"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Variable(NamedTuple):
    shape: tuple[int, ...]  # known from the header alone
    open: Callable[[], Array]

    def load(self) -> np.ndarray:
        array = self.open()
        limits.check_in_memory(math.prod(array.shape) * array.dtype.itemsize)
        return np.array(array.read((slice(None),) * len(array.shape)))


Variables = dict[str, Variable]


def list_variables(path: Path, format: str, resources: ExitStack) -> Variables:
    """The numeric arrays. Files that must stay open for them are left on `resources`."""
    if format == "npy":
        return _npy(path)
    if format == "npz":
        return _npz(resources.enter_context(zipfile.ZipFile(path)))
    with path.open("rb") as file:
        start = file.read(520)
    if start.startswith(b"MATLAB 7.3") or b"\x89HDF" in (start[:4], start[512:516]):
        return _hdf5(path, resources)
    if start[126:128] not in (b"IM", b"MI"):
        raise UserError("It is not a MATLAB v5 or v7.3 file.")
    return _matlab5(path)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _npy(path: Path) -> Variables:
    with path.open("rb") as file:
        shape, fortran, dtype = _npy_header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise UserError("It holds pickled Python objects, which are never loaded.")
    return {"": Variable(shape, partial(on_disk, path, offset, shape, dtype, fortran=fortran))}


def _npz(archive: zipfile.ZipFile) -> Variables:
    def load(member: str, size: int) -> Array:
        limits.check_in_memory(size)
        with archive.open(member) as file:
            return in_memory(np.lib.format.read_array(file, allow_pickle=False))

    variables = {}
    for member in archive.namelist():
        if not member.endswith(".npy"):
            continue
        with archive.open(member) as file:
            shape, _, dtype = _npy_header(file)
        if dtype.kind in "uifbc":
            size = math.prod(shape) * dtype.itemsize
            variables[member.removesuffix(".npy")] = Variable(shape, partial(load, member, size))
    return variables


def _matlab5(path: Path) -> Variables:
    import scipy.io

    @cache
    def load(name: str, size: int) -> Array:
        limits.check_in_memory(size)
        with path.open("rb") as file:
            return in_memory(scipy.io.loadmat(file, variable_names=[name])[name])

    with path.open("rb") as file:
        listed = scipy.io.whosmat(file)
        _check_complete(file, path.stat().st_size)
    return {
        name: Variable(shape, partial(load, name, math.prod(shape) * np.dtype(dtype).itemsize))
        for name, shape, matlab_class in listed
        if (dtype := _MATLAB_TYPES.get(matlab_class))
    }


def _check_complete(file: IO[bytes], size: int) -> None:
    """SciPy would overlook a cut that takes only the mask or wavelengths after the cube."""
    file.seek(126)
    little = file.read(2) == b"IM"
    end = 128
    while end < size:
        file.seek(end + 4)
        end += 8 + int.from_bytes(file.read(4), "little" if little else "big")
    if end - size >= 8:
        raise UserError(f"The file is truncated: it has {size:,} of at least {end:,} bytes.")


def _hdf5(path: Path, resources: ExitStack) -> Variables:
    import h5py

    file = resources.enter_context(h5py.File(path, "r", locking=False))
    variables = {}
    for name in file:
        # Links, and virtual or external storage, would read other files on this machine.
        if not isinstance(file.get(name, getlink=True), h5py.HardLink):
            continue
        item = file[name]
        if not isinstance(item, h5py.Dataset) or item.is_virtual or item.external:
            continue
        if item.shape and item.dtype.kind in "uifb" and item.attrs.get("MATLAB_class") != b"char":
            variables[name] = Variable(item.shape[::-1], partial(_column_major, item))
    return variables


def _column_major(dataset: Any) -> Array:
    """MATLAB's own view of a dataset: HDF5 lists every axis in reverse."""
    shape = dataset.shape[::-1]
    axes = list(reversed(range(len(shape))))
    if dataset.chunks:
        limits.check_in_memory(math.prod(dataset.chunks) * dataset.dtype.itemsize)
        chunks = dataset.chunks[::-1]
        axes.sort(key=lambda axis: chunks[axis] / max(shape[axis], 1))
    # Large blocks, because a compressed chunk is unpacked again for each one that crosses it.
    return Array(shape, dataset.dtype, lambda key: dataset[key[::-1]].T, tuple(axes), 3)
