"""Describe an image, a cube or a folder of band files, from raw values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from datasets.formats.cubes import CubeSource, as_band_files, envi, find_cubes, open_cube
from datasets.formats.cubes.cube import Block
from datasets.formats.cubes.finding import ARRAY_FORMATS, single_file
from datasets.formats.images import IMAGE_SUFFIXES, read_image
from datasets.formats.refusals import naming
from msod_site.errors import UserError


def inspect_path(
    path: Path, *, band_axis: int | None = None, variable: str | None = None
) -> dict[str, Any]:
    """A JSON-ready description. Unlike the readers', its refusals name `path`."""
    with naming(str(path)):
        if not path.exists():
            raise UserError("There is no such file or folder.")
        if path.is_dir():
            return _describe_cube(path, _only_cube(path), band_axis, variable)
        if source := _cube_of(path):
            return _describe_cube(path.parent, source, band_axis, variable)
        return _describe_image(path)


def _only_cube(folder: Path) -> CubeSource:
    names = [path.name for path in folder.iterdir() if path.is_file() and path.name[0] != "."]
    sources = find_cubes(folder, names)
    if len(sources) > 1:
        listed = ", ".join(source.files[0] for source in sources[:5])
        raise UserError(f"It holds {len(sources)} cubes. Name a file of one, such as {listed}.")
    if sources:
        return sources[0]
    images = [name for name in names if Path(name).suffix.lower() in IMAGE_SUFFIXES]
    if len(images) < 2:
        raise UserError("It holds no cube and no set of band files.")
    return as_band_files(folder, images)


def _cube_of(path: Path) -> CubeSource | None:
    """The cube that a file holds or is the header or data of. A band file is just an image."""
    suffix = path.suffix.lower()
    if suffix in ARRAY_FORMATS:
        return single_file(path.name, ARRAY_FORMATS[suffix])
    stem = path.name.partition(".")[0].lower()
    related = [
        other.name
        for other in path.parent.iterdir()
        if other.name.partition(".")[0].lower() == stem and other.is_file()
    ]
    for source in find_cubes(path.parent, related):
        headers = [name for name in source.files if name.lower().endswith(".hdr")]
        if source.format != "bands" and path.name in (*headers, *source.data):
            return source
    if suffix and suffix in envi.DATA_SUFFIXES:
        raise UserError(f"Its ENVI header is missing: there is no {path.stem}.hdr beside it.")
    return None


def _describe_cube(
    root: Path, source: CubeSource, band_axis: int | None, variable: str | None
) -> dict[str, Any]:
    with open_cube(root, source, band_axis=band_axis, variable=variable) as cube:
        return {
            "format": source.format,
            "height": cube.height,
            "width": cube.width,
            "bands": cube.bands,
            "dtype": cube.dtype.name,
            "wavelengths_nm": cube.settings.get("wavelengths_nm"),
            "band_means": _band_means(cube.blocks(), cube.bands),
            "scale": cube.settings.get("scale"),
            "no_data": cube.settings.get("no_data"),
            "bad_bands": cube.settings.get("bad_bands", []),
            "variable": cube.variable,
            "mask_pixels": None if cube.mask is None else int(np.count_nonzero(cube.mask)),
            "notices": cube.notices,
        }


def _describe_image(path: Path) -> dict[str, Any]:
    picture = read_image(path)
    height, width, bands = picture.pixels.shape
    turned = picture.orientation != 1
    return {
        "format": "image",
        "height": height,
        "width": width,
        "bands": bands,
        "dtype": picture.pixels.dtype.name,
        "wavelengths_nm": None,
        "band_means": _band_means([Block(0, 0, picture.pixels.transpose(2, 0, 1))], bands),
        "white": picture.white,
        "notices": ["It is described upright, after its EXIF orientation."] if turned else [],
    }


def _band_means(blocks: Iterable[Block], bands: int) -> list[float | None]:
    """Without NaN and infinities. None for a band that has nothing else."""
    sums, counts = np.zeros(bands), np.zeros(bands)
    for first, _, values in blocks:
        some = slice(first, first + len(values))
        if values.dtype.kind == "f":
            finite = np.isfinite(values)
            sums[some] += values.sum(axis=(1, 2), dtype=np.float64, where=finite)
            counts[some] += finite.sum(axis=(1, 2))
        else:
            # An axis at a time, which is five times faster where a pixel's bands lie together.
            sums[some] += values.sum(axis=1, dtype=np.float64).sum(axis=1)
            counts[some] += values[0].size
    return [float(total / n) if n else None for total, n in zip(sums, counts, strict=True)]
