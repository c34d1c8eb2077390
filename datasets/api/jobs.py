"""Following, cancelling and retrying jobs."""

from datetime import datetime
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query

from datasets.access import MemberRequest
from datasets.activity import jobs_for, listed_jobs, pictures_for
from datasets.api.base import ADMIN, REVIEWER, Job, dataset_area
from datasets.models import Role
from datasets.templatetags.job_panel import obstacle_to
from datasets.views import jobs
from msod_site.api.routing import PNG, relay
from msod_site.api.schemas import Out, Page, Paging, one_of
from msod_site.errors import UserError
from msod_site.jobs import curves, lifecycle
from msod_site.jobs.models import Job as JobRow
from msod_site.jobs.models import Status

area = dataset_area("Jobs")


class JobDetail(Job):
    obstacle: str
    """Why no worker can take it, if none can."""

    resolve_obstacle = staticmethod(lambda job: obstacle_to(job))


class LogLine(Out):
    at: datetime
    text: str


class Line(Out):
    label: str
    x: list[float]
    y: list[float | None]


class Chart(Out):
    title: str
    x: str
    lines: list[Line]


class JobPicture(Out):
    id: int
    caption: str


def _job(request: MemberRequest, job_id: int, at_least: Role = Role.REVIEWER) -> JobRow:
    return get_object_or_404(jobs_for(request.dataset, request.user, at_least), pk=job_id)


@area.route("GET /jobs", REVIEWER, Page[Job])
def list_jobs(
    request: MemberRequest,
    paging: Query[Paging],
    status: Annotated[str, one_of(Status.values)] | None = None,
) -> Any:
    """Newest first. Routine ones, such as previews, are listed only if they fail."""
    listed = listed_jobs(request.dataset, request.user)
    return paging.of(request, listed.filter(status=status) if status else listed)


@area.route("GET /jobs/{id:job_id}", REVIEWER, JobDetail)
def get_job(request: MemberRequest, job_id: int) -> Any:
    return _job(request, job_id)


@area.route("GET /jobs/{id:job_id}/log", REVIEWER, Page[LogLine])
def list_log_lines(request: MemberRequest, job_id: int, paging: Query[Paging]) -> Any:
    """Oldest first."""
    return paging.of(request, _job(request, job_id).log.order_by("pk"))


@area.route("GET /jobs/{id:job_id}/charts", REVIEWER, Page[Chart])
def list_charts(request: MemberRequest, job_id: int, paging: Query[Paging]) -> Any:
    """Such as a run's losses, each thinned to 500 points."""
    return paging.of(request, curves.charts(_job(request, job_id)))


@area.route("GET /jobs/{id:job_id}/pictures", REVIEWER, Page[JobPicture])
def list_job_pictures(request: MemberRequest, job_id: int, paging: Query[Paging]) -> Any:
    """Newest first."""
    shown = pictures_for(request.user).filter(job=_job(request, job_id))
    return paging.of(request, shown.order_by("-pk"))


@area.route("GET /jobs/{id:job_id}/pictures/{id:picture_id}", REVIEWER, PNG)
def get_job_picture(request: MemberRequest) -> Any:
    return relay(request, jobs.picture)


@area.route("POST /jobs/{id:job_id}/cancel", ADMIN, Job)
def cancel_job(request: MemberRequest, job_id: int) -> Any:
    lifecycle.cancel(_job(request, job_id, Role.ADMIN))
    return _job(request, job_id)


@area.route("POST /jobs/{id:job_id}/retry", ADMIN, Job, 202)
def retry_job(request: MemberRequest, job_id: int) -> Any:
    """A failed or cancelled one goes on from its last checkpoint."""
    job = _job(request, job_id, Role.ADMIN)
    if job.status == Status.DONE:
        raise UserError("This job is done. Only a failed or cancelled one can be retried.")
    lifecycle.retry(job)
    return _job(request, job_id)
