from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from modeling.catalogue import find_model
from msod_site.commands import SiteCommand
from msod_site.storage import blobs


class Command(SiteCommand):
    help = "Write a saliency map, or a translator's pseudo-NIR, for each image, pair or cube."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", metavar="MODEL", help="the name that `train` printed")
        parser.add_argument("input", metavar="INPUT", type=Path, help="a folder, archive or file")
        parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="gets NAME.png")

    def run(self, **options: Any) -> dict[str, Any]:
        model = find_model(options["model"])
        # These load torch, which `--help` and a mistyped name should not wait for.
        from modeling.training.prediction import predict_files
        from modeling.training.predictors import load_predictor

        predictor = load_predictor(blobs.local_path(model.sha256))
        paths = predict_files(predictor, options["input"], options["out"])
        written = sum(1 for _ in tqdm(paths, unit=" images", leave=False, disable=None))
        return {"model": model.name, "images": written, "out": str(options["out"])}

    def summary(self, result: dict[str, Any]) -> str:
        return f"Images written to {result['out']}: {result['images']:,}."
