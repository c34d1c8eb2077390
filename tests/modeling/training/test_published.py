"""The fast steps against the recipes as published, on the best device that there is."""

import numpy as np
import pytest
import torch
from torch import nn

from benchmarks import _published as published
from modeling.networks.fcn import FCN
from modeling.training import cyclegan
from modeling.training.adversarial import Adversary
from modeling.training.examples import Source
from modeling.training.fcn import train_fcn
from modeling.training.loop import Task
from modeling.training.losses import label_loss
from modeling.training.settings.paper import CycleGANSettings, FCNSettings
from modeling.training.translator import Translator
from modeling.training.workspace import Workspace
from msod_site import devices
from tests.modeling.support import Recorder, example, tiny_gan


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(devices, "bf16_is_fast", lambda device: False)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    torch.manual_seed(0)


@torch.no_grad()
def copy(source, destination):
    learning = [each for each in destination.parameters() if each.requires_grad]
    for given, taking in zip(source.parameters(), learning, strict=True):
        taking.copy_(given.reshape(taking.shape))


def test_cyclegans_steps_have_the_published_losses():
    settings = CycleGANSettings(generator="published", size=32, crop=32, width=4, blocks=2)
    ours = cyclegan._CycleGAN({"rgb": [], "nir": []}, settings, None)
    theirs = published.CycleGAN(4, 2)
    for side, domain in enumerate(cyclegan.DOMAINS):
        copy(ours.generators[domain], theirs.generators[side])
        copy(ours.judges[domain], theirs.judges[side])
    rng = np.random.default_rng(0)
    for number in range(6):  # On CUDA, the later ones are replayed.
        crops = rng.integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
        found = ours.replayed(crops, np.array(2 * [cyclegan.History.draw(number, rng)]))
        real = torch.from_numpy(crops).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        assert list(map(float, found.values())) == pytest.approx(theirs.step(*real.split(1)), 3e-3)


def test_away_from_the_border_the_fcn_is_the_published_one():
    ours, theirs = FCN(8, "published", scaled_skips=True, divisor=32), published.FCN8s(32)
    ours.initialise(None)
    for layer, scale in zip(ours.scores.values(), (1, 1e2, 1e4), strict=True):
        nn.init.normal_(layer.weight, std=scale)
    copy(ours, theirs)
    # Padding by 100 shifts the pools' grid by 99 pixels, and so does moving the image by 3.
    image = torch.randn(1, 3, 643, 643)
    with torch.no_grad():
        found = ours.eval()([image], 0, 643, 643)[0, 0, 303:343, 303:343]
        expected = theirs.eval()(image[..., 3:, 3:])[0, :, 300:340, 300:340].diff(dim=0)[0]
    assert expected.std() > 0.01
    assert torch.allclose(found, expected, atol=1e-3 * expected.abs().max())


@pytest.mark.parametrize(("literal", "weight"), [(False, 0.5), (True, 1 / (16 * 24))])
def test_the_adversarial_step_descends_equations_2_and_3(literal, weight):
    class Maps(Task):
        step = picture = None

    logits, task = torch.randn(2, 1, 16, 24, requires_grad=True), Maps()
    task.modules, task.optimisers = nn.ModuleDict(), [torch.optim.SGD([logits], 0)]
    settings = FCNSettings(adversarial_weight=0.5, literal=literal)
    adversary = Adversary(task, settings, logits.device)
    classifier = adversary.classifier
    source, target = (classifier(each) for each in logits.sigmoid().split(1))
    telling = label_loss(source, 1) + label_loss(target, 0)
    generating = 1e-6 * logits.mean() + weight * (label_loss(source, 0) + label_loss(target, 1))
    first = classifier.layers[0].weight
    [of_classifier] = torch.autograd.grad(telling, first, retain_graph=True)
    [of_logits] = torch.autograd.grad(generating, logits)

    adversary.step(1e-6 * logits.mean(), *logits.sigmoid().split(1))
    assert (first.grad - of_classifier).norm() < 1e-3 * of_classifier.norm()
    assert (logits.grad - of_logits).norm() < 1e-3 * of_logits.norm()


def test_a_size_that_four_does_not_divide_is_translated():
    translator = Translator(CycleGANSettings(size=38, crop=32, width=2, blocks=1))
    assert translator.translate(np.zeros((20, 30, 3), np.uint8)).shape == (20, 30)


def test_in_bf16_both_recipes_follow_float32(monkeypatch, tmp_path):
    pairs = [example(tmp_path, seed) for seed in (1, 2)]
    narrow = FCNSettings(
        weights="random", width_divisor=32, frozen_blocks=0, size=32, steps=2, batch_size=1
    )

    def losses(bf16):
        monkeypatch.setattr(devices, "bf16_is_fast", lambda device: bf16)
        space = Workspace(tmp_path, Recorder(tmp_path))
        train_fcn(Source(pairs), narrow, space, target=pairs)
        space.reporter.kept.unlink(missing_ok=True)
        cyclegan.train_cyclegan(pairs, pairs, tiny_gan(generator="published", steps=2), space)
        space.reporter.kept.unlink(missing_ok=True)
        return [loss for _, point in space.reporter.points for loss in point.values()]

    rounded, exact = losses(bf16=True), losses(bf16=False)
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.05)
