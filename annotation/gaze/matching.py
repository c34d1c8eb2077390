"""Finding the sample that a tracker's name for a stimulus stands for."""

import re
from collections.abc import Container
from urllib.parse import unquote

from datasets.names import fold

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
