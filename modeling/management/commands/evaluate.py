from typing import Any

from django.core.management.base import CommandParser

from datasets.versions.manifest import find_version
from modeling.catalogue import find_model
from modeling.launch import start_evaluation
from modeling.metrics.report import score_table
from msod_site.commands import SiteCommand
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Score a model on a version's test subset, overall and by tag."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", metavar="MODEL", help="the name that `train` printed")
        parser.add_argument("reference", metavar="VERSION", help="such as name@3")

    def run(self, **options: Any) -> dict[str, Any]:
        model, version = find_model(options["model"]), find_version(options["reference"])
        return foreground.run(start_evaluation(model, version, foreground=True).job)

    def summary(self, result: dict[str, Any]) -> str:
        tagged = {
            f"{facet}: {value}": scores
            for facet, values in result["by_tag"].items()
            for value, scores in values.items()
        }
        return score_table({"all": result} | tagged)
