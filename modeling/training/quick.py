"""The `quick` recipe: supervised training of a light decoder, on cached features or on pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from modeling.networks.quick import Logits
from modeling.training.examples import Example, labelled
from modeling.training.loop import Outcome, Task, batch_of, descend, fit, schedule
from modeling.training.losses import saliency_loss
from modeling.training.predictors import load_saliency_model, load_translator
from modeling.training.prepared import Prepared
from modeling.training.saliency import SaliencyModel
from modeling.training.settings.quick import AdaptSettings, QuickSettings
from modeling.training.translator import Translator
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError
from msod_site.reporting import Reporter

COARSE_WEIGHT = 0.4
WEIGHT_DECAY = 0.05


@dataclass(frozen=True)
class Source:
    """The subsets that supervise a run. Their unlabelled samples are left out."""

    train: Sequence[Example]
    validation: Sequence[Example] = ()

    def prepare(
        self,
        model: SaliencyModel,
        shelf: Shelf,
        reporter: Reporter,
        translator: Translator | None = None,
    ) -> tuple[Prepared, Prepared]:
        train, validation = labelled(self.train), labelled(self.validation)
        if not train:
            lack = "ground truth" if self.train else "samples"
            raise UserError(f"The training subset has no {lack}.")
        reporter.log(f"Training on {len(train):,} samples, validating on {len(validation):,}.")
        if left_out := len(self.train) + len(self.validation) - len(train) - len(validation):
            reporter.log(f"Samples left out for lack of ground truth: {left_out:,}.")
        return (
            Prepared("training", model, shelf).fill(train, reporter, translator),
            Prepared("validation", model, shelf).fill(validation, reporter, translator),
        )


def train_quick(
    source: Source,
    settings: QuickSettings,
    workspace: Workspace,
    start: Path | None = None,
    *,
    translator: Path | None = None,
) -> Outcome:
    """Train and write `workspace.model_file`. A `start` model sets the backbone and size."""
    pseudo = load_translator(translator) if translator else None
    torch.manual_seed(settings.seed)
    if start is None:
        model = SaliencyModel(settings, workspace.cache)
    else:
        model = load_saliency_model(start, workspace.cache)
        earlier = model.settings
        model.settings = replace(settings, backbone=earlier.backbone, size=earlier.size)
    with Shelf(workspace.folder) as shelf:
        train, validation = source.prepare(model, shelf, workspace.reporter, pseudo)
        task = Supervised(train, validation, settings)
        steps = settings.steps_for(len(train))
        outcome = fit(task, steps=steps, seed=settings.seed, workspace=workspace)
    model.save(workspace.model_file)
    return outcome


class Supervised(Task):
    def __init__(
        self, train: Prepared, validation: Prepared, settings: QuickSettings | AdaptSettings
    ) -> None:
        self.train, self.validation, self.settings = train, validation, settings
        self.product = train.model.network
        self.modules = nn.ModuleDict({"saliency": self.product})
        self.optimisers = [
            torch.optim.AdamW(self.product.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        ]

    def step(self, number: int, steps: int, rng: np.random.Generator) -> dict[str, float]:
        _, loss = self.supervise(number, steps, rng)
        descend(self.optimisers[0], loss)
        return {"Saliency loss": loss.item()}

    def supervise(self, number: int, steps: int, rng: np.random.Generator) -> tuple[Logits, Tensor]:
        """Set this step's learning rate, and predict its labelled batch."""
        schedule(self.optimisers[0], self.settings.learning_rate, number, steps)
        views, truth = self.train.batch(self.indices(self.train, number), rng)
        logits = self.product(views)
        coarse_loss = saliency_loss(logits.coarse, truth)
        return logits, saliency_loss(logits.fine, truth) + COARSE_WEIGHT * coarse_loss

    def indices(self, subset: Prepared, number: int) -> list[int]:
        return batch_of(len(subset), self.settings.batch_size, number, self.settings.seed)

    def validate(self) -> dict[str, float]:
        return self.validation.scores()

    def picture(self) -> tuple[str, bytes]:
        return (self.validation if len(self.validation) else self.train).picture()
