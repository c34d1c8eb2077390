"""Running a job inside a command, with a progress bar. The site shows it like any other."""

import os
import threading
import time
from typing import Any

from django.db import connection

from msod_site.errors import UserError
from msod_site.jobs import attempts, lifecycle
from msod_site.jobs.context import JobContext, execute
from msod_site.jobs.models import ACTIVE, Job, Status
from msod_site.reporting import Reporter, progress_bar
from msod_site.storage import blobs

POLL_SECONDS = 0.3


class _Console(JobContext):
    def __init__(self, job: Job, bar: Reporter) -> None:
        super().__init__(job, job.attempt)
        self.bar = bar

    def progress(self, done: float, total: float, message: str = "") -> None:
        super().progress(done, total, message)
        self.bar.progress(done, total, message)

    def log(self, text: str) -> None:
        super().log(text)
        self.bar.log(text)


def run(job: Job) -> dict[str, Any]:
    """Run a job that was created with `foreground=True`, and return its result.

    If it waits for parts, this runs those that no worker has claimed. Any other job is followed
    to its end, and likewise run where no worker has claimed it.
    """
    own = job.pk in lifecycle.claimed_at_birth and job.worker == lifecycle.COMMAND
    lifecycle.claimed_at_birth.discard(job.pk)
    outer = lifecycle.in_foreground.set(True)
    try:
        with progress_bar() as bar:
            if own and job.status == Status.RUNNING:
                _attempt(job, bar)
            job.refresh_from_db()
            while job.active:
                _help_with(job, bar)
                job.refresh_from_db()
    except KeyboardInterrupt:
        if own or Job.objects.filter(pk=job.pk, worker=lifecycle.COMMAND).exists():
            lifecycle.cancel(job)
        raise
    finally:
        lifecycle.in_foreground.reset(outer)
    if job.status == Status.DONE:
        return job.result
    raise UserError(job.error or "The job was cancelled.")


def _help_with(job: Job, bar: Reporter) -> None:
    if (part := _unclaimed(job)) is None:
        bar.progress(job.progress, 1, job.message)
        time.sleep(POLL_SECONDS)
        lifecycle.sweep()
    elif attempt := lifecycle.claim(part.pk):
        part.refresh_from_db()
        part.attempt = attempt
        _attempt(part, bar)


def _unclaimed(job: Job) -> Job | None:
    if job.status == Status.QUEUED:
        return job
    parts = job.parts.filter(status__in=ACTIVE).order_by("pk")
    return next(filter(None, map(_unclaimed, parts)), None)


def _attempt(job: Job, bar: Reporter) -> None:
    ended, outer = threading.Event(), os.environ.get(blobs.SCRATCH_VARIABLE, "")
    heart = threading.Thread(target=_beat, args=(job.pk, job.attempt, ended))
    heart.start()
    try:
        with attempts.folder(job.pk, job.attempt) as scratch:
            os.environ[blobs.SCRATCH_VARIABLE] = str(scratch)
            execute(_Console(job, bar))
    finally:
        os.environ[blobs.SCRATCH_VARIABLE] = outer
        ended.set()
        heart.join()


def _beat(job_id: int, attempt: int, ended: threading.Event) -> None:
    try:
        while not ended.wait(lifecycle.SILENCE.total_seconds() / 4):
            lifecycle.still_held(job_id, attempt)
    finally:
        connection.close()
