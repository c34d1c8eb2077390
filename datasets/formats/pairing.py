"""Grouping a folder's images and cubes into captures: the files that make one sample."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from datasets.formats.cubes import CubeSource
from datasets.formats.listing import Problem
from datasets.formats.masks import looks_like_mask
from datasets.formats.roles import Placed, Roles
from datasets.names import fold

_CUBE_ENDING = re.compile(r"(?<=.)[-_](ms|cube|hsi|hyperspectral|corrected)$", re.IGNORECASE)
_IMAGE_PREFIX = re.compile(r"^(img|image)[-_ ]*(?=\d)")


@dataclass
class Capture:
    """Paths are relative to the import's root. It may hold only a mask or a NIR view."""

    stem: str
    folder: str
    files: dict[str, str] = field(default_factory=dict)
    """By role: rgb, nir, mask."""
    cube: CubeSource | None = None
    array_mask: CubeSource | None = None
    """How to read the mask, if it is no image file."""

    @property
    def has_picture(self) -> bool:
        return self.cube is not None or "rgb" in self.files

    @property
    def short_stem(self) -> str:
        """What a mask of it is likely to be called."""
        return _CUBE_ENDING.sub("", self.stem) if self.cube else self.stem

    @property
    def paths(self) -> list[str]:
        """All of them, the main one first."""
        own = [self.files[role] for role in ("rgb", "nir", "mask") if role in self.files]
        beside = self.array_mask.files if self.array_mask else ()
        return list(dict.fromkeys([*(self.cube.files if self.cube else ()), *own, *beside]))


_Member = tuple[Placed, str | CubeSource]
_Groups = dict[tuple[str, str], list[_Member]]


def place_file(roles: Roles, path: str) -> Placed:
    folder, name = posixpath.split(path)
    return roles.place(folder, posixpath.splitext(name)[0])


def pair(
    root: Path, images: list[str], arrays: list[CubeSource], roles: Roles
) -> tuple[list[Capture], list[Problem]]:
    """Files with one stem in one folder, role words aside and in any letter case, go together.

    `arrays` are cubes, and masks in a cube's format.
    """
    members: list[_Member] = [(place_file(roles, path), path) for path in images]
    for array in arrays:
        placed = roles.place(array.folder, array.name)
        if placed.role != "mask":  # A cube keeps its whole name.
            placed = roles.place(array.folder, "0")._replace(role="rgb", stem=array.name)
        members.append((placed, array))
    groups: _Groups = defaultdict(list)
    for placed, file in members:
        if placed.role != "ignore":
            groups[fold(placed.folder), fold(placed.stem)].append((placed, file))
    _adopt_strays(groups)
    problems: list[Problem] = []
    parts = (part for key in sorted(groups) for part in _by_case(_as_named(groups[key])))
    return [_capture(root, part, problems) for part in parts], problems


def _is_picture(member: _Member) -> bool:
    return member[0].role == "rgb"


def _adopt_strays(groups: _Groups) -> None:
    """Give a mask or NIR view with no picture of its very name the only picture that it can mean.

    mask_01 means img_01, toy_mask means the cube toy_ms, and x/mask means the cube in x/. GT/01
    also means 01 in any folder beside GT/.
    """
    homes: dict[str, list[tuple[str, tuple[str, str]]]] = defaultdict(list)
    for key, members in groups.items():
        folder, stem = key
        for _, file in filter(_is_picture, members):
            names = {(folder, stem), (folder, _IMAGE_PREFIX.sub("", stem))}
            if isinstance(file, CubeSource):
                names |= {(folder, _CUBE_ENDING.sub("", stem)), posixpath.split(folder)}
            for place, name in names:
                homes[name].append((place, key))
    for (folder, stem), members in list(groups.items()):
        if any(map(_is_picture, members)):
            continue
        found = {key for place, key in homes[stem] if place == folder}
        if not found and all(placed.role == placed.folder_role for placed, _ in members):
            found = {key for at, key in homes[stem] if not folder or at.startswith(f"{folder}/")}
        if len(found) == 1:
            groups[found.pop()] += groups.pop((folder, stem))


def _as_named(members: list[_Member]) -> list[_Member]:
    """images/face_mask.jpg beside masks/face_mask.png: the ending is just part of the name."""
    stems = {PurePosixPath(file).stem for _, file in members if isinstance(file, str)}
    said = {placed.folder_role for placed, _ in members}
    if any(map(_is_picture, members)) or len(stems) != 1 or not {"rgb", "mask"} <= said:
        return members
    stem = stems.pop()
    return [(one._replace(role=one.folder_role or one.role, stem=stem), f) for one, f in members]


def _by_case(members: list[_Member]) -> Iterator[list[_Member]]:
    """A.png beside a.png are two samples, each with the files that share its spelling."""
    spellings = {(member[0].folder, member[0].stem) for member in members if _is_picture(member)}
    if len(spellings) < 2 or any(isinstance(file, CubeSource) for _, file in members):
        yield members
        return
    for spelling in sorted({(placed.folder, placed.stem) for placed, _ in members}):
        yield [member for member in members if (member[0].folder, member[0].stem) == spelling]


def _capture(root: Path, members: list[_Member], problems: list[Problem]) -> Capture:
    members = sorted(members, key=_precedence)
    capture = Capture(members[0][0].stem, members[0][0].folder)
    has_mask = any(placed.role == "mask" for placed, _ in members)
    for placed, file in members:
        role = placed.role
        path = file if isinstance(file, str) else file.files[0]
        spare = role == "rgb" and capture.has_picture
        if spare and not has_mask and isinstance(file, str) and looks_like_mask(root / file):
            role = "mask"  # MSRA-B keeps 0001.png, the mask, beside 0001.jpg.
        if capture.cube and role != "mask":
            reason = f"It has the same name as the cube {capture.cube.files[0]}, which is used."
            problems.append(Problem(path, reason))
        elif role in capture.files:
            reason = f"{capture.files[role]} has the same name and role. Rename one."
            problems.append(Problem(path, reason))
        elif isinstance(file, str):
            capture.files[role] = file
        elif role == "mask":
            capture.files[role], capture.array_mask = (file.data or file.files)[0], file
        else:
            capture.cube = file
    return capture


def _precedence(member: _Member) -> tuple[object, ...]:
    """Cubes first. Of rivals for a role: a registered view, the RGB view's mask, a photograph."""
    placed, file = member
    if isinstance(file, CubeSource):
        return (0 if placed.role == "rgb" else 2, file.files)
    name = file.lower()
    registered = any(word in name for word in ("_reg", "-reg", "aligned"))
    return (1, placed.role != "rgb", not registered, "_nir" in name, ".jp" not in name[-5:], file)
