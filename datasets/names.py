"""Names that people typed or that came from files. Nothing here imports Django."""

import re
import unicodedata

_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]')
MOST_BYTES = 190


def fold(name: str) -> str:
    """Equal for names that differ only in letter case or in how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def file_safe(name: str) -> str:
    """A name that every file system takes as one file's."""
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", name)).strip(". ")
    return name.encode()[:MOST_BYTES].decode(errors="ignore") or "_"
