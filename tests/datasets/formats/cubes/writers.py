"""Small cubes, written as cameras and libraries write them."""

import h5py
import numpy as np
import tifffile

from datasets.formats.cubes import find_cubes, open_cube

ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "c8": 6, "u2": 12, "u4": 13, "i8": 14}


def values(height=21, width=34, bands=6, dtype="u2"):
    """(rows, columns, bands), different everywhere."""
    return np.random.default_rng(0).integers(1, 250, (height, width, bands)).astype(dtype)


def write_envi(path, cube, *, interleave="bil", order="<", offset=0, extra="", suffix=".raw"):
    height, width, bands = cube.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"ENVI\nsamples = {width}\nlines = {height}\nbands = {bands}\n"
        f"data type = {ENVI_TYPES[cube.dtype.str[1:]]}\ninterleave = {interleave}\n"
        f"byte order = {int(order == '>')}\nheader offset = {offset}\n{extra}\n",
        encoding="utf-8",
    )
    axes = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}[interleave]
    stored = cube.transpose(axes).astype(cube.dtype.newbyteorder(order))
    path.with_suffix(suffix).write_bytes(b"\xff" * offset + stored.tobytes())
    return path


def write_mat73(path, chunks=None, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in variables.items():
            options = {"chunks": chunks, "compression": "gzip"} if array.ndim == 3 else {}
            file.create_dataset(name, data=array.T, **options)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")


def write_band(path, plane, nm=None, *, attribute=False):
    element = f"><Camera:CentralWavelength>{nm}</Camera:CentralWavelength></rdf:Description>"
    rest = f' Camera:CentralWavelength="{nm}"/>' if attribute else element
    xmp = f"<x:xmpmeta><rdf:Description{rest}</x:xmpmeta>".encode()
    tifffile.imwrite(path, plane, extratags=[(700, "B", len(xmp), xmp)] if nm else [])


def found(root):
    paths = [path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()]
    return find_cubes(root, paths)


def opened(root, **options):
    [source] = found(root)
    return open_cube(root, source, **options)


def assert_holds(cube, expected, scratch):
    """Every way of reading the cube gives these (rows, columns, bands)."""
    planes = expected.transpose(2, 0, 1)
    cube.write_bsq(scratch / "converted")
    stored = np.load(scratch / "converted")
    assert stored.dtype == expected.dtype and stored.flags.c_contiguous
    np.testing.assert_array_equal(stored, planes)
    np.testing.assert_array_equal(cube.read_band(1), planes[1])
    np.testing.assert_array_equal(cube.read(step=3), planes[:, ::3, ::3])
