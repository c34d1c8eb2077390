"""Writing a predictor's output for plain files."""

from collections.abc import Iterator
from pathlib import Path

from datasets.formats.decoding import naming
from datasets.formats.images import encode_png
from datasets.formats.listing import Problem
from datasets.imaging.plain import scenes_in
from modeling.metrics.folders import images_in
from modeling.training.predictors import Predictor
from msod_site.errors import UserError


def predict_files(predictor: Predictor, source: Path, out: Path) -> Iterator[Path]:
    """Write `out/NAME.png` for each image, pair or cube in `source`, and yield its path.

    Files that can't be read are refused together at the end, so that the rest are still written.
    """
    source_path, out_path = source.resolve(), out.resolve()
    if out_path.is_relative_to(source_path) and out.is_dir() and images_in(out):
        raise UserError(
            f"{out} is part of the input and holds images, which would be read and overwritten. "
            "Choose a folder outside the input."
        )
    problems: list[Problem] = []
    for name, scene in scenes_in(source, problems.append):
        path = out / f"{name}.png"
        if path.exists() and path.samefile(source):
            raise UserError(f"The output would overwrite {source}. Choose another folder.")
        with naming(name):
            png = encode_png(predictor.predict(scene))
        out.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png)
        yield path
    if problems:
        causes = "".join(f"\n  {path}: {reason}" for path, reason in problems)
        raise UserError(f"These could not be read, and have no output in {out}:{causes}")
