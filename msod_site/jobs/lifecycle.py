"""Every change of a job's status. Each is one conditional update, so no two processes both win."""

from datetime import timedelta
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from msod_site.accounts.models import User
from msod_site.jobs.models import ACTIVE, Job, LogLine, Queue, Status

HEARTBEAT_SECONDS = 1.0
SILENCE = timedelta(seconds=60)
"""After this long without a heartbeat or a claim, the worker or the message counts as lost."""
MAX_LOSSES = 3


def create(
    function: str,
    title: str,
    params: dict[str, Any],
    *,
    queue: Queue = Queue.SHORT,
    user: User | None = None,
    routine: bool = False,
    foreground: bool = False,
) -> Job:
    """Make a job that will call `function(JobContext, **params)`.

    It goes to a worker when the transaction commits. With `foreground` it is claimed at birth
    instead, and the caller passes it to `foreground.run`.
    """
    claimed = {"status": Status.RUNNING, "attempt": 1, "started_at": timezone.now()}
    job = Job.objects.create(
        function=function,
        title=title[:300],
        params=params,
        queue=queue,
        created_by=user,
        routine=routine,
        **(claimed if foreground else {}),
    )
    if not foreground:
        _publish(job.pk)
    return job


def claim(job_id: int) -> int | None:
    """Take a waiting job and return the attempt's number. None if the message was a repeat."""
    now = timezone.now()
    with transaction.atomic():
        won = Job.objects.filter(pk=job_id, status=Status.QUEUED).update(
            status=Status.RUNNING,
            attempt=F("attempt") + 1,
            seen_at=now,
            started_at=Coalesce("started_at", now),
        )
        return Job.objects.get(pk=job_id).attempt if won else None


def held(job_id: int, attempt: int) -> QuerySet[Job]:
    """The job's row, for as long as this attempt may write to it."""
    return Job.objects.filter(pk=job_id, attempt=attempt, status=Status.RUNNING)


def beat(job_id: int, attempt: int) -> bool:
    return bool(held(job_id, attempt).update(seen_at=timezone.now()))


def finish(job_id: int, attempt: int, result: dict[str, Any]) -> None:
    row = held(job_id, attempt)
    checkpoint = row.values_list("checkpoint", flat=True).first()
    done = row.update(
        status=Status.DONE, result=result, progress=1, checkpoint="", finished_at=timezone.now()
    )
    if done and checkpoint:
        transaction.on_commit(lambda: default_storage.delete(checkpoint))


def fail(job_id: int, attempt: int, cause: str) -> None:
    held(job_id, attempt).update(status=Status.FAILED, error=cause, finished_at=timezone.now())


def cancel(job: Job) -> None:
    """Its process notices at its next write or heartbeat, and can write nothing more."""
    Job.objects.filter(pk=job.pk, status__in=ACTIVE).update(
        status=Status.CANCELLED, finished_at=timezone.now()
    )


def retry(job: Job) -> None:
    """Run a failed or cancelled job again, from its last checkpoint."""
    ended = Job.objects.filter(pk=job.pk, status__in=(Status.FAILED, Status.CANCELLED))
    _requeue(ended, job.pk, "Started again.", error="", losses=0, started_at=None, finished_at=None)


def release(job_id: int, attempt: int) -> None:
    """Hand a job back because its worker is stopping. That is no fault of the job's."""
    _requeue(held(job_id, attempt), job_id, "The worker stopped. The next one will carry on.")


def lose(job_id: int, attempt: int, cause: str) -> None:
    """An attempt died. Queue the job again, unless that keeps happening."""
    row = held(job_id, attempt).filter(losses__lt=MAX_LOSSES - 1)
    if not _requeue(row, job_id, f"{cause} Trying again.", losses=F("losses") + 1):
        fail(job_id, attempt, f"{cause} Gave up after {MAX_LOSSES} attempts.")


def sweep() -> None:
    """Recover the jobs whose worker or message was lost."""
    for job in Job.objects.filter(status__in=ACTIVE, seen_at__lt=timezone.now() - SILENCE):
        if job.status == Status.RUNNING:
            lose(job.pk, job.attempt, "Its worker stopped answering.")
        elif Job.objects.filter(pk=job.pk, seen_at=job.seen_at).update(seen_at=timezone.now()):
            _publish(job.pk)


def _requeue(row: QuerySet[Job], job_id: int, why: str, **changes: Any) -> bool:
    if not row.update(status=Status.QUEUED, seen_at=timezone.now(), **changes):
        return False
    LogLine.objects.create(job_id=job_id, text=why)
    _publish(job_id)
    return True


def _publish(job_id: int) -> None:
    def send() -> None:
        from msod_site.celery import RUN_JOB, app

        app.send_task(RUN_JOB, [job_id], queue=Job.objects.get(pk=job_id).queue)

    # Robust: if the broker is away, the row is still there and the sweep sends it later.
    transaction.on_commit(send, robust=True)
