"""Every change of a job's status. Each is one conditional update, so no two processes both win."""

from collections.abc import Sequence
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from msod_site.accounts.models import User
from msod_site.home import home_id
from msod_site.jobs import attempts, dispatch
from msod_site.jobs.dispatch import SILENCE, SILENT
from msod_site.jobs.models import ACTIVE, UNSUCCESSFUL, Job, LogLine, Queue, Status
from msod_site.storage import files

HEARTBEAT_SECONDS = min(SILENCE.total_seconds() / 5, 1.0)
SWEEP_SECONDS = min(SILENCE.total_seconds() / 4, 5.0)
MAX_LOSSES = 3
MOST_RESENT = 20
"""Of one queue in one sweep, which is more than its workers finish before the next."""
COMMAND = "a command"
"""The worker's name of a job that runs in the foreground."""

running: ContextVar[int | None] = ContextVar("running", default=None)
"""The id of the job whose function is being called."""
in_foreground: ContextVar[bool] = ContextVar("in_foreground", default=False)
claimed_at_birth: set[int] = set()
"""The foreground jobs that this process has created and not yet begun."""


def create(
    function: str,
    title: str,
    params: dict[str, Any],
    *,
    queue: Queue = Queue.SHORT,
    user: User | None = None,
    routine: bool = False,
    foreground: bool = False,
    here: bool = False,
) -> Job:
    """Make a job that will call `function(JobContext, **params)`.

    It goes to a worker when the transaction commits. With `foreground` it is claimed at birth
    instead, and the caller passes it to `foreground.run`. With `here`, only a worker on this
    MSOD_HOME takes it, because it needs this machine's files. So does a command's short job.
    """
    claim = {"status": Status.RUNNING, "attempt": 1, "worker": COMMAND}
    job = Job.objects.create(
        function=function,
        title=title[:300],
        params=params,
        queue=queue,
        created_by=user,
        routine=routine,
        home=home_id() if here or (foreground and queue == Queue.SHORT) else "",
        parent_id=running.get(),
        started_at=timezone.now() if foreground else None,
        **(claim if foreground else {}),
    )
    if foreground:
        claimed_at_birth.add(job.pk)
    else:
        _publish(job.pk)
    return job


@transaction.atomic
def claim(job_id: int, worker: str = COMMAND) -> int | None:
    """Take a waiting job and return the attempt's number. None if the message was a repeat."""
    won = Job.objects.filter(pk=job_id, status=Status.QUEUED).update(
        status=Status.RUNNING,
        attempt=F("attempt") + 1,
        worker=worker,
        turn="",
        seen_at=Now(),
        started_at=Coalesce("started_at", timezone.now()),
    )
    return Job.objects.get(pk=job_id).attempt if won else None


def held(job_id: int, attempt: int) -> QuerySet[Job]:
    """The job's row, for as long as this attempt may write to it."""
    return Job.objects.filter(pk=job_id, attempt=attempt, status=Status.RUNNING)


def beat(job_id: int, attempt: int) -> bool:
    return bool(held(job_id, attempt).update(seen_at=Now()))


def still_held(job_id: int, attempt: int) -> bool:
    """Beat on behalf of an attempt, and give it the benefit of the doubt if that fails."""
    try:
        return beat(job_id, attempt)
    except Error:
        connection.close()
        return True


@transaction.atomic
def take_turn(job_id: int, attempt: int, name: str) -> bool:
    """False while another job has it. A turn ends with its attempt, however that ends."""
    others = Job.objects.filter(status=Status.RUNNING, turn=name).exclude(pk=job_id)
    return not others.exists() and bool(held(job_id, attempt).update(turn=name))


@transaction.atomic
def finish(job_id: int, attempt: int, result: dict[str, Any]) -> None:
    row = held(job_id, attempt)
    checkpoint = row.values_list("checkpoint", flat=True).first()
    done = _end(row, job_id, Status.DONE, result=result, progress=1, checkpoint="")
    if done and checkpoint:
        transaction.on_commit(lambda: files.delete(checkpoint), robust=True)


def fail(job_id: int, attempt: int, cause: str) -> None:
    _end(held(job_id, attempt), job_id, Status.FAILED, error=cause)


@transaction.atomic
def park(job_id: int, attempt: int, parts: Sequence[int]) -> None:
    """Free the worker. The job is queued again once all its parts have ended."""
    if held(job_id, attempt).update(status=Status.WAITING):
        Job.objects.get(pk=job_id).parts.set(parts)
        follow_parts(job_id)


