from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets.models import Subset, Version
from datasets.versions.manifest import find_version
from modeling.catalogue import find_model
from modeling.detectors import DETECTORS
from modeling.evaluating.launch import entries_to_score, start_evaluation
from modeling.evaluating.maps import add_maps, clean_name, store_maps
from modeling.evaluating.methods import AUTO, Method
from modeling.metrics.catalogue import FIXATIONS, HEADLINE
from modeling.metrics.report import score_table
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.jobs import foreground
from msod_site.reporting import Reporter


class Command(SiteCommand):
    help = "Score a model, a detector or a folder of maps on a version, overall and by tag."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "model",
            metavar="MODEL",
            help="the name that `train` printed, a detector such as ft, or the name of some maps",
        )
        parser.add_argument("reference", metavar="VERSION", help="such as name@3")
        parser.add_argument(
            "--mode",
            "--form",
            default=AUTO,
            help="rgb, rgb2, rgbn or nir for a model; rgb, rgbn, spectral or control for a "
            "detector (default: every view or band that a sample has)",
        )
        parser.add_argument(
            "--maps", type=Path, help="a folder or archive of maps, to keep under the name MODEL"
        )
        parser.add_argument(
            "--subset", action="append", choices=Subset.values, help="repeatable (default: test)"
        )

    def run(self, **options: Any) -> dict[str, Any]:
        version, subsets = find_version(options["reference"]), options["subset"] or [Subset.TEST]
        name, mode = options["model"], options["mode"]
        if source := options["maps"]:
            name = clean_name(name)
            stored = store_maps(source, entries_to_score(version, subsets), Reporter())
            method = Method(maps=add_maps(version.dataset, name, stored), mode=mode)
        else:
            method = _find(name.strip(), mode, version)
        evaluation = start_evaluation(method, version, subsets=subsets, foreground=True)
        return foreground.run(evaluation.job)

    def summary(self, result: dict[str, Any]) -> str:
        rows = {"all": result} | {
            f"{facet}: {value}": scores
            for facet, values in result["by_tag"].items()
            for value, scores in values.items()
        }
        shown = (HEADLINE, [metric.key for metric in FIXATIONS.metrics])
        parts = [score_table(rows, keys) for keys in shown if result[keys[0]] is not None]
        if result["marks"]:
            parts.append(f"This result is marked: {', '.join(result['marks'])}.")
        return "\n\n".join(parts)


def _find(name: str, mode: str, version: Version) -> Method:
    """A detector's own name comes first, so that a script means the same everywhere."""
    if name.lower() in DETECTORS:
        return Method(detector=name.lower(), mode=mode)
    try:
        return Method(model=find_model(name), mode=mode)
    except UserError as error:
        if maps := version.dataset.map_sets.filter(name__iexact=name).first():
            return Method(maps=maps, mode=mode)
        ready = [key for key, info in DETECTORS.items() if not info.needs_fitting]
        raise UserError(f"{error} The detectors are: {', '.join(ready)}.") from error
