"""Files on the local disk that are whole or absent, never half written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

UNFINISHED = ".part-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=UNFINISHED, suffix=path.suffix, dir=path.parent)
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Disposable(File):
    """A file on the same disk that its owner no longer needs, so storing it need not copy it."""


class AtomicStorage(FileSystemStorage):
    """A name always stands for the same content, so two writers of one name can both win."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        with replacing(Path(self.path(name))) as draft:
            if isinstance(content, Disposable):
                shutil.move(str(content.name), draft)
            with draft.open("ab") as out:
                if not isinstance(content, Disposable):
                    out.writelines(content.chunks(2**20))
                    out.flush()
                os.fsync(out.fileno())
        return name
