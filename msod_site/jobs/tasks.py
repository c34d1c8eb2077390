"""The one Celery task: claim a job, run it in a child process, and watch over it."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from typing import Any

from celery.signals import worker_shutting_down
from django.db import close_old_connections

from msod_site.celery import RUN_JOB, WORKER_VARIABLE, app
from msod_site.jobs import attempts, lifecycle
from msod_site.processes import python_module
from msod_site.storage import blobs

GRACE_SECONDS = 3
stopping = threading.Event()


@worker_shutting_down.connect
def _stop(**_: Any) -> None:
    stopping.set()


@app.task(name=RUN_JOB)
def run_job(job_id: int) -> None:
    if stopping.is_set():
        return
    close_old_connections()
    attempt = lifecycle.claim(job_id, os.environ[WORKER_VARIABLE])
    if attempt is None:
        return
    command = python_module("msod_site.jobs.child", job_id, attempt)
    with (
        attempts.folder(job_id, attempt) as scratch,
        # In a group of its own, so that Ctrl+C reaches the worker, which hands the job back.
        # Not a session: Linux may share the processor equally between those, however nice.
        subprocess.Popen(
            command,
            env=os.environ | {blobs.SCRATCH_VARIABLE: str(scratch)},
            stdin=subprocess.PIPE,
            process_group=0,
        ) as child,
    ):
        try:
            _watch(child, job_id, attempt)
        finally:
            child.kill()
    close_old_connections()  # Whatever broke the child's connection may have broken this one.
    if stopping.is_set():
        lifecycle.release(job_id, attempt)
    else:  # Changes nothing if the child recorded its own end.
        lifecycle.lose(job_id, attempt, _cause_of_death(child.returncode))


def _watch(child: subprocess.Popen[bytes], job_id: int, attempt: int) -> None:
    while not stopping.is_set():
        if _exits_within(child, lifecycle.HEARTBEAT_SECONDS):
            return
        if not lifecycle.still_held(job_id, attempt):
            _exits_within(child, GRACE_SECONDS)
            return


def _exits_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode is not None


def _cause_of_death(code: int) -> str:
    if code == -9:
        return "Its process was killed, perhaps for lack of memory."
    reason = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return f"Its process died ({reason})."
