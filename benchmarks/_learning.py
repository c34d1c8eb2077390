"""Data and scores for the benchmarks that train without the site."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.simulate_rgbn import SITUATIONS, simulate
from datasets.imaging.plain import scenes_in
from datasets.imaging.scene import Scene
from modeling.metrics.objects import ImageScores, score_image
from modeling.training.examples import Example, Source
from modeling.training.predictors import load_predictor
from modeling.training.workspace import Workspace


class Split(NamedTuple):
    train: list[Example]
    validation: list[Example]
    test: list[Example]


class Bench:
    """A folder for runs that share their backbone's features."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._features: dict[str, bytes] = {}

    def cache(self, key: str, make: Callable[[], bytes]) -> bytes:
        if key not in self._features:
            self._features[key] = make()
        return self._features[key]

    def workspace(self) -> Workspace:
        return Workspace(Path(mkdtemp(dir=self.folder)), cache=self.cache)

    def scores(
        self, model: Path, examples: Sequence[Example], mode: str = "auto"
    ) -> dict[str, ImageScores]:
        predictor = load_predictor(model, self.cache, mode)
        return {
            each.name: score_image(predictor.predict(each.scene()), each.mask())
            for each in examples
            if each.mask
        }


def examples_in(folder: Path, masks: str | None = None) -> list[Example]:
    """Sorted by name. `masks` is the path of each one's mask, with {} for its name."""

    def example(name: str, scene: Scene) -> Example:
        mask = partial(_read_mask, folder / masks.format(name)) if masks else None
        return Example(name, lambda: scene, mask)

    return sorted((example(*each) for each in scenes_in(folder)), key=lambda each: each.name)


def photographs(folder: Path) -> Source:
    """A folder of `images` and `masks`, split 9:1."""
    examples = examples_in(folder / "images", "../masks/{}.png")
    return Source([each for index, each in enumerate(examples) if index % 10], examples[::10])


def simulated_pairs(photos: Path, out: Path) -> Split:
    """One pair from each photograph, so none is on two sides. Each situation is split 5:1:4."""
    files = sorted((photos / "images").iterdir())
    simulate(files, [f"{kind}_{file.stem}" for file, kind in zip(files, cycle(SITUATIONS))], out)
    return split_pairs(out)


def split_pairs(folder: Path) -> Split:
    pairs = examples_in(folder / "images", "../gt/{}_rgb.png")
    places = range(5), range(5, 6), range(6, 10)
    return Split(*([p for index, p in enumerate(pairs) if index % 10 in part] for part in places))


def _read_mask(path: Path) -> np.ndarray:
    return (np.asarray(Image.open(path).convert("L")) > 127).view(np.uint8)
