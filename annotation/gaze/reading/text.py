"""A text file of any size, gzipped or not, a block of whole lines at a time."""

import gzip
import io
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, cast

from annotation.gaze.reading.recording import NoExportError
from datasets.formats.archives import check_expansion
from datasets.formats.refusals import refusing_damage
from datasets.formats.text import encoding_of
from msod_site.errors import UserError

BLOCK = 8 * 2**20
MAX_LINE = 2**20
_OPENING = 2**18


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with refusing_damage("file"), self._bytes() as file:
            start = file.read(_OPENING)
        if len(start) == _OPENING:  # End between characters, which in UTF-16 is at an even byte.
            end = max(start.rfind(b"\n"), start.rfind(b"\r"), 0)
            start = start[: end - end % 2 if b"\0" in start else end]
        encoding = encoding_of(start)
        if not encoding or not start:
            raise NoExportError("It is empty, or not a table or text. Export it from the tracker.")
        self._encoding = encoding

    def _bytes(self) -> IO[bytes]:
        with self.path.open("rb") as file:
            zipped = file.read(2) == b"\x1f\x8b"
        return cast(IO[bytes], gzip.open(self.path)) if zipped else self.path.open("rb")

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._bytes(), self._encoding, errors="replace")

    @cached_property
    def opening(self) -> list[str]:
        """The first lines."""
        with refusing_damage("file"), self._open() as file:
            text = file.read(_OPENING).lstrip("\ufeff")
        return text.split("\n")[: -1 if len(text) >= _OPENING - 1 else None]

    def blocks(self, skip_lines: int = 0) -> Iterator[str]:
        total = 0
        with refusing_damage("file"), self._open() as file:
            for _ in range(skip_lines):
                file.readline(MAX_LINE)
            while block := file.read(BLOCK):
                rest = file.readline(MAX_LINE)
                if len(rest) == MAX_LINE:
                    raise UserError("It has a line of over a million characters.")
                total += len(block)
                check_expansion(total, packed=os.lseek(file.fileno(), 0, os.SEEK_CUR))
                yield block + rest
