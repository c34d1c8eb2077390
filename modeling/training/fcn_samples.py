"""A subset's samples as an FCN takes them, encoded once and kept on disk."""

from collections.abc import Sequence

import numpy as np

from datasets.formats.refusals import naming
from modeling.training.examples import Example
from modeling.training.fcn_model import Encoded, FCNModel, as_map, collate
from modeling.training.predictors import Predictor
from modeling.training.shelved import Shelved
from modeling.training.workspace import Shelf
from msod_site.reporting import Reporter


class Samples(Shelved):
    def __init__(self, title: str, model: FCNModel, shelf: Shelf) -> None:
        super().__init__(title, shelf)
        self.model = model
        self.shapes: list[tuple[int, int]] = []

    def fill(
        self, examples: Sequence[Example], reporter: Reporter, translator: Predictor | None = None
    ) -> "Samples":
        """Read the examples. A translator gives a second view to those that lack one."""
        for index, example in enumerate(examples):
            reporter.progress(index, len(examples), f"Preparing the {self.title} images")
            with naming(example.name):
                images = [self.model.sized(view) for view in self._views(example, translator)]
            rows, columns = images[0].shape[:2]
            for branch, image in enumerate(images):
                self.shelf[self.title, index, branch] = image
            if example.mask:
                self.keep_mask(index, example.mask(), rows, columns)
            self.view_counts.append(len(images))
            self.shapes.append((rows, columns))
        return self

    def batch(self, indices: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        """The uint8 masks, (samples, 1, rows, columns), then the collated maps.

        Samples without masks get blank ones, which still give the size of the output.
        """
        mirrored = (rng.random(len(indices)) < 0.5) & self.model.settings.mirror
        drawn = list(zip(indices, mirrored.tolist(), strict=True))
        masks = [self._mask(index)[None, :, :: -1 if flip else 1] for index, flip in drawn]
        return [np.array(masks), *collate([self._encoded(*each) for each in drawn])]

    def _views(self, example: Example, translator: Predictor | None) -> list[np.ndarray]:
        scene = example.scene()
        if self.model.settings.branches == 1:
            return [scene.rgb()]
        nir = translator.predict(scene) if translator and not scene.has_nir else scene.nir()
        return [scene.rgb()] if nir is None else [scene.rgb(), nir]

    def _images(self, index: int) -> list[np.ndarray]:
        return [self.shelf[self.title, index, branch] for branch in range(self.view_counts[index])]

    def _mask(self, index: int) -> np.ndarray:
        key = self.title, index
        return self.shelf[key] if key in self.shelf else np.zeros(self.shapes[index], np.uint8)

    def _encoded(self, index: int, mirrored: bool = False) -> list[Encoded]:
        images = [each[:, ::-1] if mirrored else each for each in self._images(index)]
        if not self.model.settings.frozen_blocks:
            return [[image] for image in images]
        key = self.title, index, "encoded", mirrored
        if (key, 0) not in self.shelf:
            for part, views in enumerate(zip(*map(self.model.encode, images), strict=True)):
                self.shelf[key, part] = np.array(views)
        parts = [self.shelf[key, part] for part in range(2) if (key, part) in self.shelf]
        return [list(view) for view in zip(*parts, strict=True)]

    def _map(self, index: int) -> np.ndarray:
        return as_map(self.model.logits(self._encoded(index), *self.shapes[index]))
