"""Time, peak memory and queries of one call, request or command. Linux only."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.db import connection
from django.test import Client

from tests.live import MSOD

# A child starts with its parent's peak memory on record, so a small process stands between them.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    interface: str
    seconds: float
    cpu_seconds: float
    peak_mb: float
    queries: int | None


@dataclass(frozen=True)
class Case:
    """`size` counts `unit`s of input, so two cases of one feature show how its cost grows."""

    feature: str
    size: float
    unit: str
    cost: Cost


def of_call(work: Callable[[], object], interface: str = "Python") -> Cost:
    """The memory is what the process gained at its peak."""
    queries = 0

    def count(execute: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal queries
        queries += 1
        return execute(*arguments)

    Path("/proc/self/clear_refs").write_text("5")
    before, started, cpu = _peak_mb(), time.perf_counter(), time.process_time()
    with connection.execute_wrapper(count):
        work()
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    return Cost(interface, seconds, cpu, _peak_mb() - before, queries)


def of_request(client: Client, url: str, method: str = "get", **options: Any) -> Cost:
    """One request, to the last byte of its answer. It must succeed."""

    def ask() -> None:
        response = getattr(client, method)(url, **options)
        if response.status_code >= 400:
            raise RuntimeError(f"{url} answered {response.status_code}: {response.content[:300]!r}")
        for _ in response:
            pass

    return of_call(ask, "API" if url.startswith("/api/") else "page")


def of_command(*arguments: object) -> Cost:
    """`msod` as a whole process. The memory is its largest process's, mapped files included."""
    with tempfile.TemporaryFile("w+") as said:
        command = [sys.executable, "-c", LAUNCHER, *MSOD, *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=said)
        if done.returncode:
            said.seek(0)
            raise RuntimeError(f"msod {arguments} failed: {said.read()[-1000:]}")
    seconds, cpu, peak = map(float, done.stdout.split())
    return Cost("command", seconds, cpu, peak, None)


def _peak_mb() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
