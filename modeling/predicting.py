"""Writing a model's or a detector's maps for plain files. No Django."""

from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Semaphore
from typing import TYPE_CHECKING

import numpy as np

from datasets.formats.images import encode_png
from datasets.formats.listing import Problem
from datasets.formats.refusals import naming
from datasets.imaging.plain import scenes_in
from modeling.detectors import Detector, load_fitted, stored
from modeling.detectors.maps import to_levels
from modeling.metrics.folders import images_in
from modeling.training.headers import read_header
from modeling.training.workspace import Fetch, uncached
from msod_site.errors import UserError
from msod_site.parallel import THREADS, in_threads

if TYPE_CHECKING:
    from modeling.training.predictors import Predictor

_NAMED = 20


def holds_detector(path: Path) -> bool:
    return read_header(path).get("kind") == stored.KIND


def open_file(path: Path, mode: str = "auto", cache: Fetch = uncached) -> Predictor:
    """Any model's file, in one of a network's modes or of a fitted detector's forms."""
    if holds_detector(path):
        return load_fitted(path, mode)
    from modeling.training.predictors import load_predictor  # It loads torch.

    return load_predictor(path, cache, mode)


def predict_files(predictor: Predictor, source: Path, out: Path) -> Iterator[Path]:
    """Write `out/NAME.png` for each image, pair or cube in `source`, and yield its path.

    Samples that give no map are refused together at the end, so that the rest are still written.
    """
    if out.resolve().is_relative_to(source.resolve()) and out.is_dir() and images_in(out):
        raise UserError(
            f"{out} is part of the input and holds images, which would be read and overwritten. "
            "Choose a folder outside the input."
        )
    # A detector leaves most of its work to another thread. A network has threads of its own.
    read = predictor.read if isinstance(predictor, Detector) else predictor.predict
    problems: list[Problem] = []
    room = Semaphore(THREADS)  # Scenes are large, so only a few may wait in memory.

    def begun() -> Iterator[tuple[Path, np.ndarray | Callable[[], np.ndarray]]]:
        for name, scene in scenes_in(source, problems.append):
            path = out / f"{name}.png"
            if path.exists() and path.samefile(source):
                raise UserError(f"The output would overwrite {source}. Choose another folder.")
            try:
                rest = read(scene)
            except UserError as error:
                problems.append(Problem(name, str(error)))
            else:
                room.acquire()
                yield path, rest

    def finish(task: tuple[Path, np.ndarray | Callable[[], np.ndarray]]) -> Path:
        path, rest = task
        try:
            with naming(path.stem):
                png = encode_png(to_levels(rest()) if callable(rest) else rest)
        finally:
            room.release()
        out.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png)
        return path

    yield from in_threads(finish, begun())
    if problems:
        causes = "".join(f"\n  {path}: {reason}" for path, reason in problems[:_NAMED])
        more = f"\n  and {len(problems) - _NAMED:,} more" if len(problems) > _NAMED else ""
        raise UserError(f"These have no output in {out}:{causes}{more}")
