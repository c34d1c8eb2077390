"""The training loop that every recipe shares: seeding, schedule, selection and checkpoints."""

import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.memory import enough_memory, recycled_memory
from modeling.training.workspace import Workspace
from msod_site.errors import UserError
from msod_site.reporting import Reporter

CURVE_POINTS = 100
MOST_STEPS_A_POINT = 50  # so that a long run shows a curve early
CHECKPOINT_SECONDS = 120
# Weights up to this many are also saved at each check. More would take longer than a short run.
FEW_WEIGHTS = 10_000_000
Losses = dict[str, Tensor]
"""Detached scalars by curve name. They stay on the device, since reading one waits for it."""


class Task(ABC):
    """What a recipe gives the loop.

    All state that changes lives in `modules` and `optimisers`, and all randomness is drawn afresh
    from the seed and the step's number. That is why a resumed run ends with the same weights.
    """

    modules: nn.ModuleDict
    optimisers: list[Optimizer]
    product: nn.Module
    """The module that the model file keeps."""
    settling = 0.0
    """The share of the run whose weights are never selected."""
    checks = 10
    """Validations in a run. Every other one has a picture."""

    @abstractmethod
    def step(
        self, number: int, steps: int, rng: np.random.Generator
    ) -> Mapping[str, float | Tensor]:
        """Make update `number`, from 0, and return its losses by curve name."""

    @abstractmethod
    def picture(self) -> tuple[str, bytes]:
        """A caption and a PNG of what the network makes now."""

    def validate(self) -> dict[str, float]:
        """Scores on held-out data, if there is any. The lowest `mae` is selected."""
        return {}


@dataclass
class Outcome:
    steps: int = 0
    selected_step: int | None = None
    validation: dict[str, float] | None = None


