"""Unpacking zip and tar files. Every member is checked before the first is written."""

import re
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from datasets.formats import limits
from datasets.formats.listing import is_litter, safe_relative
from datasets.formats.refusals import naming, refusing_damage
from msod_site.errors import UserError
from msod_site.reporting import Reporter

_SUFFIX = re.compile(r"\.(zip|tar|tgz|tar\.gz|tar\.bz2|tar\.xz)$", re.IGNORECASE)
_MAX_EXPANSION = 200
_MAX_PATH = 1000
_MAX_HEADER_BYTES = 2**20


class _Member(NamedTuple):
    path: str
    size: int
    open: Callable[[], IO[bytes] | None]


class _TarHeader(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """The hook for subclasses. `tarfile` would read a long name or a PAX header whole."""
        if self.size < 0 or (not self.isfile() and self.size > _MAX_HEADER_BYTES):
            raise UserError("The archive is damaged: one of its headers has an impossible size.")
        return super()._proc_member(archive)  # type: ignore[misc]


def is_archive(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def archive_stem(name: str) -> str:
    return _SUFFIX.sub("", name)


def check_expansion(unpacked: int, packed: int, harmless: int = 32 * 2**20) -> None:
    """Refuse a compressed file that swells as real data doesn't. The default is for memory."""
    if unpacked > max(harmless, _MAX_EXPANSION * packed):
        raise UserError(
            f"It unpacks to over {_MAX_EXPANSION} times its size. If it is sound, unpack it."
        )


def unpack(archive: Path, folder: Path, reporter: Reporter) -> None:
    """Write the archive's files under a folder that does not exist yet, or none of them."""
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        with naming(archive.name), _members(archive) as listed:
            members = _checked(listed, archive.stat().st_size, shutil.disk_usage(draft).free)
            for done, member in enumerate(members):
                reporter.progress(done, len(members), f"Unpacking {archive.name}")
                _extract(member, draft / member.path)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _checked(listed: Iterator[_Member], packed: int, free: int) -> list[_Member]:
    members: dict[str, _Member] = {}
    total = 0
    with refusing_damage("archive"):
        for count, member in enumerate(listed, 1):
            limits.check_file_count(count)
            path = safe_relative(member.path)
            if len(path) > _MAX_PATH:
                raise UserError(f"The path {path[:80]}… has over {_MAX_PATH} characters.")
            with naming(path):
                limits.check_file_bytes(member.size)
            total += member.size
            limits.check_unpacked_bytes(total)
            check_expansion(total, packed, harmless=limits.GIB)
            if path and not is_litter(path):
                members[path] = member._replace(path=path)
    innermost = {path.rpartition("/")[0] for path in members}
    folders = innermost | {
        str(above) for path in innermost for above in PurePosixPath(path).parents
    }
    if both := folders & members.keys():
        raise UserError(f"It has both a file and a folder named {min(both)}.")
    if total > free:
        raise UserError(f"It unpacks to {total / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free.")
    return list(members.values())


def _extract(member: _Member, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with naming(member.path), path.open("wb") as out, refusing_damage("archive"):
        if source := member.open():
            with source:
                shutil.copyfileobj(source, out, 2**20)


@contextmanager
def _members(archive: Path) -> Iterator[Iterator[_Member]]:
    """Ordinary files only: links and devices are passed over."""
    with refusing_damage("archive"):
        zipped = archive.suffix.lower() == ".zip"
        opened = _open_zip(archive) if zipped else tarfile.open(archive, tarinfo=_TarHeader)  # noqa: SIM115
    with opened:
        if isinstance(opened, tarfile.TarFile):
            yield (
                _Member(info.name, info.size, partial(opened.extractfile, info))
                for info in opened
                if info.isfile()
            )
            return
        if any(info.flag_bits & 1 for info in opened.infolist()):
            raise UserError("It has a password. Unpack it yourself and import the folder.")
        yield (
            _Member(info.filename, info.file_size, partial(opened.open, info))
            for info in opened.infolist()
            if not info.filename.endswith(("/", "\\"))
            and not stat.S_ISLNK(info.external_attr >> 16)
        )


def _open_zip(archive: Path) -> zipfile.ZipFile:
    try:  # macOS and Linux write UTF-8 names without the flag that says so.
        return zipfile.ZipFile(archive, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(archive, metadata_encoding=_code_page(archive))


def _code_page(archive: Path) -> str:
    """Windows writes names in its own: Western or Chinese, as for text."""
    import chardet

    with zipfile.ZipFile(archive, metadata_encoding="latin-1") as opened:
        names = [info.orig_filename for info in opened.infolist() if not info.flag_bits & 0x800]
    words = {word for name in names for word in re.split(r"[/.0-9]", name) if not word.isascii()}
    data, pages = " ".join(sorted(words)).encode("latin-1"), ["cp850", "gb18030"]
    return str(chardet.detect(data, include_encodings=pages, no_match_encoding="cp850")["encoding"])
