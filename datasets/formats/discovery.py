"""What a folder or a file holds: captures, tables, and files that are neither."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from datasets.formats.archives import is_archive
from datasets.formats.cubes import CubeSource, as_band_files, find_cubes
from datasets.formats.cubes.finding import ARRAY_FORMATS, single_file
from datasets.formats.images import IMAGE_SUFFIXES
from datasets.formats.listing import Problem, is_litter, list_files, suffix_of
from datasets.formats.pairing import Capture, pair, place_file
from datasets.formats.roles import Roles
from datasets.formats.tag_tables import TABLE_SUFFIXES
from datasets.names import fold
from msod_site.errors import UserError

BAND_FILES = {
    "auto": "Recognise band files",
    "images": "They are separate images",
    "folders": "Each folder of images is one cube",
}
MOST_FOLDER_NAMES = 24
_EXPORT_FILES = ("DATASHEET.md", "SHA256SUMS", "croissant.json", "manifest.json")
_EXPORT_EXTRAS = "((train|val|test)/)?(fixations|density|soft|objects|raters)/"


@dataclass
class Discovery:
    root: Path
    captures: list[Capture]
    tables: list[str]
    problems: list[Problem]
    folder_roles: dict[str, str]
    """The commonest names of folders with images, and the role that each was taken to give."""


def discover(
    path: Path,
    *,
    words: Mapping[str, str] | None = None,
    band_files: str = "auto",
    confined: bool = False,
) -> Discovery:
    """Search a folder. Given one file, take just that, or the cube that it is part of."""
    if not path.exists():
        raise UserError(f"{path}: There is no such file or folder.")
    if path.is_dir():
        root, (paths, problems) = path, list_files(path, confined=confined)
    else:
        root, paths, problems = path.parent, _with_companions(path, confined), []
    paths = _without_export_extras(paths)
    roles = Roles(root.resolve().name, paths, words or {})
    paths = [one for one in paths if roles.folder_role(posixpath.dirname(one)) != "ignore"]
    arrays = _arrays(root, paths, roles, band_files)
    consumed = {file for array in arrays for file in array.files}
    paths = [one for one in paths if one not in consumed]
    images = [one for one in paths if suffix_of(one) in IMAGE_SUFFIXES]
    tables = [one for one in paths if suffix_of(one) in TABLE_SUFFIXES]
    captures, rivals = pair(root, images, arrays, roles)
    others = sorted({*paths} - {*images, *tables})
    problems += rivals + [Problem(other, _why_unusable(other)) for other in others]
    folders = Counter(posixpath.dirname(image) for image in images)
    folder_roles = {
        posixpath.basename(folder): roles.folder_role(folder)
        for folder, _ in folders.most_common(MOST_FOLDER_NAMES)
        if folder
    }
    return Discovery(root, captures, tables, problems, folder_roles)


def _without_export_extras(paths: list[str]) -> list[str]:
    """An export of ours has other pictures of each sample, which would pass for samples."""
    present, sheet = set(paths), _EXPORT_FILES[0]
    for root in [path.removesuffix(sheet) for path in paths if posixpath.basename(path) == sheet]:
        if present.issuperset(described := [root + name for name in _EXPORT_FILES]):
            extra = re.compile(re.escape(root) + _EXPORT_EXTRAS)
            paths = [path for path in paths if path not in described and not extra.match(path)]
    return paths


def _with_companions(file: Path, confined: bool) -> list[str]:
    if suffix_of(file.name) in TABLE_SUFFIXES:
        return [file.name]
    beside = [
        other.name
        for other in file.parent.iterdir()
        if other.is_file() and not is_litter(other.name) and not (confined and other.is_symlink())
    ]
    roles = Roles(file.parent.name, beside, {})
    arrays = _arrays(file.parent, beside, roles, "auto")
    own = next((array for array in arrays if file.name in array.files), None)
    if own is None:
        return [file.name]
    images = {name for name in beside if suffix_of(name) in IMAGE_SUFFIXES}
    images -= {name for array in arrays for name in array.files}
    captures, _ = pair(file.parent, sorted(images), arrays, roles)
    return next((capture.paths for capture in captures if capture.cube == own), list(own.files))


def _arrays(root: Path, paths: list[str], roles: Roles, band_files: str) -> list[CubeSource]:
    """Cubes, and masks in a cube's format."""
    placed = {path: place_file(roles, path) for path in paths}
    masks = {path for path in paths if placed[path].role == "mask"}
    # Numbered masks are no bands, but an ENVI mask needs its header and data kept together.
    apart = {path for path in masks if suffix_of(path) in IMAGE_SUFFIXES | ARRAY_FORMATS.keys()}
    rest = [path for path in paths if path not in apart]
    arrays = find_cubes(root, rest)
    if band_files == "auto":
        # Files that each have a mask or another view of their own are samples, not bands.
        seen = Counter((fold(one.folder), fold(one.stem)) for one in placed.values())
        lone = {path for path, one in placed.items() if seen[fold(one.folder), fold(one.stem)] < 2}
        arrays = [a for a in arrays if a.format != "bands" or not lone.isdisjoint(a.data)]
    else:
        arrays = [one for one in arrays if one.format != "bands"]
    if band_files == "folders":
        consumed = {file for array in arrays for file in array.files}
        folders = defaultdict(list)
        for path in rest:
            if suffix_of(path) in IMAGE_SUFFIXES and path not in consumed:
                folders[posixpath.dirname(path)].append(path)
        arrays += [as_band_files(root, bands) for bands in folders.values() if len(bands) > 1]
    saved = [(path, ARRAY_FORMATS.get(suffix_of(path))) for path in sorted(apart)]
    return arrays + [single_file(path, format) for path, format in saved if format]


def _why_unusable(path: str) -> str:
    if is_archive(path):
        return "It is an archive inside the import. Import it by itself."
    if suffix_of(path) in ARRAY_FORMATS:
        return "It holds no cube: no array in it has rows, columns and bands."
    if suffix_of(path) in (".raw", ".img", ".dat", ".bil", ".bsq", ".bip"):
        return "It has no ENVI header (.hdr) of the same name beside it."
    return "It is not an image, a cube or a table of tags."
