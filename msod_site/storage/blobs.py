"""The content-addressed store. Put a file here before writing the row that names it.

A file that is there already is written again. That mends a damaged one, and its new date keeps
clean-up away until its row exists.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile

from msod_site.storage import files
from msod_site.storage.disk import Disposable
from msod_site.storage.hashes import hash_file

SCRATCH_VARIABLE = "_MSOD_JOB_SCRATCH"
"""A worker gives each attempt its own scratch folder, and clears it even if that was killed."""


def name_of(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"


def put_bytes(data: bytes, *, naming: Callable[[str], str] = name_of) -> str:
    """Store bytes and return their SHA-256."""
    sha256 = hashlib.sha256(data).hexdigest()
    files.store().save(naming(sha256), ContentFile(data))
    return sha256


def put_file(path: Path, *, move: bool = False, naming: Callable[[str], str] = name_of) -> str:
    """Store a copy of a file and return its SHA-256. With `move`, the file may be gone after."""
    if not move and path.stat().st_size <= files.SMALL_BYTES:
        return put_bytes(path.read_bytes(), naming=naming)
    if not move:
        # The copy is what gets hashed, since the original might change meanwhile.
        with tempfile.NamedTemporaryFile(dir=scratch(), delete=False) as draft:
            own = Path(draft.name)
        try:
            return put_file(shutil.copyfile(path, own), move=True, naming=naming)
        finally:
            own.unlink(missing_ok=True)
    sha256 = hash_file(path)
    with path.open("rb") as file:
        files.store().save(naming(sha256), Disposable(file))
    files.stored_from(naming(sha256), path)
    return sha256


def local_path(sha256: str) -> Path:
    """Where to read a stored file. It has no extension and must not be changed.

    Like `read_bytes`, it refuses a file that is missing or corrupt.
    """
    return files.local_path(name_of(sha256))


def read_bytes(sha256: str) -> bytes:
    return files.read_bytes(name_of(sha256))


def is_sound(sha256: str) -> bool:
    try:
        return bool(local_path(sha256))
    except files.Damaged:
        return False


def delete(sha256: str) -> None:
    """For a purge. Anything else is left to `msod verify --clean`, which knows what is in use."""
    files.delete(name_of(sha256))


def scratch() -> Path:
    """Where to build a large file before storing it. The system's own folder may be in memory."""
    folder = Path(os.environ.get(SCRATCH_VARIABLE) or settings.HOME / "scratch")
    folder.mkdir(exist_ok=True)
    return folder
