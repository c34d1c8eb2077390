"""Which images of a folder are the bands of one capture, and not a numbered series."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from datasets.formats.cubes.band_headers import read_band_header
from datasets.formats.cubes.source import CubeSource
from datasets.formats.images import IMAGE_SUFFIXES, is_nearly_grey, read_image
from msod_site.errors import UserError

_FEWEST_BANDS = 3
_COLOURS = "blue?|gre(?:en)?|red|red[ _-]?edge|reg|nir"
_TIFF = r"\.tiff?"
_ANY = r"\.\w+"


class _Scheme(NamedTuple):
    pattern: str  # of a whole file name
    evidence: Literal["grey", "xmp"]  # what else must hold for the files to be bands
    ending: str = ""  # completes the name
    one_camera: bool = False


_Bands = dict[str, str]  # a capture's file names, and the band in each


_SCHEMES = (
    _Scheme(rf"(?P<name>.+_ms)_(?P<band>\d\d){_ANY}", "grey", one_camera=True),  # CAVE
    _Scheme(rf"(?P<name>IMG_\d{{4}})_(?P<band>\d\d?){_TIFF}", "grey", one_camera=True),  # MicaSense
    # DJI P4 Multispectral: a capture goes by its colour picture, whose number ends in 0.
    _Scheme(rf"(?P<name>DJI_\d{{3}})(?P<band>[1-5]){_TIFF}", "xmp", ending="0", one_camera=True),
    _Scheme(rf"(?P<name>.+)_MS_(?P<band>G|R|RE|NIR){_TIFF}", "grey", one_camera=True),  # Mavic 3M
    _Scheme(rf"(?:(?P<name>.+?)[ _-])?(?P<band>{_COLOURS}){_ANY}", "grey"),  # Sequoia
    _Scheme(rf"(?:(?P<name>.+)[ _-])?(?:band|b|ch|channel)[ _-]?(?P<band>\d{{1,3}}){_ANY}", "grey"),
    _Scheme(rf"(?:(?P<name>.+)[ _-])?(?P<band>\d{{3,4}}(?:\.\d+)?)[ _]?nm{_ANY}", "grey"),
    _Scheme(rf"(?P<name>.+)[ _-](?P<band>[^ _.-]+){_TIFF}", "xmp"),  # any of them, renamed
)


def group_bands(root: Path, folder: str, images: list[str]) -> Iterator[CubeSource]:
    """The captures among one folder's images."""
    remaining = {PurePosixPath(path).name: path for path in images}
    for scheme in _SCHEMES:
        groups = _groups(scheme, remaining)
        usual = _usual_bands(root / folder, scheme, groups)
        for name, bands in groups.items():
            lacking = _lacking(scheme, bands, usual)
            if not (lacking or _could_be_whole(scheme, bands)):
                continue
            files = sorted(bands, key=lambda file: _natural(bands[file]))
            if _are_bands(root / folder, files, scheme.evidence):
                paths = [remaining.pop(file) for file in files]
                missing = tuple(_sibling(scheme, files[0], band) for band in lacking)
                yield replace(_source(root, folder, name + scheme.ending, paths), missing=missing)


def _sibling(scheme: _Scheme, file: str, band: str) -> str:
    def swap(match: re.Match[str]) -> str:
        spelled = band.upper() if match["band"].isupper() else band
        return file[: match.start("band")] + spelled + file[match.end("band") :]

    return re.sub(f"^{scheme.pattern}$", swap, file, flags=re.IGNORECASE)


def _groups(scheme: _Scheme, files: Iterable[str]) -> dict[str, _Bands]:
    groups: dict[str, _Bands] = defaultdict(dict)
    pattern = re.compile(scheme.pattern, re.IGNORECASE)
    for file in files:
        match = pattern.fullmatch(file)
        if match and PurePosixPath(file).suffix.lower() in IMAGE_SUFFIXES:
            groups[match["name"] or ""][file] = match["band"].lower()
    return groups


def _could_be_whole(scheme: _Scheme, bands: _Bands) -> bool:
    if _COLOURS in scheme.pattern and "nir" not in bands.values():
        return False  # car_red, car_green and car_blue are three things
    return _FEWEST_BANDS <= len(set(bands.values())) == len(bands)


def _usual_bands(folder: Path, scheme: _Scheme, groups: dict[str, _Bands]) -> frozenset[str]:
    """The commonest set of bands, and of two as common the larger."""
    if len(groups) < 2:
        return frozenset()
    alike = defaultdict(list)
    for bands in groups.values():
        if _could_be_whole(scheme, bands):
            alike[frozenset(bands.values())].append(bands)
    for usual in sorted(alike, key=lambda key: (-len(alike[key]), -len(key), sorted(key))):
        # Under names that any camera may use, one capture sets no rule for another.
        is_rule = scheme.one_camera or len(alike[usual]) > 1
        if is_rule and _are_bands(folder, list(min(alike[usual], key=min)), scheme.evidence):
            return usual
    return frozenset()


def _lacking(scheme: _Scheme, bands: _Bands, usual: frozenset[str]) -> list[str]:
    present = set(bands.values())
    if len(bands) == 1 and not scheme.one_camera:
        return []  # a lone NAME_nir is half of a pair
    return sorted(usual - present, key=_natural) if present < usual else []


def as_band_files(root: Path, paths: list[str]) -> CubeSource:
    """Images that a person says are one cube, whatever their names, in the order of the names."""
    folder = paths[0].rpartition("/")[0]
    return _source(root, folder, "", sorted(paths, key=_natural))


def _source(root: Path, folder: str, name: str, paths: list[str]) -> CubeSource:
    name = name or (root / folder).resolve().name
    return CubeSource(name, folder, "bands", tuple(paths), tuple(paths))


def _are_bands(folder: Path, files: list[str], evidence: str) -> bool:
    wavelengths = []
    for file in files:
        with suppress(UserError):  # a damaged band is named when the cube is opened
            header = read_band_header(folder / file)
            if evidence == "xmp" and not header.wavelength_nm:
                return False
            if not (header.grey or _has_equal_channels(folder / file)):
                return False
            wavelengths.append(header.wavelength_nm)
    if evidence == "xmp":
        return len(set(wavelengths)) == len(wavelengths) >= min(2, len(files))
    return bool(wavelengths)


def _has_equal_channels(path: Path) -> bool:
    return is_nearly_grey(read_image(path).pixels)


def _natural(text: str) -> list[tuple[float, str]]:
    """Sorts 2 before 10."""
    parts = re.findall(r"(\d+)|(\D+)", text.lower())
    return [(int(digits), "") if digits else (-1, letters) for digits, letters in parts]
