import ipaddress
import os
import socket
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils.module_loading import import_string

from msod_site import environment
from msod_site.accounts.first_admin import setup_path
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.jobs.worker import QUEUES_HELP, this_worker, work
from msod_site.processes import python_module


class Command(SiteCommand):
    help = "Start the site and a worker. Ctrl+C stops both."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 opens it to the lab")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--demo", action="store_true", help="add a synthetic dataset, once")
        parser.add_argument("--queues", help=f"for its worker: {QUEUES_HELP}")

    def run(self, **options: Any) -> dict[str, Any]:
        worker = this_worker(options["queues"])
        address, port = _free_address(options["host"], options["port"])
        ip = ipaddress.ip_address(address)
        if not (ip.is_loopback or settings.URL or environment.items("MSOD_ALLOWED_HOSTS")):
            os.environ["MSOD_ALLOWED_HOSTS"] = "*"  # Colleagues may know this machine by any name.
        name = f"[{address}]" if ip.version == 6 else address
        if ip.is_loopback:
            os.environ["MSOD_ALLOWED_HOSTS"] = ",".join([*settings.ALLOWED_HOSTS, name])
        url = f"http://{'localhost' if ip.is_unspecified else name}:{port}"
        if options["demo"]:
            import_string("modeling.demo.offer")()

        announced = False

        def announce() -> None:
            nonlocal announced
            if not announced and _answers("localhost" if ip.is_unspecified else address, port):
                announced = True
                self._announce(url)

        work(worker, {"site": python_module("msod_site.web", address, port)}, announce)
        return {}

    def _announce(self, url: str) -> None:
        self.stdout.write(f"MSOD is running at {url}/ with its data in {settings.HOME}")
        if settings.URL:
            self.stdout.write(f"People reach it at {settings.URL}/")
        if path := setup_path():
            link = f"{settings.URL or url}{path}"
            self.stdout.write(f"\nOpen this link to create the first admin:\n\n  {link}\n")
        self.stdout.write("Ctrl+C stops it.")
        self.stdout.flush()


def _free_address(host: str, port: int) -> tuple[str, int]:
    """The server shares its port among its processes, so it would not notice another copy."""
    if not 0 <= port <= 65535:
        raise UserError(f"--port must be from 0 to 65535, not {port}.")
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(address, family=family) as probe:
            return probe.getsockname()[:2]
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise UserError(
            f"Can't listen on {host}:{port}: {cause}. Choose another --host or --port."
        ) from error


def _answers(address: str, port: int) -> bool:
    try:
        socket.create_connection((address, port), timeout=1).close()
    except OSError:
        return False
    return True
