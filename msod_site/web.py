"""The web server: `python -m msod_site.web HOST PORT`."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from msod_site.processes import end_with_parent, start_django


def _end_with_the_server() -> None:
    """Granian's own processes would outlive a killed one, and keep the port."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)


def load(target: str) -> Callable[..., Any]:
    """In each of the server's processes. The one that starts them needs no Django."""
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    start_django()
    from django.core.handlers.wsgi import WSGIHandler
    from django.urls import get_resolver

    application = WSGIHandler()
    get_resolver().check()  # Import the views now, not during someone's first request.
    gc.freeze()
    return application


def main(host: str, port: int) -> None:
    end_with_parent(signal.SIGTERM)
    server = Granian(
        "msod",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        workers=2,
        # Few threads: more only queue up on SQLite's one write lock.
        blocking_threads=4,
        respawn_failed_workers=True,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
    )
    server.serve(target_loader=load)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
