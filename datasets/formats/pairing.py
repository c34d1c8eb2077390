"""Grouping a folder's images and cubes into captures: the files that make one sample."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from datasets.formats.cubes import CubeSource
from datasets.formats.images import read_image
from datasets.formats.listing import Problem
from datasets.formats.roles import Placed, Roles
from datasets.names import fold
from msod_site.errors import UserError


@dataclass
class Capture:
    """Paths are relative to the import's root. It may hold only a mask or a NIR view."""

    stem: str
    folder: str
    files: dict[str, str] = field(default_factory=dict)
    """By role: rgb, nir, mask."""
    cube: CubeSource | None = None

    @property
    def has_picture(self) -> bool:
        return self.cube is not None or "rgb" in self.files

    @property
    def view_paths(self) -> list[str]:
        """The files that hold its pixels."""
        if self.cube:
            return list(self.cube.data)
        return [self.files[role] for role in ("rgb", "nir") if role in self.files]

    @property
    def paths(self) -> list[str]:
        """All of them, the main one first."""
        own = [self.files[role] for role in ("rgb", "nir", "mask") if role in self.files]
        return [*(self.cube.files if self.cube else ()), *own]


_Member = tuple[Placed, str | CubeSource]


def pair(
    root: Path, images: list[str], cubes: list[CubeSource], roles: Roles
) -> tuple[list[Capture], list[Problem]]:
    """Files with one stem in one folder, role words aside and in any letter case, go together."""
    members: list[_Member] = []
    for path in images:
        folder, name = posixpath.split(path)
        members.append((roles.place(folder, posixpath.splitext(name)[0]), path))
    stems = {fold(placed.stem) for placed, _ in members}
    members += [(_place_cube(cube, roles, stems), cube) for cube in cubes]
    groups: dict[tuple[str, str], list[_Member]] = defaultdict(list)
    for placed, file in members:
        if placed.role != "ignore":
            groups[fold(placed.folder), fold(placed.stem)].append((placed, file))
    _adopt_strays(groups)
    problems: list[Problem] = []
    captures = [
        _capture(root, part, problems) for key in sorted(groups) for part in _by_case(groups[key])
    ]
    return captures, problems


def _place_cube(cube: CubeSource, roles: Roles, image_stems: set[str]) -> Placed:
    """A cube keeps its whole name, unless a shorter one is its mask's: x_cube.mat, x_mask.png."""
    whole = Placed("rgb", cube.name, roles.place(cube.folder, "0").folder, False)
    options = [whole, roles.place(cube.folder, cube.name.removesuffix("_ms"))._replace(role="rgb")]
    return next((placed for placed in options if fold(placed.stem) in image_stems), whole)


def _is_picture(member: _Member) -> bool:
    return member[0].role == "rgb"


def _adopt_strays(groups: dict[tuple[str, str], list[_Member]]) -> None:
    """GT/0001 goes with a picture 0001 in any folder beside GT/, if there is just one."""
    homes = defaultdict(list)
    for (folder, stem), members in groups.items():
        if any(map(_is_picture, members)):
            homes[stem].append(folder)
    for (folder, stem), members in list(groups.items()):
        if folder in homes[stem] or not all(placed.by_folder for placed, _ in members):
            continue
        below = [home for home in homes[stem] if not folder or home.startswith(f"{folder}/")]
        if len(below) == 1:
            groups[below[0], stem] += groups.pop((folder, stem))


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
        if isinstance(file, CubeSource):
            if capture.cube:
                reason = f"The cube {capture.cube.files[0]} has the same name. Rename one."
                problems.append(Problem(file.files[0], reason))
            capture.cube = capture.cube or file
            continue
        spare = role == "rgb" and capture.has_picture
        if spare and not has_mask and _is_black_and_white(root / file):
            role = "mask"  # MSRA-B keeps 0001.png, the mask, beside 0001.jpg.
        if capture.cube and role != "mask":
            problems.append(Problem(file, f"The cube {capture.cube.files[0]} is used instead."))
        elif role in capture.files:
            reason = f"{capture.files[role]} has the same name and role. Rename one."
            problems.append(Problem(file, reason))
        else:
            capture.files[role] = file
    return capture


def _precedence(member: _Member) -> tuple[object, ...]:
    """Cubes first. Of rivals for a role: a registered view, the RGB view's mask, a photograph."""
    placed, file = member
    if isinstance(file, CubeSource):
        return (0, file.files)
    name = file.lower()
    registered = any(word in name for word in ("_reg", "-reg", "aligned"))
    return (1, placed.role != "rgb", not registered, "_nir" in name, ".jp" not in name[-5:], file)


def _is_black_and_white(path: Path) -> bool:
    try:
        pixels = read_image(path).pixels
    except UserError:
        return False
    top = float(pixels.max())
    return bool(np.mean((pixels <= top / 8) | (pixels >= top * 7 / 8)) > 0.95)
