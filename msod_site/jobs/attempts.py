"""A folder for each attempt that runs on this machine, locked while its process lives.

It is the attempt's scratch space. One that is not locked tells of a death at once, where a missing
heartbeat takes a minute to.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings


@contextmanager
def folder(job_id: int, attempt: int) -> Iterator[Path]:
    _root().mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=_root()))
    with _locked(draft):
        path = draft.rename(draft.with_name(f"attempt-{job_id}-{attempt}-{draft.name}"))
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)


def abandoned() -> list[tuple[int, int]]:
    """Clear the folders of attempts that were killed, and return each one's job and number."""
    found = []
    for path in _root().glob("attempt-*"):
        with suppress(BlockingIOError, FileNotFoundError), _locked(path):
            shutil.rmtree(path, ignore_errors=True)
            _, job_id, attempt, _ = path.name.split("-", 3)
            found.append((int(job_id), int(attempt)))
    return found


def _root() -> Path:
    return settings.HOME / "scratch"


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    handle = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(handle)
