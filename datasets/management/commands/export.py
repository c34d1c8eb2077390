from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets.versions.export import start_export
from datasets.versions.manifest import find_version
from msod_site.commands import SiteCommand
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Write a version as DIR/SUBSET/{rgb,nir,gt}/NAME.png, with a manifest.json."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("reference", metavar="VERSION", help="such as name@3")
        parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
        parser.add_argument("--format", choices=["folders"], default="folders")

    def run(self, **options: Any) -> dict[str, Any]:
        version = find_version(options["reference"])
        return foreground.run(start_export(version, options["folder"], foreground=True))

    def summary(self, result: dict[str, Any]) -> str:
        return f"Wrote {result['version']} to {result['folder']} ({result['files']:,} files)."