@transaction.atomic
def follow_parts(job_id: int) -> None:
    """Give a waiting job the progress of its parts, and wake it if they have all ended."""
    row = Job.objects.filter(pk=job_id, status=Status.WAITING)
    parts = Job.objects.filter(wholes=job_id).values_list("status", "progress")
    under_way = [progress for status, progress in parts if status in ACTIVE]
    ended = len(parts) - len(under_way)
    row.update(
        progress=(ended + sum(under_way)) / max(len(parts), 1),
        message=f"{ended} of {len(parts)} done",
    )
    if not under_way:
        _requeue(row, job_id)


@transaction.atomic
def cancel(job: Job) -> None:
    """Its process notices at its next write or heartbeat, and can write nothing more.

    The jobs that it created are cancelled too, unless another job is waiting for them.
    """
    if _end(Job.objects.filter(pk=job.pk, status__in=ACTIVE), job.pk, Status.CANCELLED):
        for child in job.children.filter(status__in=ACTIVE).order_by("-pk"):
            if not child.wholes.filter(status__in=ACTIVE).exists():
                cancel(child)


@transaction.atomic
def retry(job: Job) -> None:
    """Run a failed or cancelled job again, from its last checkpoint, with its parts that were."""
    ended = Job.objects.filter(status__in=UNSUCCESSFUL)
    fresh = {"error": "", "losses": 0, "started_at": None, "finished_at": None}
    if _requeue(ended.filter(pk=job.pk), job.pk, "Started again.", **fresh):
        for part in ended.filter(Q(parent=job) | Q(wholes=job)).distinct().order_by("pk"):
            retry(part)


def release(job_id: int, attempt: int) -> None:
    """Hand a job back because its worker is stopping. That is no fault of the job's."""
    _requeue(held(job_id, attempt), job_id, "The worker stopped. The next one will carry on.")


def lose(job_id: int, attempt: int, cause: str) -> None:
    """An attempt died. Queue the job again, unless that keeps happening."""
    row = held(job_id, attempt).filter(losses__lt=MAX_LOSSES - 1)
    if not _requeue(row, job_id, f"{cause} Trying again.", losses=F("losses") + 1):
        fail(job_id, attempt, f"{cause} Gave up after {MAX_LOSSES} attempts.")


def sweep() -> None:
    """Recover the jobs whose worker, message or wake-up was lost."""
    for job_id, attempt in attempts.abandoned():
        lose(job_id, attempt, "The process that ran it was killed.")
    silent = Job.objects.filter(SILENT, status=Status.RUNNING)
    if silent.exists():
        with transaction.atomic():
            for job in list(silent):
                lose(job.pk, job.attempt, "Its worker stopped answering.")
    resend(2 * SWEEP_SECONDS)
    for job in list(Job.objects.filter(status=Status.WAITING).order_by("-pk")):
        follow_parts(job.pk)


def resend(unclaimed_seconds: float = 0) -> None:
    """Only where a worker has room, or repeats would pile up behind a day of training."""
    since = Now() - timedelta(seconds=unclaimed_seconds)
    unclaimed = Job.objects.filter(status=Status.QUEUED, seen_at__lte=since)
    kinds = [Job(**kind) for kind in unclaimed.values("queue", "home").distinct()]
    for kind in dispatch.with_a_free_taker(kinds):
        alike = unclaimed.filter(queue=kind.queue, home=kind.home).order_by("pk")
        for job_id in list(alike.values_list("pk", flat=True)[:MOST_RESENT]):
            _requeue(unclaimed.filter(pk=job_id), job_id)


@transaction.atomic
def _end(row: QuerySet[Job], job_id: int, status: Status, **changes: Any) -> bool:
    if not row.update(status=status, finished_at=timezone.now(), **changes):
        return False
    for whole in Job.objects.filter(parts=job_id, status=Status.WAITING):
        follow_parts(whole.pk)
    return True


@transaction.atomic
def _requeue(row: QuerySet[Job], job_id: int, why: str = "", **changes: Any) -> bool:
    if not row.update(status=Status.QUEUED, seen_at=Now(), **changes):
        return False
    if why:
        LogLine.objects.create(job_id=job_id, text=why)
    _publish(job_id)
    return True


def _publish(job_id: int) -> None:
    if in_foreground.get() and not dispatch.live_workers():
        return
    transaction.on_commit(lambda: dispatch.send(job_id))
