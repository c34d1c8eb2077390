from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.core.management.base import CommandParser
from tqdm import tqdm

from modeling.detectors import DETECTORS, FORMS, load_detector
from modeling.predicting import holds_detector, open_file, predict_files
from modeling.training.settings.quick import MODES
from msod_site.allocation import without_collection
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.processes import start_django

if TYPE_CHECKING:
    from modeling.training.predictors import Predictor


class Command(SiteCommand):
    help = "Write a saliency map, or a translator's pseudo-NIR, for each image, pair or cube."

    def add_arguments(self, parser: CommandParser) -> None:
        ready = ", ".join(name for name, info in DETECTORS.items() if not info.needs_fitting)
        parser.add_argument(
            "model",
            metavar="MODEL",
            help=f"a model, its .safetensors file, or: {ready}",
        )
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
        """A detector or a file needs no database, so only `_find` sets the site up."""

    def run(self, **options: Any) -> dict[str, Any]:
        name, form, mode = options["model"].strip(), options["form"], options["mode"]
        name, file = (name.lower(), None) if name.lower() in DETECTORS else self._find(name)
        with without_collection(for_good=True):  # It may load torch.
            predictor = _open(name, file, form, mode)
        paths = predict_files(predictor, options["input"], options["out"])
        written = sum(1 for _ in tqdm(paths, unit=" images", leave=False, disable=None))
        return {"model": name, "images": written, "out": str(options["out"])}

    def summary(self, result: dict[str, Any]) -> str:
        return f"Images written to {result['out']}: {result['images']:,}."

    def _find(self, name: str) -> tuple[str, Path]:
        if (file := Path(name)).suffix.lower() == ".safetensors":
            if not file.is_file():
                raise UserError(f"There is no file {file}.")
            return file.name, file
        if not apps.ready:
            start_django()
        super().prepare()
        from modeling.catalogue import find_model
        from msod_site.storage import blobs

        try:
            model = find_model(name)
        except UserError as error:
            raise UserError(f"{error} The detectors are: {', '.join(DETECTORS)}.") from None
        return model.name, blobs.local_path(model.sha256)


def _open(name: str, file: Path | None, form: str, mode: str) -> Predictor:
    if file and not holds_detector(file):
        if form != "auto":
            raise UserError(f"{name} is a trained model. Use --mode, not --form.")
        return open_file(file, mode)
    if mode != "auto":
        raise UserError(f"{name} is a detector. Use --form, not --mode.")
    return open_file(file, form) if file else load_detector(name, form)
