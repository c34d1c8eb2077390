"""The `adapt` recipe: a `quick` model, adversarially adapted to an unlabelled target."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from modeling.training.adversarial import Adversary
from modeling.training.examples import Example, Source
from modeling.training.loop import Losses, Outcome, fit
from modeling.training.memory import enough_memory
from modeling.training.predictors import load_saliency_model, load_translator
from modeling.training.prepared import Prepared, prepare
from modeling.training.quick import Supervised
from modeling.training.settings.quick import AdaptSettings, cost_of
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError


def train_adapt(
    source: Source,
    target: Sequence[Example],
    settings: AdaptSettings,
    workspace: Workspace,
    *,
    start: Path,
    translator: Path | None = None,
) -> Outcome:
    """Adapt the `start` model to the target's images, and write `workspace.model_file`.

    The `translator` makes pseudo-NIR for the source samples that have no NIR of their own.
    """
    if not target:
        raise UserError("The target has no training samples.")
    reporter = workspace.reporter
    model = load_saliency_model(start, workspace.cache)
    pseudo = load_translator(translator, workspace.cache) if translator else None
    images = [replace(example, mask=None) for example in target]
    torch.manual_seed(settings.seed)
    _, need = cost_of(settings, len(source.train) + len(target), start=model.settings)
    with enough_memory(need), Shelf(workspace.folder) as shelf:
        train, validation = prepare(source, model, shelf, reporter, pseudo)
        reporter.log(f"Adapting to {len(images):,} target samples, without their masks.")
        unlabelled = Prepared("target", model, shelf).fill(images, reporter)
        task = _Adversarial(train, validation, unlabelled, settings)
        outcome = fit(task, steps=settings.steps, seed=settings.seed, workspace=workspace)
    model.save(workspace.model_file)
    return outcome


class _Adversarial(Supervised):
    def __init__(
        self, train: Prepared, validation: Prepared, target: Prepared, settings: AdaptSettings
    ) -> None:
        super().__init__(train, validation, settings, settings.learning_rate)
        self.target = target
        self.adversary = Adversary(self, settings, train.model.device)

    def step(self, number: int, steps: int, rng: np.random.Generator) -> Losses:
        # Normalising each domain by its own batch would hide, in training alone, the very shift
        # that the network has to learn to bear. So it keeps the statistics that it came with.
        self.product.eval()
        source, supervised = self.supervise(number, steps, rng)
        target = self.product(self.target.views(self.indices(self.target, number)))
        return self.adversary.step(supervised, source.fused.sigmoid(), target.fused.sigmoid())

    def picture(self) -> tuple[str, bytes]:
        return self.target.picture()
