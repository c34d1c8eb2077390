"""Cubes saved as one image per band."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from datasets.formats.cubes.band_headers import read_band_header
from datasets.formats.cubes.cube import Block, Cube
from datasets.formats.cubes.profiles import BUILT_IN_PROFILES, CAVE
from datasets.formats.cubes.wavelengths import set_wavelengths, set_wavelengths_from_names
from datasets.formats.images import is_nearly_grey, read_image
from datasets.formats.refusals import naming
from msod_site.errors import UserError


def open_band_files(paths: list[Path], lacking: Sequence[str]) -> Cube:
    if lacking:
        raise UserError(
            f"The capture lacks {', '.join(lacking)}, going by the others in its folder. "
            "Add what is missing, or give it a folder of its own if it is complete."
        )
    headers = {}
    for path in paths:
        with naming(path.name):
            headers[path] = read_band_header(path)
    size, count = Counter(header.size for header in headers.values()).most_common(1)[0]
    kept = [path for path in paths if headers[path].size == size]
    others = ", ".join(path.name for path in paths if path not in kept)
    if count <= len(paths) / 2:
        raise UserError(f"The band files differ in size: {kept[0].name} is unlike {others}.")
    cube = _BandFileCube(kept)
    if others:  # a rig's thermal or panchromatic camera
        cube.notices.append(f"Left out, for differing in size from the other bands: {others}.")
    set_wavelengths(cube, [headers[path].wavelength_nm for path in kept], "nm")
    if "wavelengths_nm" in cube.settings:
        cube.notices.append("Each band of such a camera has its own lens, so check the alignment.")
    # Only the end of a name differs between bands, and the scene's name may hold a number too.
    set_wavelengths_from_names(cube, [_wavelength_ending(path.stem) for path in kept])
    if "wavelengths_nm" not in cube.settings:
        _set_named_bands(cube, kept)
    if missing := _missing_numbers(paths):
        cube.notices.append(f"The band numbers skip {', '.join(map(str, missing))}.")
    if cube.bands == BUILT_IN_PROFILES[CAVE].bands and "_ms_" in kept[0].name.lower():
        cube.profile = CAVE
    return cube


def _set_named_bands(cube: Cube, paths: list[Path]) -> None:
    named = {re.split(r"[ _-]", path.stem.lower())[-1]: band for band, path in enumerate(paths)}
    if "nir" in named:
        cube.settings["nir_band"] = named["nir"]
    if named.keys() >= {"red", "green", "blue"}:
        cube.settings["rgb_bands"] = [named["red"], named["green"], named["blue"]]


def _wavelength_ending(stem: str) -> str:
    match = re.search(r"[\d.]+[ _]?nm$", stem, re.IGNORECASE)
    return match[0] if match else ""


def _missing_numbers(paths: list[Path]) -> list[int]:
    ends = [re.search(r"(?<!\d)\d{1,2}$", path.stem) for path in paths]
    numbers = {int(end[0]) for end in ends if end}
    return sorted(set(range(1, max(numbers))) - numbers) if len(numbers) == len(paths) else []


class _BandFileCube(Cube):
    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self._first = _read_band(paths[0])
        height, width = self._first.shape
        super().__init__(height, width, len(paths), self._first.dtype)

    def _blocks(self, bands: range, step: int) -> Iterator[Block]:
        for band in bands:
            path = self._paths[band]
            values = _read_band(path) if band else self._first
            if (values.shape, values.dtype) != (self._first.shape, self._first.dtype):
                raise UserError(
                    f"{path.name} differs from {self._paths[0].name} in bit depth or rotation."
                )
            yield Block(band, 0, values[None, ::step, ::step])


def _read_band(path: Path) -> np.ndarray:
    with naming(path.name):
        pixels = read_image(path).pixels
        if not is_nearly_grey(pixels[..., :3]):
            raise UserError("It is a colour image, but a band file must be grey.")
    return pixels[..., 0]
