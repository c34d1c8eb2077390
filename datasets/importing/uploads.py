"""Receiving files from a browser in pieces, so that an interrupted upload can continue."""

import json
import shutil
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from django.conf import settings
from django.http import HttpRequest

from datasets.formats import limits
from datasets.formats.listing import is_litter, safe_relative
from datasets.formats.refusals import naming
from datasets.importing.plan import UPLOADED
from datasets.models import Dataset, Import
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.storage.disk import replacing

_LISTED = "listed"
"""The folder in the staging area with the manifest's sizes, in parts that are quick to read."""
_PARTS = 256


class Upload(Protocol):
    """A row that files are uploaded to: an import of images, or of a tracker's export."""

    stage: Any
    manifest: Any

    @property
    def staging(self) -> Path: ...

    def save(self) -> None: ...


def begin(dataset: Dataset, user: User, listed: Any) -> tuple[Import, dict[str, int]]:
    """Take a list of [path, size, modified], and say how many bytes of each wanted file are here.

    Choosing the same folder again continues the person's unfinished upload of it.
    """
    manifest = manifest_of(listed)
    tops = sorted({path.partition("/")[0] for path in manifest})
    label = tops[0][:150] + (f" and {len(tops) - 1:,} more" if len(tops) > 1 else "")
    fields = {"label": label, "created_by": user, "stage": Import.Stage.UPLOADING}
    batch = dataset.imports.filter(**fields).last() or Import(dataset=dataset, **fields)
    return batch, expect(batch, manifest)


def expect(batch: Upload, manifest: dict[str, list[int]]) -> dict[str, int]:
    """Save the batch as waiting for these files, and say how many bytes of each are here."""
    for path, described in batch.manifest.items():
        if manifest.get(path) != described:
            _file(batch, path).unlink(missing_ok=True)
    have = {path: _received(batch, path) if path in batch.manifest else -1 for path in manifest}
    needed = sum(size - max(have[path], 0) for path, (size, _) in manifest.items())
    # Once staged and once stored.
    if 2 * needed > (free := shutil.disk_usage(settings.HOME).free):
        raise UserError(
            f"Importing this takes {2 * needed / 1e9:,.1f} GB on the server, "
            f"and {free / 1e9:,.1f} GB are free."
        )
    is_new, batch.manifest = not batch.manifest, manifest
    batch.save()
    if is_new:  # After a restore, an earlier batch of this number may have left files.
        shutil.rmtree(batch.staging, ignore_errors=True)
    _write_sizes(batch)
    return have


def _write_sizes(batch: Upload) -> None:
    parts: dict[Path, dict[str, int]] = defaultdict(dict)
    parts |= {part: {} for part in (batch.staging / _LISTED).glob("[0-9]*")}
    for path, (size, _) in batch.manifest.items():
        parts[_part_with(batch, path)][path] = size
    for part, sizes in parts.items():
        with replacing(part) as draft:
            draft.write_text(json.dumps(sizes))


def _listed_size(batch: Upload, path: str) -> int | None:
    part = _part_with(batch, path)
    return json.loads(part.read_text()).get(path) if part.exists() else None


def _part_with(batch: Upload, path: str) -> Path:
    return batch.staging / _LISTED / str(zlib.crc32(ascii(path).encode()) % _PARTS)


def manifest_of(listed: Any) -> dict[str, list[int]]:
    manifest = {}
    try:
        limits.check_file_count(len(listed))
        for path, size, modified in listed:
            if safe_relative(path) != path.encode().decode() or not path or int(size) < 0:
                raise UserError(f'"{path[:80]}" can\'t be the name of a file.')
            with naming(path):
                limits.check_file_bytes(int(size))
            if not is_litter(path):
                manifest[path] = [int(size), int(modified)]
    except TypeError, ValueError, AttributeError, OverflowError:
        raise UserError("The list of files is not a list of [path, size, modified].") from None
    if not manifest:
        raise UserError("There are no files to upload.")
    return manifest


def receive(batch: Upload, path: str, offset: int, size: int, read: Callable[[int], bytes]) -> None:
    """Read one piece of a listed file, and write it. Sending a piece twice does no harm.

    Defer the batch's manifest: reading a large one takes far longer than a piece does.
    """
    if batch.stage != Import.Stage.UPLOADING or (whole := _listed_size(batch, path)) is None:
        raise UserError(f"{path} is not part of an upload in progress.")
    end = offset + max(size, 0)
    if not 0 <= offset <= max(_received(batch, path), 0) or end > whole:
        raise UserError(f"A piece of {path} is out of place. Choose the files again to continue.")
    file = _file(batch, path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        with file.open("r+b") as out:
            out.seek(offset)
            while out.tell() < end and (data := read(min(end - out.tell(), 2**20))):
                out.write(data)
            if out.tell() < end:
                raise UserError(f"A piece of {path} was cut short.")
    except OSError as error:
        raise UserError(f"The server can't save {path}: {error.strerror}.") from error


def receive_pieces(batch: Upload, request: HttpRequest) -> bool:
    """The body is a line of JSON, [[path, offset, size], ...], then those bytes.

    False for [], which ends the upload. Multipart form data would take longer to parse than the
    files take to write.
    """
    try:
        listed = parsed(request.readline(2**20))
        pieces = [(str(path), int(offset), int(size)) for path, offset, size in listed]
    except TypeError, ValueError, OverflowError:
        raise UserError("Each piece needs one [path, offset, size].") from None
    for piece in pieces:
        receive(batch, *piece, request.read)
    return bool(pieces)


def parsed(text: bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise UserError("The request is not JSON.") from None


def check_complete(batch: Upload) -> None:
    missing = [path for path, (size, _) in batch.manifest.items() if _received(batch, path) != size]
    if missing:
        raise UserError(f"{len(missing):,} files have not arrived, such as {missing[0]}.")


def _file(batch: Upload, path: str) -> Path:
    return batch.staging / UPLOADED / path


def _received(batch: Upload, path: str) -> int:
    """-1 for a file that has not been begun, since an empty file is whole at 0."""
    file = _file(batch, path)
    return file.stat().st_size if file.is_file() else -1
