"""Names that people typed or that came from files. Nothing here imports Django."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count

_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]')
MOST_BYTES = 190


def fold(name: str) -> str:
    """Equal for names that differ only in letter case or in how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def unpadded(name: str) -> str:
    """Equal for 007, 7 and 7.0, which spreadsheets turn into each other. Other names stay."""
    digits = re.fullmatch(r"0*(\d+)([.,]0+)?", name)
    return digits[1] if digits else name


def file_safe(name: str) -> str:
    """A name that every file system takes as one file's."""
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", name)).strip(". ")
    return name.encode()[:MOST_BYTES].decode(errors="ignore") or "_"


def unique_names(places: Sequence[tuple[str, str]], taken: Collection[str] = ()) -> list[str]:
    """A name for each (folder, stem): the stem, with as much of the folder as a collision needs.

    The names differ from each other and from the folded names in `taken`, whatever the case.
    """
    options = [_prefixed(folder, stem) for folder, stem in places]
    wanted = Counter(key for names in options for key in set(map(fold, names)))
    chosen: list[str] = []
    used: set[str] = set()
    for names in options:
        alone = (name for name in names if wanted[fold(name)] == 1)
        numbered = (f"{names[0]}-{number}" for number in count(2))
        free = (
            name
            for name in chain(alone, names[:1], numbered)
            if fold(name) not in used and fold(name) not in taken
        )
        chosen.append(next(free))
        used.add(fold(chosen[-1]))
    return chosen


def _prefixed(folder: str, stem: str) -> list[str]:
    parts = [*filter(None, folder.split("/")), stem][-4:]
    return [file_safe("_".join(parts[-length:])) for length in range(1, len(parts) + 1)]
