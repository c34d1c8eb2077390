"""Moving an import from stage to stage: preview, import, discard, undo."""

import shutil
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.db import transaction

from datasets.activity import start_job
from datasets.importing.rule import Rule
from datasets.models import Dataset, Import
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.models import Job, Status

Stage = Import.Stage
_PREVIEW, _STORE, _UNDO = (f"{__package__}.{name}.run" for name in ("preview", "store", "undo"))


@transaction.atomic
def ingest(dataset: Dataset, path: Path, rule: Rule, *, foreground: bool = False) -> Job:
    """Import without a preview, for someone who can already read this machine's files."""
    batch = _on_server(dataset, path.expanduser().absolute(), None, confined=False)
    batch.rule = asdict(rule)
    return _start(batch, Stage.IMPORTING, _STORE, "Import", None, foreground=foreground)


@transaction.atomic
def preview_server_path(dataset: Dataset, typed: str, user: User) -> Import:
    """A site admin's import of a folder on the server, within `MSOD_IMPORT_ROOTS`."""
    path = Path(typed.replace("\0", "")).resolve()
    allowed = any(path.is_relative_to(root) for root in settings.IMPORT_ROOTS)
    if not user.is_superuser or not allowed or path.is_relative_to(settings.HOME):
        raise UserError(f"{typed} is not inside a folder that the site may import from.")
    batch = _on_server(dataset, path, user, confined=True)
    start_preview(batch, Rule(), user)
    return batch


def _on_server(dataset: Dataset, path: Path, user: User | None, *, confined: bool) -> Import:
    if not path.exists():
        raise UserError(f"{path}: There is no such file or folder.")
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    batch = dataset.imports.create(
        label=path.name[:200] or "/",
        server_path=str(path),
        confined=confined,
        stage=Stage.PREVIEW,
        created_by=user,
    )
    shutil.rmtree(batch.staging, ignore_errors=True)  # An id can recur after a restore.
    return batch


@transaction.atomic
def start_preview(batch: Import, rule: Rule, user: User) -> Job:
    _require(batch, Stage.UPLOADING, Stage.PREVIEW)
    if batch.job:
        lifecycle.cancel(batch.job)
    batch.rule = asdict(rule)
    return _start(batch, Stage.PREVIEW, _PREVIEW, "Check", user, routine=True)


@transaction.atomic
def start_import(batch: Import, user: User) -> Job:
    """Import what the preview showed."""
    _require(batch, Stage.PREVIEW)
    if batch.job is None or batch.job.status != Status.DONE:
        raise UserError("Wait for the preview to finish.")
    return _start(batch, Stage.IMPORTING, _STORE, "Import", user)


@transaction.atomic
def start_undo(batch: Import, user: User) -> Job:
    """Also takes back the part that a cancelled or failed import stored."""
    _require(batch, Stage.IMPORTING, Stage.DONE)
    if batch.job and batch.job.active:
        raise UserError("It is still running. Cancel it first.")
    transaction.on_commit(lambda: shutil.rmtree(batch.staging, ignore_errors=True))
    return _start(batch, Stage.UNDOING, _UNDO, "Undo the import of", user)


@transaction.atomic
def discard(batch: Import) -> None:
    """Forget an import that has stored nothing. Files on the server are never touched."""
    if batch.changes.exists() or batch.stage in (Stage.UNDOING, Stage.UNDONE):
        raise UserError("It has changed samples, so undo it instead.")
    if batch.job:
        lifecycle.cancel(batch.job)
    staging = batch.staging
    batch.delete()
    transaction.on_commit(lambda: shutil.rmtree(staging, ignore_errors=True))


def _require(batch: Import, *stages: Stage) -> None:
    batch.refresh_from_db(fields=["stage", "job"])
    if batch.stage not in stages:
        raise UserError(f"This import has moved on: it is {batch.get_stage_display().lower()}.")


def _start(
    batch: Import, stage: Stage, function: str, verb: str, user: User | None, **options: bool
) -> Job:
    params = {"import_id": batch.pk}
    # The files are read where they lie, uploaded or in a folder, so on this machine.
    here = function != _UNDO
    batch.job = start_job(
        [batch.dataset], function, f"{verb} {batch}", params, user=user, here=here, **options
    )
    batch.stage = stage
    batch.save()
    return batch.job
