"""Which workers are alive, which of them may take a job, and telling them of it."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now

from msod_site import services
from msod_site.jobs.models import Job, Queue, Worker

SILENCE = timedelta(seconds=services.SILENCE_SECONDS)
SILENT = Q(seen_at__lt=Now() - SILENCE)
"""By the database's clock, since the clocks of several machines differ."""


def live_workers() -> list[Worker]:
    return list(Worker.objects.exclude(SILENT).order_by("pk"))


def queue_of(job: Job, workers: Sequence[Worker]) -> str:
    """The broker's queue for a job, given who is alive."""
    if job.home:
        return own_queue(job.home, job.queue)
    if job.queue == Queue.GPU and not any(Queue.GPU in worker.queues for worker in workers):
        return Queue.LONG.value
    return str(job.queue)


def own_queue(home: str, queue: str) -> str:
    """Where the jobs go that need one machine's files."""
    return f"{Queue.SHORT if queue == Queue.SHORT else Queue.LONG}.{home}"


def send(job_id: int) -> None:
    from msod_site.celery import RUN_JOB, app

    queue = queue_of(Job.objects.get(pk=job_id), live_workers())
    app.send_task(RUN_JOB, [job_id], queue=queue)
