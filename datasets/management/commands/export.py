from argparse import BooleanOptionalAction
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets.formats.exports.contents import CUBE_FORMATS, FORMATS, PARTS, USUAL_PARTS
from datasets.versions.export import start_export
from datasets.versions.manifest import find_version
from msod_site.commands import SiteCommand
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Write a version as DIR/SUBSET/{rgb,nir,gt}/NAME.png, or in another format."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("reference", metavar="VERSION", help="such as name@3")
        add("folder", metavar="DIR", type=Path, help="a new or empty folder")
        add("--format", choices=FORMATS, default="folders")
        add("--cubes", choices=CUBE_FORMATS, default="envi")
        for part, label in PARTS.items():
            usual = part in USUAL_PARTS
            help_text = f"{label.lower()} (default: {'yes' if usual else 'no'})"
            add(f"--{part}", dest=part, action=BooleanOptionalAction, default=usual, help=help_text)

    def run(self, **options: Any) -> dict[str, Any]:
        job = start_export(
            find_version(options["reference"]),
            options["folder"],
            format=options["format"],
            cubes=options["cubes"],
            parts=[part for part in PARTS if options[part]],
            foreground=True,
        )
        return foreground.run(job)

    def summary(self, result: dict[str, Any]) -> str:
        purged = " An observer's fixations were purged from it." if result["purged"] else ""
        return (
            f"Wrote {result['version']} to {result['folder']} ({result['files']:,} files).{purged}"
        )
