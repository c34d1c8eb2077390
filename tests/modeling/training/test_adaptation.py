"""CycleGAN and adversarial adaptation."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from modeling.training import checkpoints
from modeling.training.adapt import train_adapt
from modeling.training.cyclegan import BUFFER_SIZE, History, train_cyclegan
from modeling.training.examples import Source
from modeling.training.predictors import load_predictor
from modeling.training.quick import Supervised, train_quick
from modeling.training.settings.quick import AdaptSettings
from msod_site.errors import UserError
from tests.modeling.support import HEIGHT, WIDTH, tiny, tiny_gan


def forbidden():
    pytest.fail("A mask of the target was read.")


@pytest.fixture
def target(examples):
    return [replace(each, mask=forbidden) for each in examples([5, 6], situation="shadow")]


@pytest.fixture
def translator(examples, target, workspace):
    space = workspace()
    train_cyclegan(examples([1], "rgb"), target, tiny_gan(steps=1), space)
    return space.model_file


@pytest.fixture
def adapt(examples, target, workspace):
    start = workspace()
    train_quick(Source(examples([1, 2], "rgb")), tiny(steps=2), start)

    def run(kind="rgb", translator=None, **changes):
        space, source = workspace(), Source(examples([1, 2], kind), examples([3], kind))
        settings = AdaptSettings(**{"steps": 2, "batch_size": 1} | changes)
        outcome = train_adapt(
            source, target, settings, space, start=start.model_file, translator=translator
        )
        return outcome, checkpoints.load(space.model_file)[0]["coarse.weight"]

    return run


@pytest.mark.usefixtures("every_check")
def test_cyclegan_learns_its_cycle_and_makes_nir_at_the_input_size(examples, target, workspace):
    space, source = workspace(), examples([1, 2], "rgb")
    train_cyclegan(
        source,
        target,
        tiny_gan(generator="published", steps=80, width=4, learning_rate=2e-3),
        space,
    )
    cycle = list(space.reporter.curve("Reconstruction loss/cycle").values())
    assert np.mean(cycle[-20:]) < 0.7 * np.mean(cycle[:2])
    assert all(png.startswith(b"\x89PNG") for png in space.reporter.pictures)
    assert len(space.reporter.pictures) == 5
    pseudo = load_predictor(space.model_file).predict(source[0].scene())
    assert (pseudo.shape, pseudo.dtype) == ((HEIGHT, WIDTH), np.uint8)


def test_the_shortcut_keeps_detail_that_is_finer_than_the_generators_own_size(translator):
    stripes = np.zeros((64, 96, 3), np.uint8) + np.uint8([60, 180] * 48)[:, None]
    pseudo = load_predictor(translator).translate(stripes).astype(int)
    assert np.mean(pseudo[:, 1::2] - pseudo[:, ::2]) == pytest.approx(120, abs=2)


def test_cyclegan_needs_a_target_with_nir(examples, workspace):
    with pytest.raises(UserError, match="no training samples with a NIR view"):
        train_cyclegan(examples([1]), examples([2], "rgb"), tiny_gan(), workspace())


def test_the_full_buffer_shows_an_earlier_fake_about_half_the_time():
    history, rng = History(1), np.random.default_rng(0)
    fakes = torch.arange(450.0).view(-1, 1, 1, 1).expand(-1, 3, 1, 1).split(1)
    slots = torch.tensor([History.draw(number, rng) for number in range(450)])
    shown = [history.exchange(*each).max() for each in zip(fakes, slots, strict=True)]
    assert shown[:BUFFER_SIZE] == list(range(BUFFER_SIZE))
    assert 160 < sum(each < number for number, each in enumerate(shown)) < 240


def test_the_target_moves_the_weights_only_through_the_adversarial_term(adapt, target):
    def weights_for_each_target(**settings):
        first = adapt(**settings)[1]
        target.reverse()
        return first, adapt(**settings)[1]

    assert torch.equal(*weights_for_each_target(adversarial_weight=0.0))
    assert not torch.equal(*weights_for_each_target(adversarial_weight=1.0))


def test_the_literal_weight_is_one_against_the_sum_over_pixels(adapt):
    assert torch.equal(adapt(literal=True)[1], adapt(adversarial_weight=1 / 32**2)[1])


def test_pseudo_nir_is_given_only_to_samples_without_real_nir(adapt, translator):
    assert not torch.equal(adapt("rgb")[1], adapt("rgb", translator)[1])
    assert torch.equal(adapt("pair")[1], adapt("pair", translator)[1])


@pytest.mark.usefixtures("every_check")
def test_selection_does_not_hand_back_weights_that_have_hardly_adapted(adapt, monkeypatch):
    worsening = iter(range(1, 11))
    monkeypatch.setattr(Supervised, "validate", lambda _: {"mae": next(worsening), "max_f": 0})
    assert adapt(steps=10)[0].selected_step == 6
