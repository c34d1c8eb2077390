"""Jobs that wait for other jobs."""

import pytest

from msod_site.errors import UserError
from msod_site.jobs import foreground, lifecycle
from msod_site.jobs.context import JobContext, execute
from msod_site.jobs.models import Job, Status
from tests.factories import run_queued_jobs
from tests.site.test_jobs import create, fall_silent, now

pytestmark = pytest.mark.django_db
THREE = ("add", {"first": 1, "second": 2})


def step(job):
    execute(JobContext(job, lifecycle.claim(job.pk)))


def test_a_waiting_job_shows_its_parts_progress_and_is_never_lost():
    whole = create("gather", parts=[THREE, THREE])
    step(whole)
    step(whole.children.earliest("pk"))
    fall_silent(whole)
    lifecycle.sweep()
    whole = now(whole)
    assert (whole.status, whole.progress, whole.losses) == (Status.WAITING, 0.5, 0)
    assert run_queued_jobs()[-1].result == {"sum": 6}


def test_a_foreground_job_runs_its_parts_and_theirs_with_no_broker(
    django_capture_on_commit_callbacks,
):
    whole = create("gather", foreground=True, parts=[THREE, ("gather", {"parts": [THREE] * 2})])
    with django_capture_on_commit_callbacks() as sent:
        assert foreground.run(whole) == {"sum": 9}
    assert not sent


def test_a_failed_part_fails_the_whole_and_a_retry_repeats_only_that_part():
    whole = create("gather", foreground=True, parts=[THREE, ("fail_once", {})])
    with pytest.raises(UserError, match="fail_once failed: The cause"):
        foreground.run(whole)
    lifecycle.retry(whole)
    assert [job.title for job in run_queued_jobs()] == ["fail_once", "gather"]
    assert now(whole).result == {"sum": 13}


def test_cancelling_spares_the_parts_that_another_job_waits_for():
    first = create("gather", parts=[THREE, THREE])
    step(first)
    shared, own = first.children.order_by("pk")
    second = create("gather", shared=[shared.pk])
    step(second)
    lifecycle.cancel(first)
    run_queued_jobs()
    assert (now(own).status, now(second).result) == (Status.CANCELLED, {"sum": 3})


def test_a_cancelled_part_is_named():
    whole = create("gather", parts=[THREE])
    step(whole)
    lifecycle.cancel(whole.children.get())
    assert run_queued_jobs()[-1].error == "add was cancelled."


def test_the_sweep_wakes_a_job_whose_wake_up_was_lost():
    whole = create("gather", parts=[THREE])
    step(whole)
    Job.objects.filter(parent=whole).update(status=Status.DONE)
    lifecycle.sweep()
    assert now(whole).status == Status.QUEUED
