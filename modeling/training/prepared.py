"""A subset's samples, encoded once and kept on disk, from which batches are drawn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from datasets.formats.decoding import naming
from modeling.metrics.objects import score_image, summarise
from modeling.networks.quick import Views
from modeling.training.examples import Example, resized
from modeling.training.saliency import Encoded, SaliencyModel
from modeling.training.tensors import grid_png, stacked
from modeling.training.translator import Translator
from modeling.training.workspace import Shelf
from msod_site.reporting import Reporter

SHOWN = 6


class Prepared:
    def __init__(self, title: str, model: SaliencyModel, shelf: Shelf) -> None:
        self.title, self.model, self.shelf = title, model, shelf
        self.view_counts: list[int] = []

    def __len__(self) -> int:
        return len(self.view_counts)

    def fill(
        self, examples: Sequence[Example], reporter: Reporter, translator: Translator | None = None
    ) -> "Prepared":
        """Encode the examples. A translator gives a second view to those that lack one."""
        for index, example in enumerate(examples):
            reporter.progress(index, len(examples), f"Preparing the {self.title} images")
            with naming(example.name):
                views = self.model.views_of(example.scene())
            if translator and len(views) == 1:
                views.append(translator.translate(views[0]))
            for branch, view in enumerate(views):
                for part, array in self.model.encode(view)._asdict().items():
                    self.shelf[self.title, index, branch, part] = array
            if example.mask:
                salient = (example.mask() > 0).astype(np.uint8) * 255
                self.shelf[self.title, index] = resized(salient, self.model.side, self.model.side)
            self.view_counts.append(len(views))
        return self

    def views(self, indices: Sequence[int]) -> Views:
        return self.model.collate([self._encoded(index) for index in indices])

    def batch(self, indices: Sequence[int], rng: np.random.Generator) -> tuple[Views, Tensor]:
        """Augmented views, and their masks as (samples, 1, side, side) in 0..1."""
        views = self.views(indices)
        masks = [self.shelf[self.title, index][..., None] for index in indices]
        truth = stacked(masks, self.model.device) / 255
        if views.features is not None:
            # The backbone supplies meaning. From the pixels we want edges, in any colour.
            pixels = views.pixels[:, rng.permutation(3).tolist()]
            views = views._replace(pixels=pixels.contiguous(memory_format=torch.channels_last))
        if rng.random() < 0.5:
            return views, truth
        # Mirrored features stand in for the mirrored image's, which would double the cache.
        features = None if views.features is None else views.features.flip(3)
        return Views(views.pixels.flip(3), features, views.paired), truth.flip(3)

    def scores(self) -> dict[str, float]:
        """MAE and max-F at the network's own resolution. Nothing, if there are no samples."""
        if not len(self):
            return {}
        summary = summarise(
            score_image(self._map(index), self.shelf[self.title, index] > 127)
            for index in range(len(self))
        )
        return {"mae": summary.mae, "max_f": summary.max_f}

    def picture(self) -> tuple[str, bytes]:
        """A few samples, spread through the subset, with what the network makes of them."""
        indices = range(0, len(self), max(len(self) // SHOWN, 1))[:SHOWN]
        rows = {"image": [self._encoded(index)[0].pixels for index in indices]}
        if any(self.view_counts[index] == 2 for index in indices):
            rows["second view"] = [self._encoded(index)[-1].pixels for index in indices]
        if (self.title, 0) in self.shelf:
            rows["ground truth"] = [self.shelf[self.title, index] for index in indices]
        rows["prediction"] = [self._map(index) for index in indices]
        caption = f"{self.title.capitalize()} samples. Rows: {', '.join(rows)}."
        return caption, grid_png(list(rows.values()))

    def _encoded(self, index: int) -> list[Encoded]:
        return [
            Encoded(*(self.shelf[self.title, index, branch, part] for part in Encoded._fields))
            for branch in range(self.view_counts[index])
        ]

    def _map(self, index: int) -> np.ndarray:
        return self.model.maps(self.views([index]), self.model.side, self.model.side)[0]
