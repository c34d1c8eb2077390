"""Keeping the site's and the worker's processes running, and stopping them together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from msod_site.allocation import without_collection
from msod_site.errors import UserError

logger = logging.getLogger(__name__)
STARTUP_SECONDS = 10
STOP_SECONDS = 15


def python_module(name: str, *args: object) -> list[str]:
    # -P: a lab's working folder often has its own `datasets`, which must not shadow ours.
    return [sys.executable, "-P", "-m", name, *map(str, args)]


def start_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "msod_site.settings"
    with without_collection(for_good=True):
        django.setup()


def end_with_parent(how: signal.Signals) -> None:
    """Signal this process when its parent ends, however it does: the parent holds our stdin."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), how)

    threading.Thread(target=wait, daemon=True).start()


def supervise(commands: dict[str, list[str]], tick: Callable[[], None]) -> None:
    """Run the named commands until Ctrl+C or SIGTERM, and restart any that dies.

    `tick` is called a few times a second.
    """
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    running = {name: _start(command) for name, command in commands.items()}
    try:
        while not stop.wait(0.2):
            for name, (process, started) in running.items():
                if process.poll() is None or stop.is_set():
                    continue
                if process.returncode > 0 and time.monotonic() - started < STARTUP_SECONDS:
                    raise UserError(f"The {name} could not start. Its messages are above.")
                logger.warning("The %s stopped unexpectedly. Starting it again.", name)
                running[name] = _start(commands[name])
            tick()
    finally:
        _stop([process for process, _ in running.values()])


def _start(command: list[str]) -> tuple[subprocess.Popen[bytes], float]:
    return subprocess.Popen(command, stdin=subprocess.PIPE), time.monotonic()


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
