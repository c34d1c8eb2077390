"""The files in a folder, without what operating systems leave lying about."""

import os
import posixpath
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from datasets.formats import limits
from msod_site.errors import UserError

_LITTER = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "@eadir"}


class Problem(NamedTuple):
    path: str
    reason: str


def is_litter(path: str) -> bool:
    return any(
        part.startswith((".", "~$")) or part.lower() in _LITTER or ":Zone.Identifier" in part
        for part in path.split("/")
    )


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def safe_relative(path: str) -> str:
    """A path from an archive or a browser, refused if it could lead out of its folder."""
    parts = PurePosixPath(path.replace("\\", "/")).parts
    if parts and (parts[0].startswith("/") or parts[0][1:] == ":" or ".." in parts):
        raise UserError(f'The path "{path}" leads outside its folder.')
    if "\0" in path or any(len(part.encode(errors="replace")) > 255 for part in parts):
        raise UserError(f'"{path[:80]}" can\'t be the name of a file.')
    return "/".join(parts)


def list_files(root: Path, *, confined: bool = False) -> tuple[list[str], list[Problem]]:
    """Sorted POSIX paths below the root. If `confined`, links that lead out are not followed."""
    paths: list[str] = []
    problems: list[Problem] = []
    inside = root.resolve()

    def visit(folder: Path, prefix: str, above: frozenset[Path]) -> None:
        for entry in os.scandir(folder):
            if is_litter(entry.name):
                continue
            path = prefix + entry.name
            readable = path.encode(errors="replace").decode()
            try:
                real = Path(os.path.realpath(entry)) if entry.is_symlink() else folder / entry.name
                if readable != path:
                    problems.append(Problem(readable, "Its name is not UTF-8. Rename it."))
                elif confined and not real.is_relative_to(inside):
                    problems.append(Problem(path, "It is a link that leads outside the folder."))
                elif entry.is_file():
                    paths.append(path)
                    limits.check_file_count(len(paths))
                elif not entry.is_dir():
                    problems.append(Problem(path, "It is a broken link, or not an ordinary file."))
                elif real not in above:
                    visit(real, f"{path}/", above | {real})
            except OSError as error:
                problems.append(Problem(path, f"It can't be read: {error.strerror}."))

    visit(inside, "", frozenset([inside]))
    return sorted(paths), problems
