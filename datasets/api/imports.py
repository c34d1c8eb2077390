"""Uploading, previewing, importing and undoing."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import File, Query, UploadedFile
from pydantic import Field

from datasets import tags
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, Job, dataset_area
from datasets.api.calibration import CubeSettings
from datasets.formats.discovery import BAND_FILES
from datasets.formats.roles import ROLES
from datasets.importing import batches, uploads
from datasets.importing.rule import INVERTED_MASKS, Rule
from datasets.importing.tagging import NO_TABLE
from datasets.models import Import as ImportRow
from datasets.views.imports import blank_withheld
from msod_site.api.schemas import LARGEST, In, Out, Page, Paging, named_by, one_of
from msod_site.errors import UserError

area = dataset_area("Imports")
Bytes = Annotated[int, Field(ge=0, le=LARGEST)]


class Import(Out):
    id: int
    label: str
    stage: Literal["uploading", "preview", "importing", "done", "undoing", "undone"]
    rule: dict[str, Any]
    job: Job | None
    """Of its stage. Its result has the counts, the problems, and the questions about cubes."""
    created_by: str | None
    created_at: datetime

    resolve_created_by = named_by("created_by")


class ListedFile(In):
    path: str
    """Relative, with `/`."""
    size: Bytes
    modified: Bytes = 0
    """Any number that changes when the file does, so that a resumed upload sends it again."""


class Listing(In):
    files: list[ListedFile]

    def rows(self) -> list[tuple[str, int, int]]:
        return [(file.path, file.size, file.modified) for file in self.files]


class Upload(Out):
    id: int
    have: dict[str, int]
    """The bytes that have arrived of each wanted file, or -1 if it is not begun."""


class ServerPath(In):
    path: str


class CubeChoice(In):
    band_axis: int | None = Field(None, ge=0, le=3)
    variable: str | None = None
    profile: str | None = None
    settings: CubeSettings | None = None


class ImportRule(In):
    """Answers to what the files leave open."""

    words: dict[str, Annotated[str, one_of(ROLES)]] = {}
    """A role, by a folder's name or by the ending of files' names."""
    band_files: Annotated[str, one_of(BAND_FILES)] = "auto"
    keep_unpaired: bool = False
    inverted_masks: Annotated[str, one_of(INVERTED_MASKS)] = "hold"
    resize_masks: bool = False
    replace_namesakes: bool = False
    prefix_facet: str = ""
    """A facet that takes each name's first word as its value."""
    folder_facet: str = ""
    """A facet that takes each file's folder as its value."""
    table: str = ""
    """The table of tags, from the last preview's `tables`, or `/` for none."""
    tags: dict[str, str] = {}
    """For every sample."""
    cubes: dict[str, CubeChoice] = {}
    """By the `key` of one of the last preview's `cubes`, or `*` for all."""


class PreviewRow(Out):
    flagged: bool
    data: dict[str, Any]
    thumbnail: str
    """A data: URL. Blank if you may have to label the sample."""


def _batch(request: MemberRequest, import_id: int) -> ImportRow:
    imports = request.dataset.imports.select_related("job").defer("manifest")
    return get_object_or_404(imports, pk=import_id)


def listing_of(files: Sequence[UploadedFile]) -> list[tuple[Any, Any, int]]:
    """For files that came whole, and so continue no earlier upload."""
    if len({file.name for file in files}) < len(files):
        raise UserError("Two of the files have the same name. Send a zip of their folders.")
    return [(file.name, file.size, time.time_ns()) for file in files]


def receive_whole(batch: uploads.Upload, files: Sequence[UploadedFile]) -> None:
    for file in files:
        if file.name and file.name in batch.manifest:
            uploads.receive(batch, file.name, 0, file.size or 0, file.read)


def piece_size(request: MemberRequest) -> int:
    length = request.headers.get("Content-Length", "")
    if not (length.isascii() and length.isdecimal()):
        raise UserError("Send the piece with a Content-Length.")
    return int(length)


