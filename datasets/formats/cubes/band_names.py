"""Which images of a folder are the bands of one capture, and not a numbered series."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from datasets.formats.cubes.band_files import BandHeader, read_band_header
from datasets.formats.cubes.source import CubeSource
from msod_site.errors import UserError

_FEWEST_BANDS = 3
_COLOURS = "blue?|gre(?:en)?|red|red[ _-]?edge|reg|nir"
_TIFF = r"\.tiff?"
_ANY = r"\.\w+"


class _Scheme(NamedTuple):
    pattern: str  # of a whole file name
    evidence: Literal["name", "grey", "xmp"]  # what else must hold for the files to be bands
    ending: str = ""  # completes the name


_SCHEMES = (
    _Scheme(rf"(?P<name>.+_ms)_(?P<band>\d\d){_ANY}", "name"),  # CAVE
    _Scheme(rf"(?P<name>IMG_\d{{4}})_(?P<band>\d\d?){_TIFF}", "grey"),  # MicaSense
    # DJI P4 Multispectral: a capture goes by its colour picture, whose number ends in 0.
    _Scheme(rf"(?P<name>DJI_\d{{3}})(?P<band>[1-5]){_TIFF}", "xmp", ending="0"),
    _Scheme(rf"(?P<name>.+)_MS_(?P<band>G|R|RE|NIR){_TIFF}", "grey"),  # DJI Mavic 3M
    _Scheme(rf"(?:(?P<name>.+?)[ _-])?(?P<band>{_COLOURS}){_ANY}", "grey"),  # Sequoia
    _Scheme(rf"(?:(?P<name>.+)[ _-])?(?:band|b|ch|channel)[ _-]?(?P<band>\d{{1,3}}){_ANY}", "grey"),
    _Scheme(rf"(?:(?P<name>.+)[ _-])?(?P<band>\d{{3,4}}(?:\.\d+)?)[ _]?nm{_ANY}", "grey"),
    _Scheme(rf"(?P<name>.+)[ _-](?P<band>[^ _.-]+){_TIFF}", "xmp"),  # any of them, renamed
)


def group_bands(root: Path, folder: str, images: list[str]) -> Iterator[CubeSource]:
    """The captures among one folder's images."""
    remaining = {PurePosixPath(path).name: path for path in images}
    for scheme in _SCHEMES:
        groups: dict[str, dict[str, str]] = defaultdict(dict)
        pattern = re.compile(scheme.pattern, re.IGNORECASE)
        for file_name, path in remaining.items():
            if match := pattern.fullmatch(file_name):
                groups[match["name"] or ""][path] = match["band"].lower()
        for name, bands in groups.items():
            if not _FEWEST_BANDS <= len(set(bands.values())) == len(bands):
                continue
            if _COLOURS in scheme.pattern and "nir" not in bands.values():
                continue  # car_red, car_green and car_blue are three things
            paths = sorted(bands, key=lambda path: _natural(bands[path]))
            if _are_bands(root, paths, scheme.evidence):
                yield _source(root, folder, name + scheme.ending, paths)
                for path in paths:
                    del remaining[PurePosixPath(path).name]


def as_band_files(root: Path, paths: list[str]) -> CubeSource:
    """Images that a person says are one cube, whatever their names, in the order of the names."""
    folder = paths[0].rpartition("/")[0]
    return _source(root, folder, "", sorted(paths, key=_natural))


def _source(root: Path, folder: str, name: str, paths: list[str]) -> CubeSource:
    name = name or (root / folder).resolve().name
    return CubeSource(name, folder, "bands", tuple(paths), tuple(paths))


def _are_bands(root: Path, paths: list[str], evidence: str) -> bool:
    if evidence == "name":
        return True
    headers: list[BandHeader] = []
    for path in paths:
        with suppress(UserError):  # a damaged band is named when the cube is opened
            headers.append(read_band_header(root / path))
        if headers and not (headers[-1].grey and (evidence == "grey" or headers[-1].wavelength_nm)):
            return False
    if evidence == "xmp":
        return len({header.wavelength_nm for header in headers}) == len(headers) > 1
    return bool(headers)


def _natural(text: str) -> list[tuple[float, str]]:
    """Sorts 2 before 10."""
    parts = re.findall(r"(\d+)|(\D+)", text.lower())
    return [(int(digits), "") if digits else (-1, letters) for digits, letters in parts]
