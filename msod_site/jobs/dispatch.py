"""Which workers are alive, which of them may take a job, and telling them of it."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now

from msod_site import services
from msod_site.jobs.models import SLOTS, Job, Queue, Status, Worker

logger = logging.getLogger(__name__)
SILENCE = timedelta(seconds=services.SILENCE_SECONDS)
SILENT = Q(seen_at__lt=Now() - SILENCE)
"""By the database's clock, since the clocks of several machines differ."""


def live_workers() -> list[Worker]:
    return list(Worker.objects.exclude(SILENT).order_by("pk"))


def own_queue(home: str) -> str:
    """Where the jobs go that need the files of one machine."""
    return f"home.{home}"


def queue_of(job: Job, workers: Sequence[Worker]) -> str:
    """The broker's queue for a job, given who is alive."""
    if job.home:
        return own_queue(job.home)
    if job.queue == Queue.GPU and not any(Queue.GPU in worker.queues for worker in workers):
        return Queue.LONG.value
    return str(job.queue)


def takers(job: Job, workers: Sequence[Worker]) -> list[Worker]:
    queue = queue_of(job, workers)
    return [worker for worker in workers if queue in (*worker.queues, own_queue(worker.home))]


def with_a_free_taker(jobs: Iterable[Job]) -> list[Job]:
    workers = live_workers()
    running = Job.objects.filter(status=Status.RUNNING).only("worker", "queue", "home")
    busy = Counter((job.worker, job.lane) for job in running)
    return [
        job
        for job in jobs
        if any(busy[worker.name, job.lane] < SLOTS[job.lane] for worker in takers(job, workers))
    ]


def obstacle(job: Job, workers: Sequence[Worker]) -> str:
    """Why no live worker can take a queued job, and what to do. Empty if one can."""
    if takers(job, workers):
        return ""
    if job.home:
        return "It needs the files of the machine where it was started, and none runs there."
    if not workers:
        return "None is running. Start one with “msod worker”."
    queue = queue_of(job, workers)
    return f"None serves the {queue} queue. Start one with “msod worker --queues {queue}”."


def send(job_id: int) -> None:
    """If the broker is away, the row is still there and the sweep sends it later."""
    from msod_site.celery import RUN_JOB, app

    try:
        queue = queue_of(Job.objects.get(pk=job_id), live_workers())
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(RUN_JOB, [job_id], queue=queue, connection=connection, retry=False)
    except Exception as error:
        logger.warning("Job %s will be sent to the workers later: %s", job_id, error)
