"""Writing a version as plain folders, on disk or as a zip to download."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.db import transaction

from datasets.activity import start_job
from datasets.formats.folders import write_sample
from datasets.models import Entry, Version
from datasets.versions import manifest
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.parallel import in_threads
from msod_site.storage import blobs

MANIFEST = "manifest.json"


def start_export(version: Version, folder: Path, *, foreground: bool = False) -> Job:
    folder = folder.expanduser().resolve()
    _check_destination(version, folder)
    params = {"version_id": version.pk, "folder": str(folder)}
    function, title = f"{__name__}.to_folder", f"Export {version}"
    return start_job([version.dataset], function, title, params, foreground=foreground)


@transaction.atomic
def start_download(version: Version, user: User) -> Job:
    """A version never changes, so its zip is made once."""
    if made := version.exports.first():
        return made.job
    function, title = f"{__name__}.to_zip", f"Export {version}"
    job = start_job([version.dataset], function, title, {"version_id": version.pk}, user=user)
    version.exports.create(options={"format": "folders"}, job=job)
    return job


@transaction.atomic
def forget_exports(version: Version) -> list[str]:
    """Drop the stored zips, and stop any that is being made. Returns the hashes that they had."""
    exports = list(version.exports.select_related("job"))
    for export in exports:
        lifecycle.cancel(export.job)
    version.exports.all().delete()
    return [export.sha256 for export in exports if export.sha256]


def to_folder(job: JobContext, version_id: int, folder: str) -> dict[str, Any]:
    version, destination = Version.objects.get(pk=version_id), Path(folder)
    _check_destination(version, destination)
    destination.mkdir(parents=True, exist_ok=True)
    # Written aside and the manifest moved last, so a stopped export can't pass for a whole one.
    with tempfile.TemporaryDirectory(prefix=".part-", dir=destination) as draft:
        files = list(_write(job, version, Path(draft)))
        for path in files:
            final = destination / path.relative_to(draft)
            final.parent.mkdir(parents=True, exist_ok=True)
            path.replace(final)
    return {"version": str(version), "hash": version.hash, "folder": folder, "files": len(files)}


def to_zip(job: JobContext, version_id: int) -> dict[str, Any]:
    version = Version.objects.get(pk=version_id)
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as draft:
        archive, folder = Path(draft, "export.zip"), Path(draft, "files")
        with zipfile.ZipFile(archive, "w") as zipped:
            for path in _write(job, version, folder):
                # The default date, 1980, keeps the bytes the same from one export to the next.
                member = zipfile.ZipInfo(path.relative_to(folder).as_posix())
                with path.open("rb") as source, zipped.open(member, "w", force_zip64=True) as out:
                    shutil.copyfileobj(source, out)
                path.unlink()
        size, sha256 = archive.stat().st_size, blobs.put_file(archive, move=True)
    with job.atomic():
        version.exports.filter(job=job.job).update(size=size, sha256=sha256)
    return {"url": version.get_absolute_url()}


def _check_destination(version: Version, folder: Path) -> None:
    """Files left by another version would put its test images into this one's training set."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new or empty folder.")
    earlier = folder / MANIFEST
    same = earlier.is_file() and version.hash.encode() in earlier.read_bytes()
    if not same and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} already holds other files. Name a new or empty folder.")


def _write(job: JobContext, version: Version, folder: Path) -> Iterator[Path]:
    """Write every file under the folder, and yield each once it is whole."""

    def write(entry: Entry) -> tuple[dict[str, Any], list[Path]]:
        mask = entry.ground_truth and entry.ground_truth.mask
        labels = mask.labels() if mask else None
        paths = write_sample(folder / entry.subset, entry.name, entry.revision.scene(), labels)
        record = manifest.record(
            entry.name, entry.subset, entry.revision.spec, mask.sha256 if mask else None, entry.tags
        )
        return record | {"paths": [path.relative_to(folder).as_posix() for path in paths]}, paths

    records = []
    for record, paths in in_threads(write, list(manifest.entries_of(version))):
        records.append(record)
        job.progress(len(records), version.size, f"Writing {record['name']}")
        yield from paths
    described = {
        "format": manifest.FORMAT,
        "version": str(version),
        "hash": version.hash,
        "synthetic": version.dataset.synthetic,
        "ratio": version.ratio,
        "seed": version.seed,
        "counts": version.counts,
        "samples": sorted(records, key=lambda record: record["name"]),
    }
    (folder / MANIFEST).write_text(json.dumps(described, indent=1, sort_keys=True))
    yield folder / MANIFEST
