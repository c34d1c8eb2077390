from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from msod_site.commands import SiteCommand
from msod_site.recovery import restoring
from msod_site.reporting import progress_bar


class Command(SiteCommand):
    help = "Restore a backup into an empty installation, on either database and either store."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def run(self, **options: Any) -> dict[str, Any]:
        with progress_bar() as bar:
            return restoring.restore(options["file"], bar)

    def summary(self, result: dict[str, Any]) -> str:
        when = result["created_at"][:16].replace("T", " ")
        text = "Restored {rows:,} rows and {files:,} files".format(**result) + f" from {when} UTC."
        if lost := len(result["damaged"]):
            text += f"\nDamaged before the backup was made: {lost:,}. `msod verify` lists them."
        return text
