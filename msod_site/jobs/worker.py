"""A worker: one Celery process per lane, so that training never holds up an import."""

import logging
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.db import Error, close_old_connections
from django.db.models.functions import Now

from msod_site import celery
from msod_site.accounts.sessions import SessionStore
from msod_site.errors import UserError, describe
from msod_site.home import home_id
from msod_site.jobs import dispatch, lifecycle
from msod_site.jobs.models import Queue, Worker
from msod_site.processes import python_module, supervise
from msod_site.storage import cache

logger = logging.getLogger(__name__)
QUEUES_HELP = "any of short,long,gpu, or none (default: all that this machine can run)"
REMEMBERED = timedelta(days=1)
"""How long the workers page goes on showing a worker that vanished."""
_NAME_THE_GPU = """
import torch
from msod_site.devices import best_device
kind = best_device().type
print(torch.cuda.get_device_name() if kind == "cuda" else "Apple GPU" if kind == "mps" else "")
"""


def this_worker(chosen: str | None) -> Worker:
    """Not yet saved. `chosen` is the `--queues` option."""
    gpu = _gpu()
    able = [queue.value for queue in Queue if gpu or queue != Queue.GPU]
    queues = able if chosen is None else [name.strip() for name in chosen.lower().split(",")]
    if queues == ["none"]:
        queues = []
    if Queue.GPU in queues and not gpu:
        raise UserError("--queues: PyTorch finds no GPU on this machine.")
    if wrong := set(queues) - set(able):
        raise UserError(f'--queues: "{wrong.pop()}" is not short, long or gpu.')
    return Worker(
        name=f"{socket.gethostname()}:{os.getpid()}",
        home=home_id(),
        device=gpu or f"CPU, {os.cpu_count()} cores",
        queues=[queue for queue in able if queue in queues],
    )


def work(
    worker: Worker,
    beside: dict[str, list[str]] | None = None,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Run jobs, and any other commands given, until told to stop."""
    lanes = {
        Queue.SHORT: [dispatch.own_queue(worker.home), *{*worker.queues} & {Queue.SHORT.value}],
        Queue.LONG: [queue for queue in worker.queues if queue != Queue.SHORT],
    }
    celery.check_broker()
    consumers = {
        f"worker for {lane} jobs": python_module("msod_site.celery", worker.name, lane, *queues)
        for lane, queues in lanes.items()
        if queues
    }

    def beat() -> None:
        fields = {
            name: getattr(worker, name) for name in ("home", "device", "queues", "started_at")
        }
        if Worker.objects.update_or_create(fields | {"seen_at": Now()}, name=worker.name)[1]:
            Worker.objects.filter(seen_at__lt=Now() - REMEMBERED).delete()
            lifecycle.resend()

    seconds_between: dict[Callable[[], None], float] = {
        beat: lifecycle.SWEEP_SECONDS,
        lifecycle.sweep: lifecycle.SWEEP_SECONDS,
        cache.trim: 300,
        SessionStore.clear_expired: 3600,
    }
    due = dict.fromkeys(seconds_between, 0.0)

    def tick() -> None:
        for chore, seconds in seconds_between.items():
            if time.monotonic() >= due[chore]:
                due[chore] = time.monotonic() + seconds
                _try(chore)
        on_tick()

    try:
        supervise((beside or {}) | consumers, tick)
    finally:
        with suppress(Error):
            Worker.objects.filter(name=worker.name).delete()


def _try(chore: Callable[[], None]) -> None:
    try:
        close_old_connections()
        chore()
    except Exception as error:
        trace = not isinstance(error, Error | OSError)
        logger.warning(
            "%s will be tried again: %s", chore.__name__, describe(error), exc_info=trace
        )


def _gpu() -> str:
    """Its name, or nothing. Asking PyTorch takes seconds, so only where there is a driver."""
    if not (shutil.which("nvidia-smi") or Path("/dev/kfd").exists() or sys.platform == "darwin"):
        return ""
    command = [sys.executable, "-P", "-c", _NAME_THE_GPU]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.strip()
