from argparse import BooleanOptionalAction
from typing import Any

from django.core.management.base import CommandParser

from datasets.catalogue import find_dataset
from datasets.versions.freeze import DEFAULT_RATIO, start_freeze
from msod_site.commands import SiteCommand
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Make a version of a dataset, split by a ratio and stratified by situation."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="the dataset")
        parser.add_argument("--ratio", default=DEFAULT_RATIO, help="train:val:test (%(default)s)")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument(
            "--unlabelled",
            action=BooleanOptionalAction,
            help="include samples without ground truth (default: only if none has any)",
        )
        parser.add_argument("--notes", default="")

    def run(self, **options: Any) -> dict[str, Any]:
        job = start_freeze(
            find_dataset(options["name"]),
            options["ratio"],
            options["seed"],
            unlabelled=options["unlabelled"],
            notes=options["notes"],
            foreground=True,
        )
        return foreground.run(job)

    def summary(self, result: dict[str, Any]) -> str:
        counts = ", ".join(f"{result['counts'][part]:,} {part}" for part in result["counts"])
        return f"{result['version']}: {counts}\nhash {result['hash']}"
