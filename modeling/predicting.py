"""Writing a model's or a detector's maps for plain files. No Django, and no torch."""

from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Semaphore

import numpy as np

from datasets.formats.decoding import naming
from datasets.formats.images import encode_png
from datasets.formats.listing import Problem
from datasets.imaging.plain import scenes_in
from datasets.imaging.scene import Scene
from modeling.detectors.maps import to_levels
from modeling.metrics.folders import images_in
from msod_site.errors import UserError
from msod_site.parallel import THREADS, in_threads

Read = Callable[[Scene], np.ndarray | Callable[[], np.ndarray]]
"""Gives a scene's uint8 map or, as a detector does, the rest of the work for another thread."""
_NAMED = 20


def predict_files(read: Read, source: Path, out: Path) -> Iterator[Path]:
    """Write `out/NAME.png` for each image, pair or cube in `source`, and yield its path.

    Samples that give no map are refused together at the end, so that the rest are still written.
    """
    if out.resolve().is_relative_to(source.resolve()) and out.is_dir() and images_in(out):
        raise UserError(
            f"{out} is part of the input and holds images, which would be read and overwritten. "
            "Choose a folder outside the input."
        )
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
