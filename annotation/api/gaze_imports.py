"""Uploading an eye tracker's export, previewing it and importing it."""

from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import File, Query, UploadedFile

from annotation.gaze.reading import ColumnMap, DetectorSettings
from annotation.models import GazeImport as GazeImportRow
from annotation.tracking import batches
from annotation.tracking.choices import Choices
from annotation.tracking.planning import Plan, plan_import
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, Job, dataset_area
from datasets.api.imports import Bytes, Listing, Upload, listing_of, piece_size, receive_whole
from datasets.importing import uploads
from msod_site.api.schemas import In, Out, Page, Paging
from msod_site.errors import UserError

area = dataset_area("Gaze imports")
_ONE = "/gaze/imports/{id:export_id}"


class GazeImport(Out):
    id: int
    stage: Literal["uploading", "preview", "importing", "done"]
    job: Job | None
    problem: str
    """Why it can't be read. Another `reading` may mend that."""
    reading: dict[str, Any]
    choices: dict[str, Any]
    outcome: dict[str, Any]
    created_at: datetime


class GazeImportDetail(GazeImport):
    table: dict[str, Any] | None
    """If it is a table: its headers, first rows, and a guess at the columns."""

    resolve_table = staticmethod(lambda batch: batches.table_of(batch))


class Reading(In):
    columns: ColumnMap | None = None
    """For a table that is no known tracker's."""
    detector: DetectorSettings | None = None
    """For raw samples."""


class GazeChoices(In):
    choices: Choices


class GazePreview(Out):
    format: str
    fixations: dict[str, int]
    """By what would become of them."""
    stimuli: dict[str, str | None]
    """The sample that each is taken for."""
    observers: int
    warnings: list[str]


def _batch(request: MemberRequest, export_id: int) -> GazeImportRow:
    return get_object_or_404(request.dataset.gaze_imports.select_related("job"), pk=export_id)


def _plan(batch: GazeImportRow, choices: Choices | None = None) -> Plan:
    recording = batches.recording_of(batch)
    if recording is None:
        raise UserError(batch.problem or "The export is not read yet, or is imported already.")
    return plan_import(batch.dataset, recording, choices or Choices.from_json(batch.choices))


def _previewed(plan: Plan) -> dict[str, Any]:
    return {
        "format": plan.mapped.recording.format,
        "fixations": plan.mapped.counts(),
        "stimuli": {name: sample and sample.name for name, sample in plan.samples.items()},
        "observers": len(plan.observers),
        "warnings": plan.warnings(),
    }


@area.route("GET /gaze/imports", ADMIN, Page[GazeImport])
def list_gaze_imports(request: MemberRequest, paging: Query[Paging]) -> Any:
    found = request.dataset.gaze_imports.select_related("job__created_by").defer("manifest")
    return paging.of(request, found.order_by("-pk"))


@area.route("POST /gaze/imports", ADMIN, GazeImport, 202)
def upload_gaze(request: MemberRequest, files: File[list[UploadedFile]]) -> Any:
    """Up to 100 files in one request. It starts reading them."""
    batch, _ = batches.begin_upload(request.dataset, request.user, listing_of(files))
    receive_whole(batch, files)
    batches.start_reading(batch, request.user)
    return batch


@area.route("POST /gaze/imports/uploads", ADMIN, Upload, 201)
def begin_gaze_upload(request: MemberRequest, body: Listing) -> Any:
    """As `begin_upload`. Then `send_gaze_piece` for each file, and `read_gaze`."""
    batch, have = batches.begin_upload(request.dataset, request.user, body.rows())
    return {"id": batch.pk, "have": have}


@area.route(f"GET {_ONE}", ADMIN, GazeImportDetail)
def get_gaze_import(request: MemberRequest, export_id: int) -> Any:
    return _batch(request, export_id)


@area.route(f"DELETE {_ONE}", ADMIN)
def discard_gaze_import(request: MemberRequest, export_id: int) -> None:
    batches.discard(_batch(request, export_id))


@area.route(f"PUT {_ONE}/files", ADMIN, takes_bytes=True)
def send_gaze_piece(request: MemberRequest, export_id: int, path: str, offset: Bytes = 0) -> None:
    uploads.receive(_batch(request, export_id), path, offset, piece_size(request), request.read)


@area.route(f"POST {_ONE}/read", ADMIN, Job, 202)
def read_gaze(request: MemberRequest, export_id: int, body: Reading) -> Any:
    """Read a finished upload, or read it again in another way."""
    batch = _batch(request, export_id)
    return batches.start_reading(batch, request.user, body.columns, body.detector)


@area.route(f"GET {_ONE}/preview", ADMIN, GazePreview)
def get_gaze_preview(request: MemberRequest, export_id: int) -> Any:
    return _previewed(_plan(_batch(request, export_id)))


@area.route(f"PUT {_ONE}/preview", ADMIN, GazePreview)
def choose_gaze_options(request: MemberRequest, export_id: int, body: GazeChoices) -> Any:
    """Say which sample each stimulus is, how it was shown, and which fixations count."""
    batch = _batch(request, export_id)
    plan = _plan(batch, body.choices)
    batches.choose(batch, body.choices)
    return _previewed(plan)


@area.route(f"POST {_ONE}/start", ADMIN, Job, 202)
def import_gaze(request: MemberRequest, export_id: int) -> Any:
    """Store what the preview shows."""
    batch = _batch(request, export_id)
    _plan(batch).check()
    return batches.start_import(batch, request.user)
