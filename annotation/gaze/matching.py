"""What a tracker's names for stimuli and observers stand for."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from urllib.parse import unquote

from datasets.names import fold, unpadded

_EXTENSION = re.compile(r"\.(png|jpe?g|bmp|tiff?|gif|webp)$")
_ROLE = re.compile(r"[ _.-](rgb|vis|colou?r)$")


def match(stimulus: str, keys: Container[str]) -> str | None:
    """The folded sample name that a file name, path or URL means, if there is one.

    Samples whose files had the same name carry their folders, so those are tried first.
    """
    name = stimulus.strip()
    if "://" in name:
        name = unquote(re.split(r"[?#]", name)[0])
    parts = re.split(r"[/\\]", fold(name))[-4:]
    for start in range(len(parts)):
        whole = "_".join(parts[start:])
        stem = _EXTENSION.sub("", whole)
        for key in (stem, whole, _ROLE.sub("", stem)):
            if key in keys:
                return key
    return None


def by_number(keys: Iterable[str]) -> dict[str, str]:
    """The sample names that are numbers, by their `spelling`, unless two share one."""
    numbers = [key for key in keys if key.isdecimal()]
    counts = Counter(map(unpadded, numbers))
    return {number: key for key in numbers if counts[number := unpadded(key)] == 1}


def spelling(name: str) -> str:
    """Equal for P01 and p01, as for 007 and the 7 that a spreadsheet makes of it."""
    return unpadded(fold(name))
