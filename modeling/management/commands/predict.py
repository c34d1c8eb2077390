import os
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from modeling.detectors import DETECTORS, FORMS, load_detector, load_fitted
from modeling.predicting import Read, predict_files
from modeling.training.settings.quick import MODES
from msod_site.commands import SiteCommand
from msod_site.errors import UserError


class Command(SiteCommand):
    help = "Write a saliency map, or a translator's pseudo-NIR, for each image, pair or cube."

    def add_arguments(self, parser: CommandParser) -> None:
        ready = ", ".join(name for name, info in DETECTORS.items() if not info.needs_fitting)
        parser.add_argument("model", metavar="MODEL", help=f"a trained model, or one of {ready}")
        parser.add_argument("input", metavar="INPUT", type=Path, help="a folder, archive or file")
        parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="gets NAME.png")
        parser.add_argument(
            "--form",
            choices=["auto", *FORMS],
            default="auto",
            help="a detector's form; auto uses the extra bands where a sample has them",
        )
        parser.add_argument(
            "--mode", choices=MODES, default="auto", help="the views that a trained model is shown"
        )

    def prepare(self) -> None:
        """A detector needs no database, so `_stored` sets the site up only when it is wanted."""

    def run(self, **options: Any) -> dict[str, Any]:
        name, form, mode = options["model"].strip().lower(), options["form"], options["mode"]
        read: Read
        if name in DETECTORS:
            _refuse_mode(name, mode)
            read = load_detector(name, form).read
        else:
            name, read = self._stored(options["model"], form, mode)
        paths = predict_files(read, options["input"], options["out"])
        written = sum(1 for _ in tqdm(paths, unit=" images", leave=False, disable=None))
        return {"model": name, "images": written, "out": str(options["out"])}

    def summary(self, result: dict[str, Any]) -> str:
        return f"Images written to {result['out']}: {result['images']:,}."

    def _stored(self, name: str, form: str, mode: str) -> tuple[str, Read]:
        import django
        from django.apps import apps

        if not apps.ready:
            os.environ["DJANGO_SETTINGS_MODULE"] = "msod_site.settings"
            django.setup()
        super().prepare()
        from modeling.catalogue import find_model
        from msod_site.storage import blobs

        try:
            model = find_model(name)
        except UserError as error:
            raise UserError(f"{error} The detectors are: {', '.join(DETECTORS)}.") from None
        if model.kind == model.Kind.DETECTOR:
            _refuse_mode(model.name, mode)
            return model.name, load_fitted(blobs.local_path(model.sha256), form).read
        if form != "auto":
            raise UserError(f"{model.name} is a trained model. Use --mode, not --form.")
        # This loads torch, which a mistyped name should not wait for.
        from modeling.training.predictors import load_predictor

        return model.name, load_predictor(blobs.local_path(model.sha256), mode=mode).predict


def _refuse_mode(name: str, mode: str) -> None:
    if mode != "auto":
        raise UserError(f"{name} is a detector. Use --form, not --mode.")
