from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from modeling.metrics.folders import score_folders
from modeling.metrics.report import score_table
from msod_site.commands import PlainCommand


class Command(PlainCommand):
    help = "Score a folder of saliency maps against a folder of masks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("maps", metavar="MAPS", type=Path, help="a grey image for every mask")
        parser.add_argument("masks", metavar="MASKS", type=Path, help="the ground truth")

    def run(self, **options: Any) -> dict[str, Any]:
        summary, unmatched = score_folders(options["maps"], options["masks"])
        return summary.numbers() | {"unmatched_maps": unmatched}

    def summary(self, result: dict[str, Any]) -> str:
        unmatched = result["unmatched_maps"]
        note = f"\nMaps left out for lack of a mask: {unmatched:,}." if unmatched else ""
        return score_table({"all": result}) + note
