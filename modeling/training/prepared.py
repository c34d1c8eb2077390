"""A subset's samples, encoded once and kept on disk, from which batches are drawn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from datasets.formats.decoding import naming
from modeling.metrics.objects import score_image, summarise
from modeling.networks.quick import Views
from modeling.training.examples import Example, View, has_second_view, resized
from modeling.training.predictors import AnyTranslator
from modeling.training.saliency import Encoded, SaliencyModel, as_map
from modeling.training.tensors import grid_png, stacked
from modeling.training.workspace import Shelf
from msod_site.reporting import Reporter

SHOWN = 6
_VIEW_NAMES = ("image", "second view", "third view")


class Prepared:
    def __init__(self, title: str, model: SaliencyModel, shelf: Shelf) -> None:
        self.title, self.model, self.shelf = title, model, shelf
        self.view_counts: list[int] = []
        self.has_pseudo_nir = False

    def __len__(self) -> int:
        return len(self.view_counts)

    def fill(
        self,
        examples: Sequence[Example],
        reporter: Reporter,
        translator: AnyTranslator | None = None,
        *,
        fitted: bool = False,
    ) -> "Prepared":
        """Encode the examples. A translator gives a second view to those that lack one.

        They are `fitted` if the model's projections of cubes were learned from them.
        """
        model = self.model
        for index, example in enumerate(examples):
            reporter.progress(index, len(examples), f"Preparing the {self.title} images")
            with naming(example.name):
                scene, mask = example.scene(), example.mask() if example.mask else None
                views = model.views_of(scene, fitted_mask=mask if fitted else None)
            if translator and not has_second_view(scene, model.settings.bands):
                views.insert(1, View(translator.translate(views[0].image)))
                self.has_pseudo_nir = True
            for branch, view in enumerate(views):
                for part, array in model.encode(view, model.grid)._asdict().items():
                    self.shelf[self.title, index, branch, part] = array
            if mask is not None:
                salient = (mask > 0).astype(np.uint8) * 255
                self.shelf[self.title, index] = resized(salient, model.side, model.side)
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
        pixels, seen = views.pixels.flip(3), views.seen.flip(3)
        return views._replace(pixels=pixels, seen=seen, mirrored=True), truth.flip(3)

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
        samples = [self._encoded(index) for index in indices]
        rows = {
            name: [views[min(branch, len(views) - 1)].pixels for views in samples]
            for branch, name in enumerate(_VIEW_NAMES[: max(map(len, samples))])
        }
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
        return as_map(self.model.infer(self._encoded(index))[0])
