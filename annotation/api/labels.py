"""Importing labels from COCO, labelme, Label Studio, CVAT and VOC."""

from typing import Any

from django.shortcuts import get_object_or_404
from ninja import File, Query, UploadedFile
from pydantic import Field

from annotation.outside import checking, importing
from annotation.outside.views import pictures_of
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, Job, dataset_area
from msod_site.api.schemas import In, Out, Page, Paging
from msod_site.errors import UserError
from msod_site.jobs.models import Job as JobRow

area = dataset_area("Imported labels")


class LabelChoice(In):
    set: str = ""
    """Which of the check's `sets`. It may be left out if there is one."""
    classes: list[str] | None = None
    """The salient ones. By default, all but backgrounds, stuff and boxes."""
    annotator: str = Field("", max_length=100)
    """Whose work it is. Without a name, it is ground truth."""
    replace: bool = False
    """Whether it may take the place of ground truth, which stays in the history."""
    empty: bool = False
    """Whether an image with none of the classes has nothing salient."""


class LabelPicture(Out):
    sample: int
    name: str
    url: str = ""
    """A data: URL."""
    problem: str = ""


def _check(request: MemberRequest, job_id: int) -> JobRow:
    return get_object_or_404(request.dataset.jobs, pk=job_id, function=checking.FUNCTION)


@area.route("POST /labels/checks", ADMIN, Job, 202)
def check_labels(request: MemberRequest, files: File[list[UploadedFile]]) -> Any:
    """Label files, or a zip of them. The job's result has the `sets` found, with their classes."""
    named: Any = ((str(file.name), file) for file in files)
    return checking.start_check(request.dataset, named, request.user)


@area.route("GET /labels/checks/{id:job_id}/pictures", ADMIN, Page[LabelPicture])
def list_label_pictures(
    request: MemberRequest, job_id: int, set: str, paging: Query[Paging]
) -> Any:
    """A few of one set's labels, drawn on their samples."""
    job = _check(request, job_id)
    if set not in [each["name"] for each in job.result.get("sets", [])]:
        raise UserError("The check has not found a set of that name.")
    return paging.of(request, pictures_of(request, job, set))


@area.route("POST /labels/checks/{id:job_id}/import", ADMIN, Job, 202)
def import_labels(request: MemberRequest, job_id: int, body: LabelChoice) -> Any:
    choice = importing.Choice(**body.model_dump())
    return importing.start_import(request.dataset, _check(request, job_id), choice, request.user)


@area.route("GET /labels/imports", ADMIN, Page[Job])
def list_label_imports(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Newest first."""
    jobs = request.dataset.jobs.filter(function=importing.FUNCTION).select_related("created_by")
    return paging.of(request, jobs.order_by("-pk"))
