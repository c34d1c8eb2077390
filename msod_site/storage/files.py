"""Files in the store, on a disk or in a bucket. A name ends with its content's SHA-256.

Every read checks that, so a damaged file gives an error and never a result.
"""

import hashlib
import os
import shutil
import time
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from django.core.files.storage import storages

from msod_site.errors import UserError
from msod_site.storage import cache
from msod_site.storage.disk import AtomicStorage, replacing
from msod_site.storage.hashes import hash_file

if TYPE_CHECKING:
    from msod_site.storage.s3 import BucketStorage

SMALL_BYTES = 4 * 2**20
"""A larger file is streamed, and hashed again only when its size or date changes."""


class Damaged(UserError):
    def __init__(self, name: str, how: str) -> None:
        super().__init__(
            f"The stored file {name} is {how}. `msod verify` lists the damage, and "
            "`msod verify --repair BACKUP` mends it."
        )


def store() -> AtomicStorage | BucketStorage:
    return cast("AtomicStorage | BucketStorage", storages["default"])


def hash_in(name: str) -> str:
    return name[-64:]


def read_bytes(name: str) -> bytes:
    try:
        with store().reading(name) as file:
            data = file.read()
    except FileNotFoundError:
        raise Damaged(name, "missing") from None
    if hashlib.sha256(data).hexdigest() != hash_in(name):
        raise Damaged(name, "corrupt")
    return data


def local_path(name: str) -> Path:
    """The file itself, or a bucket's file as a copy in the capped cache."""
    try:
        path = _place(name)
        if not isinstance(store(), AtomicStorage):
            return path if _is_good_copy(path) else _download(name, path)
        if not _is_sound(path):
            raise Damaged(name, "corrupt")
    except FileNotFoundError:
        raise Damaged(name, "missing") from None
    return path


def copy(source: IO[bytes], target: IO[bytes] | None) -> str:
    """Pass a stream on, if there is a target, and return its SHA-256."""
    digest = hashlib.sha256()
    while piece := source.read(2**20):
        digest.update(piece)
        if target:
            target.write(piece)
    return digest.hexdigest()


def stored_from(name: str, hashed: Path) -> None:
    """After a save: spare the first reader another download and another hashing."""
    path = _place(name)
    if not isinstance(store(), AtomicStorage):
        with replacing(path) as draft:
            shutil.move(hashed, draft)
        cache.grew(path.stat().st_size)
    _trust(path)


def distrust(name: str) -> None:
    """Have the next reader hash it again."""
    if (path := _place(name)).exists():
        cache.put(_stamp(path), b"")


def delete(name: str) -> None:
    store().delete(name)
    _place(name).unlink(missing_ok=True)


def _place(name: str) -> Path:
    if isinstance(storage := store(), AtomicStorage):
        return Path(storage.path(name))
    return cache.folder() / "copies" / name


def _is_good_copy(path: Path) -> bool:
    try:
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))  # Recently used, so kept.
        return _is_sound(path)
    except FileNotFoundError:
        return False


def _download(name: str, path: Path) -> Path:
    with store().reading(name) as source, replacing(path) as draft, draft.open("wb") as target:
        if copy(source, target) != hash_in(name):
            raise Damaged(name, "corrupt")
    _trust(path)
    cache.grew(path.stat().st_size)
    return path


def _is_sound(path: Path) -> bool:
    if path.stat().st_size > SMALL_BYTES and cache.get(_stamp(path)):
        return True
    if hash_file(path) != hash_in(path.name):
        return False
    _trust(path)
    return True


def _trust(path: Path) -> None:
    if path.stat().st_size > SMALL_BYTES:
        cache.put(_stamp(path), b"sound")


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"checked {path.name} {status.st_ino} {status.st_size} {status.st_mtime_ns}"
