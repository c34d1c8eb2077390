"""A subset's samples, encoded once and kept on disk, from which batches are drawn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from datasets.formats.refusals import naming
from modeling.networks.quick import Views
from modeling.training.examples import Example, Source, View, has_second_view
from modeling.training.predictors import AnyTranslator
from modeling.training.saliency import Encoded, SaliencyModel, as_map
from modeling.training.shelved import Shelved
from modeling.training.tensors import stacked
from modeling.training.workspace import Shelf
from msod_site.reporting import Reporter


class Prepared(Shelved):
    def __init__(self, title: str, model: SaliencyModel, shelf: Shelf) -> None:
        super().__init__(title, shelf)
        self.model = model
        self.has_pseudo_nir = False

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
                self.keep_mask(index, mask, model.side, model.side)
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

    def _images(self, index: int) -> list[np.ndarray]:
        return [view.pixels for view in self._encoded(index)]

    def _encoded(self, index: int) -> list[Encoded]:
        return [
            Encoded(*(self.shelf[self.title, index, branch, part] for part in Encoded._fields))
            for branch in range(self.view_counts[index])
        ]

    def _map(self, index: int) -> np.ndarray:
        return as_map(self.model.infer(self._encoded(index))[0])


def prepare(
    source: Source,
    model: SaliencyModel,
    shelf: Shelf,
    reporter: Reporter,
    translator: AnyTranslator | None = None,
) -> tuple[Prepared, Prepared]:
    """The labelled training and validation samples. It fits the model's projections of cubes."""
    train, validation = source.supervising(reporter)
    if not model.settings.bands:
        model.projections.fit(train, reporter)
    return (
        Prepared("training", model, shelf).fill(train, reporter, translator, fitted=True),
        Prepared("validation", model, shelf).fill(validation, reporter, translator),
    )
