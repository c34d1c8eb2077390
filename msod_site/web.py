"""The web server: `python -m msod_site.web HOST PORT`."""

import signal
import sys

from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from msod_site.processes import end_with_parent


def load(target: str) -> WSGIHandler:
    application = get_wsgi_application()
    get_resolver().check()  # Import the views now, not during someone's first request.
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
