from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from msod_site.commands import SiteCommand
from msod_site.recovery import backups
from msod_site.reporting import progress_bar


class Command(SiteCommand):
    help = "Save the database and the store in one file. People can go on working."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="if the file exists")

    def run(self, **options: Any) -> dict[str, Any]:
        with progress_bar() as bar:
            return backups.write(options["file"], bar, replace=options["replace"])

    def failed(self, result: dict[str, Any]) -> bool:
        return bool(result["damaged"])

    def summary(self, result: dict[str, Any]) -> str:
        size = f"{result['bytes'] / 1e6:,.1f} MB"
        text = "Saved {rows:,} rows and {files:,} files in {file}".format(**result) + f" ({size})."
        if lost := len(result["damaged"]):
            text += f"\nMissing or corrupt, and so left out: {lost:,}. `msod verify` lists them."
        return text
