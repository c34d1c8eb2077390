"""What the endpoints of a dataset share: its roles, its jobs, and choosing its samples."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from ninja import UploadedFile

from datasets.access import MemberRequest, dataset_view
from datasets.filters import TAG_PREFIX, UNTAGGED, SampleFilter
from datasets.models import Role, Sample, Version
from datasets.names import file_safe
from msod_site.api.routing import Area, Need
from msod_site.api.schemas import Id, In, Out, named_by
from msod_site.errors import UserError
from msod_site.jobs.models import Job as JobRow
from msod_site.storage import blobs

Side = IntEnum("Side", {f"px{side}": side for side in (160, 320, 640, 1280)})  # type: ignore[misc]
Side.__doc__ = "The picture's longest side. Without it, the picture has its full size."
SubsetName = Literal["train", "val", "test"]


def _role(at_least: Role) -> Need:
    def check(request: MemberRequest) -> None:
        assert request.resolver_match is not None
        guard = dataset_view(at_least, str(request.method))(lambda *_: HttpResponse())
        guard(request, request.resolver_match.kwargs["dataset_id"])

    return Need(f"the {at_least.label.lower()} role", check)


ANNOTATOR, REVIEWER, ADMIN = map(_role, Role)


def dataset_area(heading: str) -> Area:
    """Its endpoints name one of the roles, and find the dataset in `request.dataset`."""
    return Area(heading, "/datasets/{id:dataset_id}")


def find_sample(request: MemberRequest, sample_id: int) -> Sample:
    related = request.dataset.samples.select_related("current", "tagset", "ground_truth__mask")
    return get_object_or_404(related, pk=sample_id)


def find_version(request: MemberRequest, number: int) -> Version:
    return get_object_or_404(request.dataset.versions, number=number)


@contextmanager
def on_disk(upload: UploadedFile) -> Iterator[Path]:
    """A copy under its own name, for readers that take a path."""
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch:
        path = Path(scratch, file_safe(upload.name or ""))
        with path.open("wb") as copy:
            copy.writelines(upload.chunks())
        yield path


class Job(Out):
    id: int
    title: str
    status: Literal["queued", "running", "waiting", "done", "failed", "cancelled"]
    active: bool
    """False once it is done, failed or cancelled."""
    progress: float
    """0 to 1, of its current stage."""
    message: str
    error: str
    result: dict[str, Any]
    """Shown to admins, and to whoever started it."""
    created_by: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    resolve_created_by = named_by("created_by")

    @staticmethod
    def resolve_result(job: JobRow, context: dict[str, Any]) -> dict[str, Any]:
        """An import's result names files, which the site shows only to admins."""
        request = context["request"]
        return job.result if request.is_admin or job.created_by_id == request.user.pk else {}


def tag_parts(tag: str) -> list[str]:
    """The facet, colon and value of text such as `Situation: shadow`, as tags are stored."""
    return [" ".join(part.split()).lower() for part in tag.partition(":")]


class Counted(Out):
    count: int


class Filter(In):
    """Chooses samples, as on the Samples page."""

    q: str = ""
    """Part of the name."""
    tag: list[str] = []
    """Such as `situation:shadow`, or `situation:` for those without one."""
    truth: Literal["yes", "no"] | None = None
    """Whether it has ground truth. Not for annotators."""
    kind: Literal["rgb", "pair", "cube"] | None = None
    alignment: Literal["aligned", "unsure", "off", "accepted"] | None = None
    archived: bool = False
    """Only the archived samples, in place of the others."""
    batch: Id | None = None
    """The import that added it. Not for annotators."""

    def form(self, request: MemberRequest) -> SampleFilter:
        if not request.is_reviewer and (self.truth or self.batch):
            raise PermissionDenied("Labelling is blind, so this filter needs the reviewer role.")
        chosen = {name: value for name, value in self if value and name != "tag"}
        for tag in self.tag:
            facet, colon, value = tag_parts(tag)
            if not colon or TAG_PREFIX + facet in chosen:
                raise UserError("Give each tag as facet:value, and each facet once.")
            chosen[TAG_PREFIX + facet] = value or UNTAGGED
        return SampleFilter(request.dataset, QueryDict(urlencode(chosen)))