@enough_memory()
@recycled_memory()
def fit(task: Task, *, steps: int, seed: int, workspace: Workspace) -> Outcome:
    """Train, or resume, and leave the selected weights in `task.product`."""
    reporter = workspace.reporter
    outcome, best = _resume(task, reporter)
    curves = _Curves(reporter)
    is_small = sum(each.numel() for each in task.modules.parameters()) <= FEW_WEIGHTS
    saved_at = time.monotonic()
    for done in range(outcome.steps + 1, steps + 1):
        reporter.progress(done - 1, steps, "Training")
        curves.add(done, _step(task, done - 1, steps, seed))
        outcome.steps = done
        if _is_due(done, steps, max(CURVE_POINTS, steps // MOST_STEPS_A_POINT)):
            curves.plot(done)
        checked = _is_due(done, steps, task.checks)
        if checked:
            curves.read()
            best = _check(task, outcome, steps, reporter) or best
        if (checked and is_small) or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            curves.read()
            _checkpoint(task, outcome, best, workspace)
            saved_at = time.monotonic()
    reporter.progress(steps, steps, "Training")
    if best:
        task.product.load_state_dict(best)
        reporter.log(f"Kept step {outcome.selected_step}, which had the lowest validation MAE.")
    else:
        reporter.log("Kept the last step, with no validation data to select by.")
    return outcome


def descend(optimiser: Optimizer, loss: Tensor) -> None:
    """One update of the optimiser's own weights. No others get a gradient."""
    optimiser.zero_grad()
    groups = optimiser.param_groups
    loss.backward(
        inputs=[each for group in groups for each in group["params"] if each.requires_grad]
    )
    optimiser.step()


def schedule(optimiser: Optimizer, peak: float, number: int, steps: int) -> None:
    """Warm up over a twentieth of the run, then fall along a cosine.

    A group of weights with a `boost` gets that many times the rate.
    """
    warm, fall = (number + 1) / (steps / 20), (1 + math.cos(math.pi * number / steps)) / 2
    for group in optimiser.param_groups:
        rate = peak * group.get("boost", 1) * min(warm, fall)
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate


def batch_of(count: int, size: int, number: int, seed: int) -> list[int]:
    """The samples of step `number`: each pass takes all `count`, in an order of its own."""
    places = [divmod(place, count) for place in range(number * size, (number + 1) * size)]
    laps = {lap for lap, _ in places}
    orders = {lap: np.random.default_rng([seed, lap, count]).permutation(count) for lap in laps}
    return [int(orders[lap][place]) for lap, place in places]


class _Curves:
    """Losses on their way to the reporter. A GPU's are read many steps at a time."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self.unread: list[tuple[int, str, float | Tensor]] = []
        self.values: dict[str, list[float]] = defaultdict(list)

    def add(self, step: int, losses: Mapping[str, float | Tensor]) -> None:
        self.unread += [(step, name, loss) for name, loss in losses.items()]
        if not any(isinstance(loss, Tensor) and loss.is_cuda for loss in losses.values()):
            self.read()

    def read(self) -> None:
        for step, name, loss in self.unread:
            self.values[name].append(float(loss))
            if not math.isfinite(self.values[name][-1]):
                raise UserError(
                    f"The loss stopped being a number (NaN) at step {step}. "
                    "Lower the learning rate."
                )
        self.unread.clear()

    def plot(self, step: int) -> None:
        self.read()
        self.reporter.scalars(step, {name: fmean(each) for name, each in self.values.items()})
        self.values.clear()


def _is_due(done: int, steps: int, times: int) -> bool:
    return done * times // steps > (done - 1) * times // steps


def _step(task: Task, number: int, steps: int, seed: int) -> Mapping[str, float | Tensor]:
    rng = np.random.default_rng([seed, number])
    torch.manual_seed(int(rng.integers(2**62)))
    task.modules.train()
    return task.step(number, steps, rng)


@torch.no_grad()
def _check(task: Task, outcome: Outcome, steps: int, reporter: Reporter) -> Tensors | None:
    """Validate and report. Returns a copy of the weights if they are the best so far."""
    task.modules.eval()
    done = outcome.steps
    if (task.checks - done * task.checks // steps) % 2 == 0:  # counted back from the last
        caption, png = task.picture()
        reporter.picture(f"Step {done}. {caption}", png)
    scores = task.validate()
    if not scores:
        return None
    mae, max_f = scores["mae"], scores["max_f"]
    reporter.scalars(done, {"Validation MAE": mae})
    reporter.log(f"Step {done}: validation MAE {mae:.4f}, max-F {max_f:.4f}.")
    if done <= task.settling * steps or (outcome.validation and outcome.validation["mae"] <= mae):
        return None
    outcome.selected_step, outcome.validation = done, scores
    return {name: tensor.clone() for name, tensor in task.product.state_dict().items()}


def _checkpoint(task: Task, outcome: Outcome, best: Tensors, workspace: Workspace) -> None:
    path = workspace.folder / "checkpoint.safetensors"
    tensors = checkpoints.nest("last", task.modules.state_dict()) | checkpoints.nest("best", best)
    for index, optimiser in enumerate(task.optimisers):
        tensors |= checkpoints.nest(f"optimiser{index}", checkpoints.optimiser_tensors(optimiser))
    checkpoints.save(path, tensors, {"outcome": asdict(outcome)})
    workspace.reporter.save_checkpoint(path)
    path.unlink()  # A killed process could not clear it away.


def _resume(task: Task, reporter: Reporter) -> tuple[Outcome, Tensors]:
    path = reporter.load_checkpoint()
    if path is None:
        return Outcome(), {}
    tensors, header = checkpoints.load(path)
    task.modules.load_state_dict(checkpoints.unnest("last", tensors))
    for index, optimiser in enumerate(task.optimisers):
        checkpoints.restore_optimiser(optimiser, checkpoints.unnest(f"optimiser{index}", tensors))
    outcome = Outcome(**header["outcome"])
    reporter.log(f"Resumed from the checkpoint at step {outcome.steps}.")
    return outcome, checkpoints.unnest("best", tensors)
