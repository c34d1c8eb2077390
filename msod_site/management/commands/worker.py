from typing import Any

from django.core.management.base import CommandParser

from msod_site.commands import SiteCommand
from msod_site.jobs.worker import QUEUES_HELP, this_worker, work


class Command(SiteCommand):
    help = "Run imports, merges, training and evaluation until stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queues", help=QUEUES_HELP)

    def run(self, **options: Any) -> dict[str, Any]:
        worker = this_worker(options["queues"])
        queues = ", ".join(worker.queues) or "none"
        news = f"Worker {worker} ({worker.device}) takes the queues: {queues}. Ctrl+C stops it."
        self.stderr.write(news, style_func=str)
        work(worker)
        return {}
