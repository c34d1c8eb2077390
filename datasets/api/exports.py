"""A version's zips."""

from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query

from datasets.access import MemberRequest
from datasets.api.base import ADMIN, REVIEWER, Job, dataset_area, find_version
from datasets.formats.exports.contents import CUBE_FORMATS, FORMATS, PARTS, USUAL_PARTS
from datasets.models.versions import Export as ExportRow
from datasets.versions import export
from datasets.views import versions
from msod_site.api.routing import ZIP, ask
from msod_site.api.schemas import In, Out, Page, Paging, one_of
from msod_site.errors import UserError

area = dataset_area("Exports")


class Export(Out):
    id: int
    options: dict[str, Any]
    job: Job
    sha256: str
    """Of the zip. Blank until it is made."""
    size: int


class NewExport(In):
    format: Annotated[str, one_of(FORMATS)] = "folders"
    cubes: Annotated[str, one_of(CUBE_FORMATS)] = "envi"
    parts: list[Annotated[str, one_of(PARTS)]] = list(USUAL_PARTS)
    """What it holds besides the masks."""


def _export(request: MemberRequest, export_id: int) -> ExportRow:
    return get_object_or_404(ExportRow, pk=export_id, version__dataset=request.dataset)


@area.route("GET /versions/{id:number}/exports", REVIEWER, Page[Export])
def list_exports(request: MemberRequest, number: int, paging: Query[Paging]) -> Any:
    exports = find_version(request, number).exports.select_related("job__created_by")
    return paging.of(request, exports.order_by("-pk"))


@area.route("POST /versions/{id:number}/exports", ADMIN, Export, 202)
def start_export(request: MemberRequest, number: int, body: NewExport) -> Any:
    """A version never changes, so asking again gives the same export."""
    version = find_version(request, number)
    return export.start_download(version, request.user, **body.model_dump()).export


@area.route("GET /exports/{id:export_id}", ADMIN, ZIP)
def download_export(request: MemberRequest, export_id: int) -> Any:
    found = _export(request, export_id)
    if not found.sha256:
        raise UserError("This export is not made yet. Wait for its job.")
    ask(request, export=export_id)
    return versions.download(request, request.dataset.pk, number=found.version.number)


@area.route("DELETE /exports/{id:export_id}", ADMIN)
def delete_export(request: MemberRequest, export_id: int) -> None:
    export.forget_export(_export(request, export_id))
