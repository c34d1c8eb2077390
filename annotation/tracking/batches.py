"""Moving a tracker's export from stage to stage: upload, read, preview, import or discard."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from django.db import transaction

from annotation.gaze.reading import (
    ColumnMap,
    DetectorSettings,
    Recording,
    read_recording,
    table_preview,
)
from annotation.models import GazeImport
from annotation.tracking.choices import Choices, with_tuples
from datasets.activity import start_job
from datasets.importing import uploads
from datasets.importing.plan import UPLOADED
from datasets.models import Dataset
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import ACTIVE, Job
from msod_site.reporting import Reporter
from msod_site.storage.disk import replacing

Stage = GazeImport.Stage
STORE, PURGE = f"{__package__}.storing.run", f"{__package__}.purging.run"
_RECORDING, _TABLE = "recording.npz", "table.json"


def begin_upload(dataset: Dataset, user: User, listed: Any) -> tuple[GazeImport, dict[str, int]]:
    """As `datasets.importing.uploads.begin`. Choosing the same files again continues."""
    manifest = uploads.manifest_of(listed)
    unfinished = dataset.gaze_imports.filter(stage=Stage.UPLOADING, created_by=user)
    batch = next((one for one in unfinished if one.manifest == manifest), None)
    batch = batch or GazeImport(dataset=dataset, stage=Stage.UPLOADING, created_by=user)
    return batch, uploads.expect(batch, manifest)


@transaction.atomic
def start_reading(
    batch: GazeImport,
    user: User | None,
    columns: ColumnMap | None = None,
    detector: DetectorSettings | None = None,
) -> Job:
    """Read a finished upload, or read it again with other columns or another detector."""
    _require(batch, Stage.UPLOADING, Stage.PREVIEW)
    uploads.check_complete(batch)
    if batch.job:
        lifecycle.cancel(batch.job)
    batch.reading, batch.problem = _reading(columns, detector), ""
    if columns:  # They may name other stimuli.
        batch.choices.pop("matches", None)
    return _start(batch, Stage.PREVIEW, f"{__name__}.read", "Read", user, routine=True)


def read(job: JobContext, import_id: int) -> None:
    """The job. A refusal names files, so it goes on the import, which only admins see."""
    batch, problem = find_batch(import_id), ""
    uploaded = batch.staging / UPLOADED
    path = uploaded / next(iter(batch.manifest)) if len(batch.manifest) == 1 else uploaded
    columns, detector = reading_of(batch)
    job.progress(0, 1, "Reading")
    with suppress(UserError):  # Then there are no columns to choose from.
        (batch.staging / _TABLE).write_text(json.dumps(asdict(table_preview(path))))
    try:
        recording = read_recording(path, columns=columns, detector=detector, reporter=job)
    except UserError as error:
        problem = str(error)
    with job.atomic():
        if not problem:
            _keep(batch, recording)
            batch.choices = batch.choices or _usual_choices(batch.dataset, recording)
        GazeImport.objects.filter(pk=batch.pk).update(problem=problem, choices=batch.choices)
        job.finish({})


def from_path(
    dataset: Dataset,
    path: Path,
    columns: ColumnMap | None = None,
    detector: DetectorSettings | None = None,
    reporter: Reporter | None = None,
) -> GazeImport:
    """Read in this process, for someone who can already read this machine's files."""
    recording = read_recording(path, columns=columns, detector=detector, reporter=reporter)
    batch = dataset.gaze_imports.create(stage=Stage.PREVIEW, reading=_reading(columns, detector))
    _keep(batch, recording)
    return batch


def reading_of(batch: GazeImport) -> tuple[ColumnMap | None, DetectorSettings | None]:
    columns, detector = batch.reading["columns"], batch.reading["detector"]
    return columns and ColumnMap(**columns), detector and DetectorSettings(**with_tuples(detector))


