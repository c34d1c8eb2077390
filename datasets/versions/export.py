"""Exporting a version, into a folder or as a stored zip to download."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from datasets.activity import start_job
from datasets.formats.exports import writing
from datasets.formats.exports.contents import (
    FORMATS,
    MANIFEST,
    File,
    Options,
    Store,
    export_options,
)
from datasets.models import Version
from datasets.models.versions import Export
from datasets.versions.contents import header_of, samples_of
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.storage import blobs


def start_export(version: Version, folder: Path, *, foreground: bool = False, **asked: Any) -> Job:
    """Write into a folder of this machine. `asked` goes to `export_options`."""
    folder, options = folder.expanduser().resolve(), export_options(**asked)
    _check_destination(version, options, folder)
    params = {"version_id": version.pk, "folder": str(folder), "options": options._asdict()}
    function, title = f"{__name__}.to_folder", _title(version, options)
    return start_job([version.dataset], function, title, params, foreground=foreground, here=True)


@transaction.atomic
def start_download(version: Version, user: User, **asked: Any) -> Job:
    """The job that makes, or made, this zip. `job.export` has its hash once it is done."""
    options = export_options(**asked)
    Version.objects.select_for_update().only("pk").get(pk=version.pk)
    for export in version.exports.select_related("job"):
        if Options(**export.options) == options:
            if not export.job.can_retry:
                return export.job
            export.delete()
    function, title = f"{__name__}.to_zip", _title(version, options)
    job = start_job([version.dataset], function, title, {"version_id": version.pk}, user=user)
    version.exports.create(options=options._asdict(), job=job)
    return job


@transaction.atomic
def forget_exports(version: Version) -> None:
    """Delete the stored zips, and stop any that is being made."""
    for export in version.exports.select_related("job"):
        forget_export(export)


@transaction.atomic
def forget_export(export: Export) -> None:
    lifecycle.cancel(export.job)
    export.delete()
    if export.sha256 and not Export.objects.filter(sha256=export.sha256).exists():
        transaction.on_commit(partial(blobs.delete, export.sha256))


def samples_shown(export: Export) -> QuerySet[Any]:
    """The ids for `require_sight`. An archive's originals can hold masks, as a .mat file does."""
    entries = export.version.entries.all()
    if export.options["format"] != "archive":
        entries = entries.exclude(ground_truth=None, fixations=None)
    return entries.values_list("sample", flat=True)


def to_folder(
    job: JobContext, version_id: int, folder: str, options: dict[str, Any]
) -> dict[str, Any]:
    version, destination = Version.objects.get(pk=version_id), Path(folder)
    _check_destination(version, Options(**options), destination)
    destination.mkdir(parents=True, exist_ok=True)
    # Written aside and the manifest moved last, so a stopped export can't pass for a whole one.
    with tempfile.TemporaryDirectory(prefix=".part-", dir=destination) as scratch:
        draft = Path(scratch, "new")
        count = writing.write_folder(_files(job, version, options, Path(scratch)), draft)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
            _move(path, destination / path.name)
    return {
        "version": str(version),
        "hash": version.hash,
        "format": options["format"],
        "purged": version.purged_at is not None,
        "folder": folder,
        "files": count,
    }


def to_zip(job: JobContext, version_id: int) -> None:
    version = Version.objects.get(pk=version_id)
    export = version.exports.filter(job=job.job).first()
    if export is None:
        raise UserError(f"This export was deleted. Export {version} again from its page.")
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch:
        path = Path(scratch, "export.zip")
        writing.write_zip(_files(job, version, export.options, Path(scratch)), path)
        job.progress(1, 1, "Storing the zip")
        export.size, export.sha256 = path.stat().st_size, blobs.put_file(path, move=True)
    with job.atomic():
        export.save(update_fields=["size", "sha256"])
        job.finish({"export": export.pk, "bytes": export.size, "url": version.get_absolute_url()})


def _files(
    job: JobContext, version: Version, options: dict[str, Any], scratch: Path
) -> Iterator[File]:
    job.progress(0, 1, "Reading the version")
    store = Store(blobs.local_path, blobs.read_bytes)
    header, samples = header_of(version), samples_of(version)
    return writing.export_files(header, samples, Options(**options), store, scratch, job)


def _move(source: Path, target: Path) -> None:
    """Over an earlier export of the same, keeping whatever someone has put beside its files."""
    if not (source.is_dir() and target.is_dir()):
        source.replace(target)
        return
    for inside in list(source.iterdir()):
        _move(inside, target / inside.name)


def _title(version: Version, options: Options) -> str:
    return f"Export {version} as {FORMATS[options.format]}"


def _check_destination(version: Version, options: Options, folder: Path) -> None:
    """Files left by another version would put its test images into this one's training set."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new or empty folder.")
    same = writing.described(options) | {"hash": version.hash}
    with suppress(OSError, ValueError, AttributeError):
        if same.items() <= json.loads((folder / MANIFEST).read_bytes()).items():
            return
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} already holds other files. Name a new or empty folder.")
