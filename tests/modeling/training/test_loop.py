from dataclasses import replace

import pytest
import torch

from modeling.training.adapt import train_adapt
from modeling.training.cyclegan import train_cyclegan
from modeling.training.examples import Source
from modeling.training.loop import Task, batch_of, fit
from modeling.training.quick import train_quick
from modeling.training.settings.quick import AdaptSettings
from msod_site.errors import UserError
from tests.modeling.support import Killed, Recorder, tiny, tiny_gan

pytestmark = pytest.mark.usefixtures("every_check")


class Counting(Task):
    """Its one weight is the number of steps taken."""

    def __init__(self, errors=None, loss=1.0):
        self.errors, self.loss = errors, loss
        self.product = torch.nn.Linear(1, 1).requires_grad_(False)
        self.modules, self.optimisers = torch.nn.ModuleDict({"only": self.product}), []

    def step(self, number, steps, rng):
        self.product.weight.fill_(number + 1)
        return {"loss": self.loss}

    def picture(self):
        return "", b""

    def validate(self):
        return {"mae": self.errors[int(self.product.weight) - 1], "max_f": 0} if self.errors else {}


def test_the_weights_that_validate_best_are_kept(workspace):
    task = Counting([0.5, 0.1, 0.3, 0.2])
    outcome = fit(task, steps=4, seed=0, workspace=workspace())
    assert task.product.weight == outcome.selected_step == 2
    assert outcome.validation["mae"] == 0.1


def test_without_validation_the_last_weights_are_kept(workspace):
    task = Counting()
    assert fit(task, steps=4, seed=0, workspace=workspace()).selected_step is None
    assert task.product.weight == 4


def test_every_other_check_has_a_picture_however_many_there_are(workspace):
    task, space = Counting(), workspace()
    task.checks = 7
    fit(task, steps=70, seed=0, workspace=space)
    assert len(space.reporter.pictures) == 4


def test_a_loss_that_is_not_a_number_ends_the_run_with_advice(workspace):
    with pytest.raises(UserError, match=r"NaN.*step 1\. Lower the learning rate"):
        fit(Counting(loss=float("nan")), steps=4, seed=0, workspace=workspace())


def test_a_failed_allocation_ends_the_run_with_advice(workspace):
    task = Counting()
    task.step = lambda *_: torch.empty(2**58)
    with pytest.raises(UserError, match=r"ran out of memory\. Lower the batch"):
        fit(task, steps=1, seed=0, workspace=workspace())


def test_each_pass_shows_every_sample_once():
    shown = [index for number in range(5) for index in batch_of(10, 4, number, seed=0)]
    assert sorted(shown[:10]) == sorted(shown[10:]) == list(range(10))
    assert shown[:10] != shown[10:]


def test_another_seed_gives_other_weights(examples, workspace):
    spaces = workspace(), workspace()
    for seed, space in enumerate(spaces):
        train_quick(Source(examples([1, 2])), tiny(seed=seed, steps=2), space)
    assert spaces[0].reporter.curve("Saliency loss") != spaces[1].reporter.curve("Saliency loss")


@pytest.mark.parametrize(("recipe", "step"), [("quick", 7), ("cyclegan", 7), ("adapt", 3)])
def test_a_killed_run_resumes_to_the_same_weights(recipe, step, examples, workspace, monkeypatch):
    for name in ("BUFFER_SIZE", "_NEWEST"):  # so that the earlier fakes fill it and are drawn from
        monkeypatch.setattr(f"modeling.training.cyclegan.{name}", 2)
    source, target = Source(examples([1, 2, 3]), examples([4])), examples([5, 6])
    start, whole, broken = workspace(), workspace(), workspace()
    train_quick(source, tiny(steps=2), start)
    train = {
        "quick": lambda space: train_quick(source, tiny(), space),
        "cyclegan": lambda space: train_cyclegan(source.train, target, tiny_gan(steps=10), space),
        "adapt": lambda space: train_adapt(
            source, target, AdaptSettings(steps=4, batch_size=1), space, start=start.model_file
        ),
    }[recipe]
    expected = train(whole)
    with pytest.raises(Killed):
        train(replace(broken, reporter=Recorder(broken.folder, die_at=step)))
    assert train(broken) == expected
    assert any(line.startswith("Resumed") for line in broken.reporter.lines)
    assert broken.model_file.read_bytes() == whole.model_file.read_bytes()
