"""Files on the local disk that are whole or absent, never half written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from django.core.files import File
from django.core.files.storage import FileSystemStorage

UNFINISHED = ".part-"


class Stored(NamedTuple):
    name: str
    size: int
    modified: float


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds.

    With `durable`, it has reached the disk by then, and survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=UNFINISHED, suffix=path.suffix, dir=path.parent)
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        if durable:
            _sync(draft)
        draft.replace(path)
        if durable:
            _sync(path.parent)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def files_under(top: str) -> Iterator[tuple[str, os.stat_result]]:
    """Each one's path and status. Others may be adding and deleting files meanwhile."""
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(FileNotFoundError):
                yield (path := f"{folder}/{name}"), os.stat(path)  # noqa: PTH116


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


class Disposable(File):
    """A file on the same disk that its owner no longer needs, so storing it need not copy it."""


class AtomicStorage(FileSystemStorage):
    """A name always stands for the same content, so two writers of one name can both win."""

    def __str__(self) -> str:
        return str(self.location)

    def path(self, name: str) -> str:
        """Names are MSOD's own. Django's checks of them cost more than reading a mask does."""
        if ".." in name:
            raise FileNotFoundError(name)
        return f"{self.location}/{name}"

    def save(self, name: str | None, content: Any, max_length: int | None = None) -> str:
        assert name is not None
        with replacing(Path(self.path(name)), durable=True) as draft:
            if isinstance(content, Disposable):
                shutil.move(str(content.name), draft)
                os.utime(draft)
            else:
                with draft.open("wb") as out:
                    out.writelines(content.chunks(2**20))
        return name

    def reading(self, name: str) -> IO[bytes]:
        return open(self.path(name), "rb")  # noqa: PTH123

    def listing(self, prefix: str) -> Iterator[Stored]:
        """The files in a folder and below it, or the one file of that name."""
        top = Path(self.path(prefix))
        for path, status in [(str(top), top.stat())] if top.is_file() else files_under(str(top)):
            yield Stored(path.removeprefix(f"{self.location}/"), status.st_size, status.st_mtime)
