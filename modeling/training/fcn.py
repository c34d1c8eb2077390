"""The `fcn` recipe: FCN*, SOD* and SOD*+ of Song et al. (AAAI 2020), and their fine-tuning."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim import Optimizer

from modeling.networks.fcn import FCN
from modeling.training import checkpoints
from modeling.training.adversarial import Adversary
from modeling.training.costs import cost_of
from modeling.training.examples import Example, Source
from modeling.training.fcn_model import FCNModel
from modeling.training.fcn_samples import Samples
from modeling.training.loop import Losses, Outcome, Task, batch_of, descend, fit, schedule
from modeling.training.memory import enough_memory
from modeling.training.predictors import load_translator
from modeling.training.replay import Replayed
from modeling.training.settings.paper import FCN_ARCHITECTURE, FCNSettings
from modeling.training.workspace import Fetch, Shelf, Workspace
from msod_site.devices import training_dtype
from msod_site.errors import UserError

MOMENTUM = 0.99
# The published 5e-4 stands against the loss summed over MSRA-B's 400×300 pixels.
WEIGHT_DECAY = 5e-4 / (400 * 300)
STEPS_A_CHECK = 4000
SCORE_BOOST = 10  # Adam's rate for the score layers, which start from nothing


def train_fcn(
    source: Source,
    settings: FCNSettings,
    workspace: Workspace,
    *,
    target: Sequence[Example] | None = None,
    start: Path | None = None,
    translator: Path | None = None,
) -> Outcome:
    """Train on the source's masks, select on its validation, and write `workspace.model_file`.

    With a `target`, whose masks are never read, the run is adversarial. A `start` model sets the
    fields in `FCN_ARCHITECTURE`. The `translator` makes pseudo-NIR for source samples without NIR.
    """
    reporter = workspace.reporter
    if target is not None and not target:
        raise UserError("The target has no training samples.")
    train, validation = source.supervising(reporter)
    pseudo = load_translator(translator, workspace.cache) if translator else None
    torch.manual_seed(settings.seed)
    scenes = (example.scene() for example in [*train, *(target or ())])
    largest = 0 if settings.size else max(scene.height * scene.width for scene in scenes)
    need = cost_of(settings, len(train), adversarial=bool(target), pixels=largest).bytes
    with enough_memory(need), Shelf(workspace.folder) as shelf:
        model = _model(settings, start, workspace.cache)
        subsets = [
            Samples("training", model, shelf).fill(train, reporter, pseudo),
            Samples("validation", model, shelf).fill(validation, reporter, pseudo),
        ]
        if target:
            reporter.log(f"Adapting to {len(target):,} target samples, without their masks.")
            images = [replace(example, mask=None) for example in target]
            subsets.append(Samples("target", model, shelf).fill(images, reporter))
        task = (Adversarial if target else Supervised)(*subsets)
        steps = settings.steps_for(len(train))
        task.checks = max(task.checks, steps // STEPS_A_CHECK)
        outcome = fit(task, steps=steps, seed=settings.seed, workspace=workspace)
        model.save(workspace.model_file)
    return outcome


def _model(settings: FCNSettings, start: Path | None, cache: Fetch) -> FCNModel:
    if start is None:
        return FCNModel.fresh(settings, cache)
    earlier = FCNModel.restore(*checkpoints.load(start))
    shared = {name: getattr(earlier.settings, name) for name in FCN_ARCHITECTURE}
    return FCNModel(replace(settings, **shared), earlier.network.requires_grad_(), cache)


class Supervised(Task):
    def __init__(self, train: Samples, validation: Samples) -> None:
        self.train, self.validation = train, validation
        self.model = train.model
        self.settings, self.product = self.model.settings, self.model.network
        self.dtype = training_dtype(self.model.device)
        self.modules = nn.ModuleDict({"saliency": self.product})
        self.optimisers = [_optimiser(self.model.network, self.settings, self.model.device)]
        self.replayed = Replayed(self.update, self.model.device)

    def step(self, number: int, steps: int, rng: np.random.Generator) -> Losses:
        if self.settings.optimiser == "adam":
            schedule(self.optimisers[0], self.settings.learning_rate, number, steps)
        size, seed = self.settings.batch_size, self.settings.seed
        arrays = []
        for subset in self.subsets():
            arrays += subset.batch(batch_of(len(subset), size, number, seed), rng)
        return self.replayed(*arrays)

    def subsets(self) -> list[Samples]:
        return [self.train]

    def update(self, *batch: Tensor) -> Losses:
        loss = _cross_entropy(self.predict(batch), batch[0])
        descend(self.optimisers[0], loss)
        return {"Saliency loss": loss.detach()}

    def predict(self, batch: Sequence[Tensor]) -> Tensor:
        masks, *maps = batch
        return self.model.fused(maps, masks.shape[2], masks.shape[3], self.dtype)

    def validate(self) -> dict[str, float]:
        return self.validation.scores()

    def picture(self) -> tuple[str, bytes]:
        return (self.validation if len(self.validation) else self.train).picture()


class Adversarial(Supervised):
    def __init__(self, train: Samples, validation: Samples, target: Samples) -> None:
        super().__init__(train, validation)
        self.target = target
        self.adversary = Adversary(self, self.settings, self.model.device)

    def subsets(self) -> list[Samples]:
        return [self.train, self.target]

    def update(self, *batch: Tensor) -> Losses:
        half = len(batch) // 2
        source, target = self.predict(batch[:half]), self.predict(batch[half:])
        supervised = _cross_entropy(source, batch[0])
        return self.adversary.step(supervised, source.sigmoid(), target.sigmoid())

    def picture(self) -> tuple[str, bytes]:
        return self.target.picture()


def _cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """Equation 1, as a mean over pixels."""
    return binary_cross_entropy_with_logits(logits, masks / 255)


def _optimiser(network: FCN, settings: FCNSettings, device: torch.device) -> Optimizer:
    learning = {name: each for name, each in network.named_parameters() if each.requires_grad}
    rate = settings.learning_rate
    if settings.optimiser == "sgd":
        biases = [learning.pop(name) for name in list(learning) if name.endswith("bias")]
        groups: list[dict[str, object]] = [
            {"params": list(learning.values()), "weight_decay": WEIGHT_DECAY},
            {"params": biases, "lr": 2 * rate},
        ]
        return torch.optim.SGD(groups, rate, MOMENTUM, fused=True)
    scores = [learning.pop(name) for name in list(learning) if name.startswith("scores")]
    groups = [{"params": list(learning.values())}, {"params": scores, "boost": SCORE_BOOST}]
    recorded = device.type == "cuda"
    if recorded:  # A graph would keep the number that it saw, but reads a tensor afresh.
        groups = [group | {"lr": torch.tensor(rate, device=device)} for group in groups]
    return torch.optim.Adam(groups, fused=True, capturable=recorded)
