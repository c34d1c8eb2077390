"""The training loop that every recipe shares: seeding, schedule, selection and checkpoints."""

import math
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import asdict, dataclass
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.workspace import Workspace
from msod_site.errors import UserError
from msod_site.reporting import Reporter

CHECKS = 10  # validations in a run; every other one has a picture
CURVE_POINTS = 100
MOST_STEPS_A_POINT = 50  # so that a long run shows a curve early
CHECKPOINT_SECONDS = 120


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

    @abstractmethod
    def step(self, number: int, steps: int, rng: np.random.Generator) -> dict[str, float]:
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


def fit(task: Task, *, steps: int, seed: int, workspace: Workspace) -> Outcome:
    """Train, or resume, and leave the selected weights in `task.product`."""
    reporter = workspace.reporter
    outcome, best = _resume(task, reporter)
    losses: dict[str, list[float]] = defaultdict(list)
    saved_at = time.monotonic()
    for done in range(outcome.steps + 1, steps + 1):
        reporter.progress(done - 1, steps, "Training")
        for name, value in _step(task, done - 1, steps, seed).items():
            losses[name].append(value)
        outcome.steps = done
        if _is_due(done, steps, max(CURVE_POINTS, steps // MOST_STEPS_A_POINT)):
            reporter.scalars(done, {name: fmean(values) for name, values in losses.items()})
            losses.clear()
        checked = _is_due(done, steps, CHECKS)
        if checked:
            best = _check(task, outcome, steps, reporter) or best
        if checked or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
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
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def schedule(optimiser: Optimizer, peak: float, number: int, steps: int) -> None:
    """Warm up over a twentieth of the run, then fall along a cosine."""
    warm, fall = (number + 1) / (steps / 20), (1 + math.cos(math.pi * number / steps)) / 2
    for group in optimiser.param_groups:
        group["lr"] = peak * min(warm, fall)


def batch_of(count: int, size: int, number: int, seed: int) -> list[int]:
    """The samples of step `number`: each pass takes all `count`, in an order of its own."""
    places = [divmod(place, count) for place in range(number * size, (number + 1) * size)]
    laps = {lap for lap, _ in places}
    orders = {lap: np.random.default_rng([seed, lap, count]).permutation(count) for lap in laps}
    return [int(orders[lap][place]) for lap, place in places]


def _is_due(done: int, steps: int, times: int) -> bool:
    return done * times // steps > (done - 1) * times // steps


def _step(task: Task, number: int, steps: int, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, number])
    torch.manual_seed(int(rng.integers(2**62)))
    task.modules.train()
    try:
        losses = task.step(number, steps, rng)
    except torch.OutOfMemoryError as error:
        raise UserError("The device ran out of memory. Lower the batch or image size.") from error
    if not all(map(math.isfinite, losses.values())):
        raise UserError(
            f"The loss stopped being a number (NaN) at step {number + 1}. Lower the learning rate."
        )
    return losses


@torch.no_grad()
def _check(task: Task, outcome: Outcome, steps: int, reporter: Reporter) -> Tensors | None:
    """Validate and report. Returns a copy of the weights if they are the best so far."""
    task.modules.eval()
    done = outcome.steps
    if _is_due(done, steps, CHECKS // 2):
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
