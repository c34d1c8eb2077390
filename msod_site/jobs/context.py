"""What a job's function is given, and the one place that calls such a function."""

import logging
import math
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.utils.module_loading import import_string

from msod_site.errors import UserError, describe
from msod_site.jobs import lifecycle
from msod_site.jobs.models import UNSUCCESSFUL, Job, LogLine, Picture, Point, Status
from msod_site.reporting import Reporter
from msod_site.storage import blobs, files

logger = logging.getLogger(__name__)
PROGRESS_SECONDS = 0.25


class Stopped(BaseException):
    """The job was cancelled or taken over. Not an Exception, so that no handler swallows it."""


class _Waiting(BaseException):
    def __init__(self, parts: list[int]) -> None:
        self.parts = parts


class JobContext(Reporter):
    """One attempt at a job. Every write through it first checks that the attempt still holds."""

    def __init__(self, job: Job, attempt: int) -> None:
        self.job = job
        self.attempt = attempt
        self._reported_at = 0.0

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """The transaction for a job's own writes. Do no image work inside it."""
        with transaction.atomic():
            if not lifecycle.beat(self.job.pk, self.attempt):
                raise Stopped
            yield

    def finish(self, result: dict[str, Any]) -> None:
        """Call last inside `atomic`, when the writes there must not be repeated after a crash.

        Otherwise just return the result from the function.
        """
        lifecycle.finish(self.job.pk, self.attempt, result)

    def wait_for(self, children: Sequence[Job]) -> None:
        """Return if these jobs are all done, and refuse if one failed or was cancelled.

        Otherwise the worker is freed, and the function is called again from the top once they
        have ended. So create them once, inside `atomic`, and call this outside it.
        """
        parts = list(Job.objects.filter(pk__in=[child.pk for child in children]).order_by("pk"))
        if all(part.status == Status.DONE for part in parts):
            return
        broken = [part for part in parts if part.status in UNSUCCESSFUL]
        if not broken:
            raise _Waiting([part.pk for part in parts])
        with self.atomic():
            self.job.parts.set(parts)  # So that a retry finds them.
        if failed := next((part for part in broken if part.status == Status.FAILED), None):
            raise UserError(f"{failed.title} failed: {failed.error}")
        raise UserError(f"{broken[0].title} was cancelled.")

    def wait_for_turn(self, name: str, message: str) -> None:
        """Return once no other running job, on any machine, has asked for this name."""
        while not lifecycle.take_turn(self.job.pk, self.attempt, name):
            self.progress(0, 1, message)
            time.sleep(lifecycle.HEARTBEAT_SECONDS)
            lifecycle.sweep()

    def progress(self, done: float, total: float, message: str = "") -> None:
        if done < total and time.monotonic() - self._reported_at < PROGRESS_SECONDS:
            return
        self._reported_at = time.monotonic()
        row = lifecycle.held(self.job.pk, self.attempt)
        if not row.update(progress=min(done / total, 1) if total else 0, message=message[:300]):
            raise Stopped

    def log(self, text: str) -> None:
        with self.atomic():
            LogLine.objects.create(job=self.job, text=text)

    def scalars(self, step: int, values: dict[str, float]) -> None:
        finite = {name: float(value) for name, value in values.items() if math.isfinite(value)}
        with self.atomic():
            Point.objects.create(job=self.job, step=step, values=finite)

    def picture(self, caption: str, png: bytes) -> None:
        sha256 = blobs.put_bytes(png)
        with self.atomic():
            Picture.objects.create(job=self.job, caption=caption[:300], sha256=sha256)

    def save_checkpoint(self, path: Path) -> None:
        # Not shared with any other attempt, so that each can delete its own.
        prefix = f"checkpoints/{self.job.pk}-{self.attempt}-"
        unused = name = prefix + blobs.put_file(path, naming=lambda sha256: prefix + sha256)
        try:
            with self.atomic():
                Job.objects.filter(pk=self.job.pk).update(checkpoint=name)
            unused, self.job.checkpoint = self.job.checkpoint, name
        finally:
            if unused and unused != self.job.checkpoint:
                files.delete(unused)

    def load_checkpoint(self) -> Path | None:
        try:
            return files.local_path(self.job.checkpoint) if self.job.checkpoint else None
        except files.Damaged:
            self.log("The checkpoint is missing or corrupt. Starting from the beginning.")
            return None


def execute(context: JobContext) -> None:
    """Call the job's function and record how it ended."""
    job = context.job
    outer = lifecycle.running.set(job.pk)
    try:
        context.finish(import_string(job.function)(context, **job.params) or {})
    except Stopped:
        pass
    except _Waiting as waiting:
        lifecycle.park(job.pk, context.attempt, waiting.parts)
    except (UserError, OSError) as error:
        lifecycle.fail(job.pk, context.attempt, describe(error))
    except OperationalError, InterfaceError:
        raise  # The database is away or full. That costs the attempt, and not the job.
    except Exception as error:
        logger.exception("Job %s crashed", job.pk)
        LogLine.objects.create(job=job, text=traceback.format_exc())
        lifecycle.fail(job.pk, context.attempt, f"Unexpected {describe(error)}")
    finally:
        lifecycle.running.reset(outer)
