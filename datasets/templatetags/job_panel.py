from datetime import timedelta
from typing import Any

from django import template
from django.utils import timezone

from datasets.access import MemberRequest
from datasets.activity import pictures_for
from msod_site.jobs import curves, dispatch
from msod_site.jobs.models import ACTIVE, Job, Status

register = template.Library()
LOG_LINES = 500


def panel_context(request: MemberRequest, job: Job) -> dict[str, Any]:
    age = timezone.now() - job.created_at
    log = list(job.log.order_by("-pk")[:LOG_LINES])
    latest = job.pictures.order_by("-pk")[:1]
    return {
        "request": request,
        "job": job,
        "here": request.htmx.current_url_abs_path or request.get_full_path(),
        "stalled": age > timedelta(seconds=10),
        "obstacle": obstacle_to(job),
        "refresh_ms": 300 if age < timedelta(seconds=10) else 1000,
        "log": log[::-1],
        "last_line": log[0].pk if log else 0,
        "charts": curves.charts(job),
        "points": job.points.count(),
        "picture": pictures_for(request.user).filter(pk__in=latest).first(),
    }


def obstacle_to(job: Job) -> str:
    """Why no worker can take the job, or its parts while none of those is running."""
    waiting = [job]
    while any(each.status == Status.WAITING for each in waiting):
        waiting = list(Job.objects.filter(wholes__in=waiting, status__in=ACTIVE).distinct())
    if not waiting or any(each.status != Status.QUEUED for each in waiting):
        return ""
    return dispatch.obstacle(waiting[0], dispatch.live_workers())


@register.inclusion_tag("datasets/_job_panel.html", takes_context=True)
def job_panel(context: template.Context, job: Job) -> dict[str, Any]:
    """Live progress, log, curves and cancel. The page reloads itself when the job ends."""
    return panel_context(context["request"], job)
