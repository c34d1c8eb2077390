"""TIFF and GeoTIFF cubes, with bands as samples, planes or pages."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from defusedxml import ElementTree

from datasets.formats import limits, tiffs
from datasets.formats.cubes import envi
from datasets.formats.cubes.arrays import Array, ArrayCube, in_memory, on_disk, unlabelled_cube
from datasets.formats.cubes.cube import BLOCK_BYTES, Block, Cube
from datasets.formats.cubes.wavelengths import number, set_wavelengths, set_wavelengths_from_names
from datasets.formats.refusals import refusing_damage

_GDAL_METADATA, _GDAL_NODATA, _PAGE_NAME = 42112, 42113, 285
_WHOLE_FILE = -1

Metadata = dict[int, dict[str, str]]  # GDAL's items by band, with lower-case names


def holds_cube(path: Path, sidecars: list[Path]) -> bool:
    with tiffs.open_tiff(path) as tiff:
        pages = tiffs.full_size_pages(tiff)
        page = pages[0]
        samples = page.samplesperpixel
        if samples == 1:
            return len(pages) > 1 or (tiff.imagej_metadata or {}).get("images", 1) > 1
        if samples > 4 or (samples == 2 and not tiffs.declares_alpha(page)):
            return True
        # Three or four bands are RGB or RGBN, unless the file says what they measure.
        described = Cube(page.imagelength, page.imagewidth, samples, page.dtype)
        _describe(described, tiff, pages, sidecars)
        return "wavelengths_nm" in described.settings


def open_tiff_cube(path: Path, sidecars: list[Path], band_axis: int | None) -> Cube:
    with ExitStack() as resources:
        tiff = resources.enter_context(tiffs.open_tiff(path))
        pages = tiffs.full_size_pages(tiff)
        page = pages[0]
        bands = page.samplesperpixel
        limits.check_cube(page.imagelength, page.imagewidth, bands, page.dtype.itemsize)
        tiffs.check_complete(tiff, pages)
        if bands == 1:
            cube = _from_pages(path, tiff, pages, band_axis)
        else:
            cube = _from_samples(path, tiff, page)
            if len(pages) > 1:
                cube.notices.append(f"Only the first of its {len(pages)} cubes is read.")
        _describe(cube, tiff, pages, sidecars)
        cube.resources = resources.pop_all()
        return cube


def _from_samples(path: Path, tiff: Any, page: Any) -> Cube:
    if not page.is_final or len(page.shape) != 3:
        return _PagedCube([page])
    dtype = page.dtype.newbyteorder(tiff.byteorder)
    return ArrayCube(on_disk(path, page.dataoffsets[0], page.shape, dtype), page.axes.index("S"))


def _from_pages(path: Path, tiff: Any, pages: list[Any], band_axis: int | None) -> Cube:
    series = tiff.series[0]
    if series.ndim < 3 or series.keyframe.shape != pages[0].shape:
        return _PagedCube(pages)
    # tifffile saves a (rows, columns, bands) array as one page per row unless told otherwise.
    unlabelled = series.kind == "shaped" and series.axes[-3] == "Q"
    usual = 2 if unlabelled and series.shape[-1] < min(series.shape[-3:-1]) else 0
    if series.dataoffset is not None:
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        array: Array = on_disk(path, series.dataoffset, series.shape, dtype)
    elif series.ndim > 3 or (unlabelled and (usual if band_axis is None else band_axis) != 0):
        limits.check_in_memory(series.nbytes)
        array = in_memory(series.asarray())
    else:
        cube = _PagedCube(pages)
        if unlabelled:
            cube.band_axis, cube.axis_choices = 0, [0, 2, 1]
        return cube
    return unlabelled_cube(array, band_axis, usual) if unlabelled else ArrayCube(array, 0)


class _PagedCube(Cube):
    """Decodes strips or tiles as they come, so that a compressed cube never sits in memory."""

    def __init__(self, pages: list[Any]) -> None:
        page = pages[0]
        bands = len(pages) * page.samplesperpixel
        super().__init__(page.imagelength, page.imagewidth, bands, page.dtype)
        limits.check_in_memory(math.prod(page.chunks) * self.dtype.itemsize)
        self._pages = pages

    def _blocks(self, bands: range, step: int) -> Iterator[Block]:
        for index, page in enumerate(self._pages):
            if len(self._pages) > 1 and index not in bands:
                continue
            for plane, top, values in self._strips(page):
                first = index + plane
                wanted = values[max(bands.start - first, 0) : max(bands.stop - first, 0)]
                wanted = wanted[:, -top % step :: step, ::step]
                if wanted.size:
                    yield Block(max(first, bands.start), -(-top // step), wanted)

    def _strips(self, page: Any) -> Iterator[Block]:
        """Gather a page's segments into blocks of whole rows."""
        samples = page.shaped[-1]
        length = page.tilelength if page.is_tiled else page.rowsperstrip
        segment_row = length * self.width * samples * self.dtype.itemsize
        rows = length * max(1, BLOCK_BYTES // segment_row)
        start, strip = None, np.empty(0)
        for data, (plane, _, top, left, _), _ in page.segments(maxworkers=1, buffersize=2**23):
            if start != (plane, top - top % rows):
                if start:
                    yield Block(*start, strip.transpose(2, 0, 1))
                start = plane, top - top % rows
                shape = min(rows, self.height - start[1]), self.width, samples
                strip = np.full(shape, page.nodata, self.dtype)  # GDAL leaves out empty tiles
            if data is not None:
                part = strip[top % rows :, left:][: data.shape[1], : data.shape[2]]
                part[:] = data[0, : part.shape[0], : part.shape[1]]
        if start:
            yield Block(*start, strip.transpose(2, 0, 1))


def _describe(cube: Cube, tiff: Any, pages: list[Any], sidecars: list[Path]) -> None:
    tags = pages[0].tags
    metadata: Metadata = defaultdict(dict)
    metadata[_WHOLE_FILE]["nodatavalue"] = tags.valueof(_GDAL_NODATA, "")
    with refusing_damage("GDAL metadata"):
        for item in ElementTree.fromstring(tags.valueof(_GDAL_METADATA) or "<a/>").iter("Item"):
            band = int(item.get("sample", _WHOLE_FILE))
            metadata[band][item.get("name", "").lower()] = item.text or ""
    for sidecar in sidecars:
        with refusing_damage(f"sidecar {sidecar.name}"):
            if sidecar.suffix.lower() == ".xml":
                _read_aux_xml(sidecar, metadata)
            elif b"ENVI" in sidecar.read_bytes()[:16]:
                envi.apply_header(cube, envi.read_header(sidecar))
    _apply(cube, metadata)
    for names in (
        (tiff.imagej_metadata or {}).get("Labels", []),
        [page.tags.valueof(_PAGE_NAME, "") for page in pages],
        [page.description[:200] for page in pages],
    ):
        if len(set(names)) == len(names):
            set_wavelengths_from_names(cube, [str(name) for name in names])


def _read_aux_xml(path: Path, metadata: Metadata) -> None:
    root = ElementTree.parse(path).getroot()
    for item in root.iterfind("Metadata/MDI"):
        metadata[_WHOLE_FILE][item.get("key", "").lower()] = item.text or ""
    for band in root.iter("PAMRasterBand"):
        items = metadata[int(band.get("band", 0)) - 1]
        items |= {child.tag.lower(): child.text or "" for child in band}
        items |= {item.get("key", "").lower(): item.text or "" for item in band.iter("MDI")}


def _apply(cube: Cube, metadata: Metadata) -> None:
    def per_band(name: str) -> list[str]:
        return [metadata[band].get(name, "") for band in range(cube.bands)]

    shared = metadata[_WHOLE_FILE] | metadata[0]
    units = shared.get("wavelength_units") or shared.get("wavelength_unit", "")
    listed = metadata[_WHOLE_FILE].get("wavelength", "").strip("{} ").split(",")
    for texts, unit in (
        (per_band("wavelength"), units),
        (listed, units),
        (per_band("central_wavelength_um"), "um"),
    ):
        if "wavelengths_nm" not in cube.settings:
            set_wavelengths(cube, [number(text) for text in texts], unit)
    set_wavelengths_from_names(cube, per_band("description"), units)
    if (no_data := number(shared["nodatavalue"])) is not None:
        cube.settings["no_data"] = no_data
    scales = [number(text) or 1.0 for text in per_band("scale")]
    if len(set(scales)) > 1 and min(scales) > 0:
        cube.settings["gains"] = scales
    elif 0 < scales[0] != 1:
        cube.settings["scale"] = scales[0]
    offsets = [number(text) or 0.0 for text in per_band("offset")]
    if any(offsets):
        cube.settings["offsets"] = offsets
    if bad := [band for band, text in enumerate(per_band("bbl")) if number(text) == 0]:
        cube.settings["bad_bands"] = bad
