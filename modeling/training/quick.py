"""The `quick` recipe: supervised training of a light decoder, on cached features or on pixels."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from modeling.networks.quick import Logits, QuickNetwork
from modeling.training.examples import Source
from modeling.training.loop import Losses, Outcome, Task, batch_of, descend, fit, schedule
from modeling.training.losses import saliency_loss
from modeling.training.memory import enough_memory
from modeling.training.predictors import load_saliency_model, load_translator
from modeling.training.prepared import Prepared, prepare
from modeling.training.saliency import SaliencyModel
from modeling.training.settings.quick import (
    ARCHITECTURE,
    AdaptSettings,
    QuickSettings,
    cost_of,
)
from modeling.training.workspace import Fetch, Shelf, Workspace

COARSE_WEIGHT = 0.4
WEIGHT_DECAY = 0.05
BACKBONE_BOOST = 0.07  # the unfrozen blocks' share of the learning rate


def train_quick(
    source: Source,
    settings: QuickSettings,
    workspace: Workspace,
    start: Path | None = None,
    *,
    translator: Path | None = None,
) -> Outcome:
    """Train and write `workspace.model_file`.

    A `start` model sets the fields in `ARCHITECTURE`. The `translator` makes pseudo-NIR for the
    samples that have no NIR of their own.
    """
    pseudo = load_translator(translator, workspace.cache) if translator else None
    rate = settings.rate_for(fine_tuning=start is not None)
    torch.manual_seed(settings.seed)
    model = _model(replace(settings, learning_rate=rate), start, workspace.cache)
    _, need = cost_of(model.settings, len(source.train))
    with enough_memory(need), Shelf(workspace.folder) as shelf:
        train, validation = prepare(source, model, shelf, workspace.reporter, pseudo)
        task = Supervised(train, validation, settings, rate)
        steps = settings.steps_for(len(train))
        outcome = fit(task, steps=steps, seed=settings.seed, workspace=workspace)
    model.save(workspace.model_file)
    return outcome


def _model(settings: QuickSettings, start: Path | None, cache: Fetch) -> SaliencyModel:
    if start is None:
        return SaliencyModel(settings, cache)
    model = load_saliency_model(start, cache)
    kept = {name: getattr(model.settings, name) for name in ARCHITECTURE}
    model.settings = replace(settings, bands=settings.bands or model.settings.bands, **kept)
    return model


class Supervised(Task):
    # While the learning rate is high, a good score on a few dozen images is mostly luck.
    settling = 0.5

    def __init__(
        self,
        train: Prepared,
        validation: Prepared,
        settings: QuickSettings | AdaptSettings,
        rate: float,
    ) -> None:
        self.train, self.validation, self.settings, self.rate = train, validation, settings, rate
        self.product = network = train.model.network
        # Pseudo-NIR knows nothing that its RGB does not, so it would teach distrust of real NIR.
        network.trust.requires_grad_(not train.has_pseudo_nir)
        self.modules = nn.ModuleDict({"saliency": network})
        self.optimisers = [_optimiser(network)]

    def step(self, number: int, steps: int, rng: np.random.Generator) -> Losses:
        _, loss = self.supervise(number, steps, rng)
        descend(self.optimisers[0], loss)
        return {"Saliency loss": loss.detach()}

    def supervise(self, number: int, steps: int, rng: np.random.Generator) -> tuple[Logits, Tensor]:
        """Set this step's learning rate, and predict its labelled batch."""
        schedule(self.optimisers[0], self.rate, number, steps)
        views, truth = self.train.batch(self.indices(self.train, number), rng)
        logits = self.product(views)
        # Each view must find the object alone too, so that any other may be missing.
        own_truth = truth[views.present.nonzero()[:, 0]]
        loss = saliency_loss(logits.own, own_truth)
        if len(own_truth) > len(truth):
            loss = (loss + saliency_loss(logits.fused, truth)) / 2
        return logits, loss + COARSE_WEIGHT * saliency_loss(logits.coarse, own_truth)

    def indices(self, subset: Prepared, number: int) -> list[int]:
        return batch_of(len(subset), self.settings.batch_size, number, self.settings.seed)

    def validate(self) -> dict[str, float]:
        return self.validation.scores()

    def picture(self) -> tuple[str, bytes]:
        return (self.validation if len(self.validation) else self.train).picture()


def _optimiser(network: QuickNetwork) -> torch.optim.AdamW:
    own = dict(network.named_parameters())
    pretrained = [own.pop(name) for name in list(own) if name.startswith("encoder.tail.")]
    groups: list[dict[str, object]] = [
        {"params": list(own.values())},
        {"params": pretrained, "boost": BACKBONE_BOOST},
    ]
    return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
