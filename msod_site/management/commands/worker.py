from typing import Any

from msod_site.commands import SiteCommand
from msod_site.jobs.worker import work


class Command(SiteCommand):
    help = "Run imports, merges, training and evaluation until stopped."

    def run(self, **options: Any) -> dict[str, Any]:
        self.stderr.write("The worker is waiting for jobs. Ctrl+C stops it.", style_func=str)
        work()
        return {}
