"""The content-addressed store. Put a file here before writing the row that names it."""

import hashlib
import os
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from msod_site.storage.disk import Disposable
from msod_site.storage.hashes import hash_file

SCRATCH_VARIABLE = "_MSOD_JOB_SCRATCH"
"""A worker gives each attempt its own scratch folder, and clears it even if that was killed."""


def put_bytes(data: bytes) -> str:
    """Store bytes and return their SHA-256."""
    return _put(hashlib.sha256(data).hexdigest(), ContentFile(data))


def put_file(path: Path, *, move: bool = False) -> str:
    """Store a copy of a file and return its SHA-256. With `move`, the file may be gone after."""
    with path.open("rb") as file:
        return _put(hash_file(path), Disposable(file) if move else File(file))


def local_path(sha256: str) -> Path:
    """Where to read a stored file. It has no extension and must not be changed."""
    return Path(default_storage.path(_name(sha256)))


def read_bytes(sha256: str) -> bytes:
    with default_storage.open(_name(sha256)) as file:
        return file.read()


def scratch() -> Path:
    """Where to build a large file before storing it. The system's own folder may be in memory."""
    folder = Path(os.environ.get(SCRATCH_VARIABLE, settings.HOME / "scratch"))
    folder.mkdir(exist_ok=True)
    return folder


def _put(sha256: str, content: File) -> str:
    if not default_storage.exists(_name(sha256)):
        default_storage.save(_name(sha256), content)
    return sha256


def _name(sha256: str) -> str:
    return f"blobs/{sha256[:2]}/{sha256}"
