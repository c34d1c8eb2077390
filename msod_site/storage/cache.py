"""Previews, features and embeddings: kept while there is room, and made again when missing."""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from msod_site.storage.disk import files_under, replacing

IN_USE_SECONDS = 60
"""A file that was asked for this recently may be about to be opened."""
_grown = 0


def folder() -> Path:
    """Any file under here counts towards the cap and may vanish at any time."""
    return settings.HOME / "cache"


def get(key: str) -> bytes | None:
    path = _path(key)
    try:
        os.utime(path)
        return path.read_bytes()
    except FileNotFoundError:
        return None


def put(key: str, data: bytes) -> None:
    # A full disk, or the folder deleted under us, costs only the time to make it again.
    with suppress(OSError), replacing(_path(key)) as draft:
        draft.write_bytes(data)


def fetch(key: str, make: Callable[[], bytes]) -> bytes:
    """The bytes for a key, which must name everything that they depend on."""
    data = get(key)
    if data is None:
        data = make()
        put(key, data)
    return data


def grew(size: int) -> None:
    """Count a large addition, so that the cap holds between a worker's rounds, or with none."""
    global _grown
    _grown += size
    if _grown > settings.CACHE_BYTES / 20:
        _grown = 0
        trim()


def trim() -> None:
    """Delete the least recently used files until the cache fits its cap."""
    files = [
        (max(status.st_atime, status.st_mtime), status.st_size, path)
        for path, status in files_under(str(folder()))
    ]
    excess = sum(size for _, size, _ in files) - settings.CACHE_BYTES
    for used, size, path in sorted(files):
        if excess <= 0 or used > time.time() - IN_USE_SECONDS:
            return
        Path(path).unlink(missing_ok=True)
        excess -= size


def _path(key: str) -> Path:
    name = hashlib.sha256(key.encode()).hexdigest()
    return folder() / name[:2] / name
