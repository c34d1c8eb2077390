"""Running a job inside a command, with a progress bar. The site shows it like any other."""

import sys
import threading
from typing import Any

from django.db import connection
from tqdm import tqdm

from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext, execute
from msod_site.jobs.models import Job, Status


class _Console(JobContext):
    def __init__(self, job: Job, bar: tqdm) -> None:
        super().__init__(job, job.attempt)
        self.bar = bar

    def progress(self, done: float, total: float, message: str = "") -> None:
        super().progress(done, total, message)
        self.bar.set_description_str(message, refresh=False)
        self.bar.update((done / total if total else 0) - self.bar.n)

    def log(self, text: str) -> None:
        super().log(text)
        self.bar.write(text, file=sys.stderr)


def run(job: Job) -> dict[str, Any]:
    """Run a job that was created with `foreground=True`, and return its result."""
    ended = threading.Event()
    heart = threading.Thread(target=_beat, args=(job.pk, job.attempt, ended))
    heart.start()
    layout = "{percentage:3.0f}% |{bar:24}| {elapsed} {desc}"
    try:
        with tqdm(total=1, bar_format=layout, leave=False, disable=None, miniters=0) as bar:
            execute(_Console(job, bar))
    except KeyboardInterrupt:
        lifecycle.cancel(job)
        raise
    finally:
        ended.set()
        heart.join()
    job.refresh_from_db()
    if job.status == Status.DONE:
        return job.result
    raise UserError(job.error or "The job was cancelled or taken over by a worker.")


def _beat(job_id: int, attempt: int, ended: threading.Event) -> None:
    try:
        while not ended.wait(lifecycle.SILENCE.total_seconds() / 4):
            lifecycle.beat(job_id, attempt)
    finally:
        connection.close()
