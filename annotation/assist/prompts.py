"""What click-to-segment is given: a sample's pictures and a person's clicks. Imports no torch."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from annotation.assist.signal import clarify, measure
from datasets.imaging.display import shrink, step_for
from datasets.imaging.scene import Scene
from datasets.imaging.views import View, render, views_of

SIDE = 1024


class Click(NamedTuple):
    x: float
    y: float
    inside: bool


class Prompt(NamedTuple):
    """In image coordinates, where pixel (x, y) covers x to x + 1 and y to y + 1."""

    clicks: tuple[Click, ...]
    box: tuple[float, float, float, float] | None = None
    """Left, top, right, bottom."""

    @classmethod
    def from_json(cls, parts: list[Any]) -> Prompt:
        clicks, box = parts
        return cls(tuple(Click(*click) for click in clicks), box and tuple(box))


class Pictures(NamedTuple):
    views: list[np.ndarray]
    """float32 (rows, columns, 1 or 3) from 0 to 1, perhaps smaller than the sample."""
    trust: list[float]
    """1 for a clean view, and less for a noisy one."""
    height: int
    width: int


def pictures_of(scene: Scene) -> Pictures:
    """Colour, and a second view: a pair's NIR, or the principal components of all a cube's bands.

    Each is stretched from its full depth, since the model sees nothing in a nearly black frame.
    """
    step = step_for(scene.height, scene.width, 2 * SIDE)
    views = [scene.bands(scene.rgb_bands, step)]
    if scene.kind == "pair":
        views.append(scene.bands([3], step))
    elif "pca" in dict(views_of(scene)):
        views.append(render(scene, View("pca"), max_side=SIDE).astype(np.float32))
    views = [np.atleast_3d(shrink(view, SIDE)) for view in views]
    trust = [1 / max(measure(view).noisiness, 1) for view in views]
    return Pictures([clarify(view).clip(0, 1) for view in views], trust, scene.height, scene.width)


def weights_stamp(folder: Path) -> str:
    """Changes when the weights do, without reading them."""
    file = (folder / "model.safetensors").stat()
    return f"{file.st_size} {file.st_mtime_ns}"
