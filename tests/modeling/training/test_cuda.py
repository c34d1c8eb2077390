"""Training on a GPU. These need no Django, so `pytest --noconftest` runs them on a bare machine."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from modeling.training import cyclegan, replay
from modeling.training.examples import Source
from modeling.training.fcn import train_fcn
from modeling.training.memory import enough_memory
from modeling.training.predictors import load_predictor
from modeling.training.settings.paper import FCNSettings
from modeling.training.workspace import Workspace
from msod_site.errors import UserError
from tests.modeling.support import Killed, Recorder, example, overlap, tiny_gan

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")
NARROW = FCNSettings(
    weights="random",
    width_divisor=8,
    frozen_blocks=0,
    size=96,
    steps=100,
    batch_size=2,
    learning_rate=1e-3,
)


def workspace(folder, name="run", die_at=None):
    (folder / name).mkdir(exist_ok=True)
    return Workspace(folder / name, Recorder(folder / name, die_at))


def losses(space, name="Saliency loss"):
    return list(space.reporter.curve(name).values())


@pytest.fixture(autouse=True)
def every_check():
    """As in the conftest, where there is one."""


@pytest.fixture
def pairs(tmp_path):
    return [example(tmp_path, seed) for seed in (1, 2, 3)]


@pytest.mark.parametrize(
    "changes", [{}, {"frozen_blocks": 2}, {"optimiser": "sgd", "learning_rate": 1e-4}]
)
def test_replayed_steps_follow_eager_ones(tmp_path, pairs, monkeypatch, changes):
    settings = replace(NARROW, steps=12, **changes)
    replayed, eager = workspace(tmp_path), workspace(tmp_path, "eager")
    train_fcn(Source(pairs[:2]), settings, replayed, target=pairs[2:])
    monkeypatch.setattr(replay, "REHEARSALS", 100)
    train_fcn(Source(pairs[:2]), settings, eager, target=pairs[2:])
    assert losses(replayed) == pytest.approx(losses(eager), rel=0.05)


def test_batches_of_several_shapes_each_get_a_graph(tmp_path, pairs):
    mixed, space = [pairs[0], example(tmp_path, 2, "rgb")], workspace(tmp_path)
    train_fcn(Source(mixed), replace(NARROW, batch_size=1, steps=300, mirror=False), space)
    model = load_predictor(space.model_file)
    assert all(overlap(model.predict(each.scene()), each.mask()) > 0.5 for each in mixed)


def test_a_killed_run_resumes_and_goes_on_learning(tmp_path, pairs):
    with pytest.raises(Killed):
        train_fcn(Source(pairs), NARROW, workspace(tmp_path, die_at=15))
    space = workspace(tmp_path)
    train_fcn(Source(pairs), NARROW, space)
    assert "Resumed from the checkpoint at step 10." in space.reporter.lines
    assert np.mean(losses(space)[-10:]) < 0.7 * np.mean(losses(space)[:5])


def test_a_loss_that_is_not_a_number_is_found_though_it_is_read_late(tmp_path, pairs):
    settings = replace(NARROW, optimiser="sgd", learning_rate=1e6, steps=5000)
    with pytest.raises(UserError, match="NaN"):
        train_fcn(Source(pairs), settings, workspace(tmp_path))


def test_a_compiled_cyclegan_follows_the_plain_one(tmp_path, pairs, monkeypatch):
    settings = tiny_gan(generator="published", steps=70, width=8)
    plain, fused = workspace(tmp_path), workspace(tmp_path, "fused")
    cyclegan.train_cyclegan(pairs, pairs, settings, plain)
    monkeypatch.setattr(cyclegan, "STEPS_WORTH_COMPILING", 1)
    cyclegan.train_cyclegan(pairs, pairs, settings, fused)
    first, second = (losses(space, "Reconstruction loss/cycle") for space in (plain, fused))
    assert np.mean(second[-20:]) == pytest.approx(np.mean(first[-20:]), rel=0.1)
    assert np.mean(second[-20:]) < 0.8 * second[0]


def test_running_out_of_memory_is_explained():
    with pytest.raises(UserError, match="ran out of memory"), enough_memory():
        torch.empty(2**42, device="cuda")
