"""Tell which of a folder's files make up cubes, from names and headers."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from datasets.formats.cubes import envi, variables
from datasets.formats.cubes.band_names import group_bands
from datasets.formats.cubes.source import CubeSource, Format
from datasets.formats.images import IMAGE_SUFFIXES, read_image
from datasets.formats.listing import is_litter, suffix_of
from datasets.formats.masks import looks_like_mask
from datasets.formats.refusals import refusing_damage
from datasets.names import fold
from msod_site.errors import UserError

ARRAY_FORMATS: dict[str, Format] = {".mat": "mat", ".npy": "npy", ".npz": "npz"}
_TIFF_SUFFIXES = (".tif", ".tiff", ".lsm", ".btf")
_REFERENCE = re.compile(
    r"(?P<kind>whitedark|dark|white)[_-]?ref(?:erence)?(?:[_-](?P<scene>.+))?", re.IGNORECASE
)


class _Listing:
    """Looks up paths in any letter case, as the file systems that they come from do."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._exact = set(paths)
        self._folded = {fold(path): path for path in sorted(self._exact)}

    def find(self, stems: Iterable[str], suffixes: Iterable[str]) -> list[str]:
        wanted = [stem + suffix for stem in stems for suffix in suffixes]
        found = (path if path in self._exact else self._folded.get(fold(path)) for path in wanted)
        return list(dict.fromkeys(path for path in found if path))


def find_cubes(root: Path, paths: list[str]) -> list[CubeSource]:
    """Damaged cube files are returned too, so that opening them can name the cause."""
    paths = sorted(path for path in paths if not is_litter(path))
    listing = _Listing(paths)
    sources = list(_single_file_cubes(root, paths, listing))
    taken = {path for source in sources for path in source.files}
    sources += [
        _envi(root, path, listing)
        for path in paths
        if suffix_of(path) == ".hdr" and path not in taken and not _describes_tiff(path, listing)
    ]
    images = defaultdict(list)
    for path in paths:
        if suffix_of(path) in IMAGE_SUFFIXES and path not in taken:
            images[posixpath.dirname(path)].append(path)
    for folder, names in images.items():
        sources += group_bands(root, folder, names)
    sources = _attach_references(sources)
    taken = {path for source in sources for path in source.files}
    sources = [_with_files(s, set(_previews(root, s, listing)) - taken) for s in sources]
    return sorted(sources, key=lambda source: source.files[0])


def single_file(path: str, format: Format, sidecars: Iterable[str] = ()) -> CubeSource:
    stem = PurePosixPath(path).stem
    return CubeSource(stem, posixpath.dirname(path), format, (path, *sidecars), (path,))


def _bare(path: str) -> str:
    return posixpath.splitext(path)[0]


def _with_files(source: CubeSource, files: Iterable[str]) -> CubeSource:
    return replace(source, files=tuple(dict.fromkeys([*source.files, *sorted(files)])))


def _single_file_cubes(root: Path, paths: list[str], listing: _Listing) -> Iterator[CubeSource]:
    for path in paths:
        if format := ARRAY_FORMATS.get(suffix_of(path)):
            source = single_file(path, format)
        elif suffix_of(path) in _TIFF_SUFFIXES:
            sidecars = listing.find([path], [".aux.xml", ".ovr"])
            headers = listing.find([path, _bare(path)], [".hdr"])
            sidecars += [header for header in headers if _describes_tiff(header, listing)]
            source = single_file(path, "tiff", sidecars + listing.find([_bare(path)], [".tfw"]))
        else:
            continue
        if _holds_cube(root, source):
            yield source


def _holds_cube(root: Path, source: CubeSource) -> bool:
    path = root / source.data[0]
    try:
        with refusing_damage("file"):
            if source.format != "tiff":
                return variables.holds_cube(path, source.format)
            from datasets.formats.cubes import tiff

            return tiff.holds_cube(path, source.sidecars(root))
    except UserError:
        return source.format != "tiff"  # the image reader names what is wrong with a TIFF


def _data_files(header: str, listing: _Listing) -> list[str]:
    found = listing.find([_bare(header)], envi.DATA_SUFFIXES)
    return [path for path in found if suffix_of(path) not in _TIFF_SUFFIXES]


def _describes_tiff(header: str, listing: _Listing) -> bool:
    """ENVI writes a header beside the TIFFs that it saves."""
    beside = listing.find([_bare(header)], ("", *_TIFF_SUFFIXES))
    return bool(beside) and not _data_files(header, listing)


def _envi(root: Path, header: str, listing: _Listing) -> CubeSource:
    candidates = _data_files(header, listing)
    # A small .dat or .bin of the same name is a log, not the cube.
    data = sorted(candidates, key=lambda path: -(root / path).stat().st_size)[:1]
    sidecars = listing.find([_bare(header), *data], [".aux.xml", ".sta", ".enp", ".log"])
    name = posixpath.basename(_bare(header))
    name = _bare(name) if suffix_of(name) in envi.DATA_SUFFIXES else name  # scene.bil.hdr
    files = (header, *data, *sidecars)
    return CubeSource(name, posixpath.dirname(header), "envi", files, tuple(data))


def _attach_references(sources: list[CubeSource]) -> list[CubeSource]:
    """DARKREF_scene goes with that scene, and a plain darkReference with its whole folder."""
    references: dict[tuple[str, str, str], CubeSource] = {}
    scenes = []
    for source in sources:
        if match := _REFERENCE.fullmatch(source.name):
            scene = (match["scene"] or "").lower()
            references[source.folder, match["kind"].lower(), scene] = source
        else:
            scenes.append(source)
    result, used = [], set()
    for source in scenes:
        name, folder = source.name.lower(), source.folder
        # A cube that is already reflectance must not be corrected a second time.
        names = (name,) if "refl" in name or name == "data" else (name, "")
        dark, white, unused = (
            next((references[key] for n in names if (key := (folder, kind, n)) in references), None)
            for kind in ("dark", "white", "whitedark")
        )
        found = [reference for reference in (dark, white, unused) if reference]
        used.update(found)
        files = [path for reference in found for path in reference.files]
        result.append(_with_files(replace(source, dark=dark, white=white), files))
    return result + [source for source in references.values() if source not in used]


def _previews(root: Path, source: CubeSource, listing: _Listing) -> list[str]:
    """The colour pictures that cameras save with a cube."""
    folder, name = source.folder, source.name
    stem = posixpath.join(folder, name)
    endings = ["_rgb", "_preview", "_quicklook"] + (["_d"] if name.startswith("DJI") else [])
    stems = [stem.removesuffix("_ms") + ending for ending in endings]
    if posixpath.basename(folder).lower() == "capture":  # Specim
        scan = posixpath.dirname(folder)
        kinds = ("RGBSCENE", "RGBVIEWFINDER", "RGBBACKGROUND")
        stems += [posixpath.join(scan, name)]
        stems += [posixpath.join(scan, "results", f"{kind}_{name}") for kind in kinds]
    # An image with the cube's very name may be its mask instead.
    namesakes = [path for path in listing.find([stem], IMAGE_SUFFIXES) if path not in source.files]
    return listing.find(stems, IMAGE_SUFFIXES) + [p for p in namesakes if _is_picture(root / p)]


def _is_picture(path: Path) -> bool:
    try:
        return read_image(path).pixels.shape[2] == 3 and not looks_like_mask(path)
    except UserError:
        return False