@area.route("GET /imports", ADMIN, Page[Import])
def list_imports(request: MemberRequest, paging: Query[Paging]) -> Any:
    found = request.dataset.imports.select_related("job__created_by", "created_by")
    return paging.of(request, found.defer("manifest").order_by("-pk"))


@area.route("POST /imports", ADMIN, Import, 202)
def upload_files(request: MemberRequest, files: File[list[UploadedFile]]) -> Any:
    """An archive, or up to 100 files, in one request. It starts the preview."""
    batch, _ = uploads.begin(request.dataset, request.user, listing_of(files))
    receive_whole(batch, files)
    batches.start_preview(batch, Rule(), request.user)
    return batch


@area.route("POST /imports/uploads", ADMIN, Upload, 201)
def begin_upload(request: MemberRequest, body: Listing) -> Any:
    """List a folder's files, `send_piece` for each, then `start_preview`.

    Listing the same folder again continues your unfinished upload of it.
    """
    batch, have = uploads.begin(request.dataset, request.user, body.rows())
    return {"id": batch.pk, "have": have}


@area.route("POST /imports/from-server", ADMIN, Import, 202)
def preview_server_path(request: MemberRequest, body: ServerPath) -> Any:
    """For a site admin, and a path within `MSOD_IMPORT_ROOTS`."""
    return batches.preview_server_path(request.dataset, body.path, request.user)


@area.route("GET /imports/{id:import_id}", ADMIN, Import)
def get_import(request: MemberRequest, import_id: int) -> Any:
    return _batch(request, import_id)


@area.route("DELETE /imports/{id:import_id}", ADMIN)
def discard_import(request: MemberRequest, import_id: int) -> None:
    """Only one that has stored nothing."""
    batches.discard(_batch(request, import_id))


@area.route("PUT /imports/{id:import_id}/files", ADMIN, takes_bytes=True)
def send_piece(request: MemberRequest, import_id: int, path: str, offset: Bytes = 0) -> None:
    """The body is a listed file's bytes from `offset` on: all of them, or the next piece."""
    uploads.receive(_batch(request, import_id), path, offset, piece_size(request), request.read)


@area.route("POST /imports/{id:import_id}/preview", ADMIN, Job, 202)
def start_preview(request: MemberRequest, import_id: int, body: ImportRule) -> Any:
    """See what an import by this rule would do. It stores nothing."""
    batch = _batch(request, import_id)
    if batch.stage == ImportRow.Stage.UPLOADING:
        uploads.check_complete(batch)
    return batches.start_preview(batch, _rule(batch, body), request.user)


@area.route("GET /imports/{id:import_id}/preview", ADMIN, Page[PreviewRow])
def list_preview_rows(request: MemberRequest, import_id: int, paging: Query[Paging]) -> Any:
    """Those with something to say come first."""
    page = paging.of(request, _batch(request, import_id).preview.order_by("-flagged", "pk"))
    blank_withheld(request, page["items"])
    return page


@area.route("POST /imports/{id:import_id}/start", ADMIN, Job, 202)
def start_import(request: MemberRequest, import_id: int) -> Any:
    """Import what the last preview showed."""
    return batches.start_import(_batch(request, import_id), request.user)


@area.route("POST /imports/{id:import_id}/undo", ADMIN, Job, 202)
def undo_import(request: MemberRequest, import_id: int) -> Any:
    return batches.start_undo(_batch(request, import_id), request.user)


def _rule(batch: ImportRow, body: ImportRule) -> Rule:
    """Only what the preview's form offers: a command's rule may name any file as its table."""
    found = batch.job.result.get("tables", []) if batch.job else []
    if body.table not in ("", NO_TABLE, *found):
        raise UserError(f'The last preview found no table "{body.table[:200]}".')
    known = tags.vocabulary(batch.dataset)
    for facet in filter(None, (body.prefix_facet, body.folder_facet)):
        if facet not in known:
            raise UserError(f'This dataset has no facet "{facet[:80]}".')
    for facet, value in body.tags.items():
        if value not in known.get(facet, []):
            raise UserError(f'This dataset has no tag "{facet[:80]}: {value[:80]}".')
    return Rule(**body.given())