def recording_of(batch: GazeImport) -> Recording | None:
    """None until it has been read."""
    reading = batch.stage == Stage.PREVIEW and batch.job and batch.job.status != "done"
    if reading or batch.problem or not (batch.staging / _RECORDING).exists():
        return None
    with np.load(batch.staging / _RECORDING) as saved:
        fields = dict(saved)
    return Recording(**with_tuples(json.loads(str(fields.pop("rest")))), **fields)


def table_of(batch: GazeImport) -> dict[str, Any] | None:
    """A `TablePreview`'s fields, if the export is a table."""
    path = batch.staging / _TABLE
    return json.loads(path.read_text()) if path.exists() else None


@transaction.atomic
def choose(batch: GazeImport, choices: Choices) -> None:
    _require(batch, Stage.PREVIEW)
    batch.choices = asdict(choices)
    batch.save(update_fields=["choices"])


@transaction.atomic
def start_import(batch: GazeImport, user: User | None, *, foreground: bool = False) -> Job:
    """Store what the preview showed."""
    _require(batch, Stage.PREVIEW)
    require_quiet(batch.dataset)
    if batch.problem or (batch.job and batch.job.status != "done"):
        raise UserError(batch.problem or "Wait for the export to be read.")
    return _start(batch, Stage.IMPORTING, STORE, "Import", user, foreground=foreground)


@transaction.atomic
def discard(batch: GazeImport) -> None:
    """Forget an unfinished import, and delete its files."""
    _require(batch, Stage.UPLOADING, Stage.PREVIEW, Stage.IMPORTING)
    if batch.job:
        lifecycle.cancel(batch.job)
    batch.delete()
    delete_files(batch)


def delete_files(batch: GazeImport) -> None:
    shutil.rmtree(batch.staging, ignore_errors=True)


def find_batch(import_id: int) -> GazeImport:
    batch = GazeImport.objects.filter(pk=import_id).select_related("dataset", "job").first()
    if batch is None:
        raise UserError("This import was discarded. Upload the export again.")
    return batch


def require_quiet(dataset: Dataset) -> None:
    """Imports and purges both rewrite a dataset's fixations, so they take turns."""
    if other := dataset.jobs.filter(function__in=(STORE, PURGE), status__in=ACTIVE).first():
        raise UserError(f'Wait for "{other}" to finish, or cancel it.')


def _usual_choices(dataset: Dataset, recording: Recording) -> dict[str, Any]:
    """A study's screen and options seldom change, so offer those of the last such export."""
    for batch in dataset.gaze_imports.filter(stage=Stage.DONE).order_by("-pk"):
        if (batch.outcome["format"], batch.outcome["space"]) == (recording.format, recording.space):
            return batch.choices | {"matches": {}, "keep_names": False}
    return {}


def _reading(columns: ColumnMap | None, detector: DetectorSettings | None) -> dict[str, Any]:
    return {"columns": columns and asdict(columns), "detector": detector and asdict(detector)}


def _keep(batch: GazeImport, recording: Recording) -> None:
    fields = vars(recording)
    arrays = {name: one for name, one in fields.items() if isinstance(one, np.ndarray)}
    plain: dict[str, Any] = {
        name: one.astype(str) if one.dtype.kind in "OT" else one for name, one in arrays.items()
    }
    rest = json.dumps({name: one for name, one in fields.items() if name not in arrays})
    with replacing(batch.staging / _RECORDING) as draft:
        np.savez(draft, rest=rest, **plain)


def _require(batch: GazeImport, *stages: Stage) -> None:
    batch.refresh_from_db(fields=["stage", "job", "problem"])
    if batch.stage not in stages:
        raise UserError(f"This import has moved on: it is {batch.get_stage_display().lower()}.")


def _start(
    batch: GazeImport, stage: Stage, function: str, verb: str, user: User | None, **options: bool
) -> Job:
    title, params = f"{verb} eye tracking ({str(batch).lower()})", {"import_id": batch.pk}
    batch.job = start_job([batch.dataset], function, title, params, user=user, here=True, **options)
    batch.stage = stage
    batch.save()
    return batch.job
