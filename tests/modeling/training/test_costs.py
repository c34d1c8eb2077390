"""The presets, and the estimate of a run against torch's own count of one."""

import pytest
from torch.utils.flop_counter import FlopCounterMode

from modeling.networks import domain, layers, shapes
from modeling.training.costs import cost_of
from modeling.training.cyclegan import train_cyclegan
from modeling.training.examples import Source
from modeling.training.fcn import train_fcn
from modeling.training.loop import Task
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.paper import PRESETS, CycleGANSettings, FCNSettings
from msod_site.errors import UserError


@pytest.fixture
def counter(monkeypatch):
    """Counts plain convolutions, with no pictures."""
    monkeypatch.setattr(layers, "_is_plain_cpu", lambda features: False)
    monkeypatch.setattr(domain, "DOMAIN_CHANNELS", shapes.DOMAIN_CHANNELS)
    monkeypatch.setattr(Task, "checks", 0)
    return FlopCounterMode(display=False)


@pytest.mark.parametrize(("frozen", "adversarial"), [(0, False), (3, False), (0, True)])
def test_an_fcns_operations_are_counted(counter, examples, workspace, frozen, adversarial):
    settings = FCNSettings(
        weights="random", width_divisor=8, size=64, steps=1, batch_size=2, frozen_blocks=frozen
    )
    pairs = examples([1, 2])
    with counter:
        train_fcn(Source(pairs), settings, workspace(), target=pairs if adversarial else None)
    estimate = cost_of(settings, 2, adversarial=adversarial).flops
    assert estimate == pytest.approx(counter.get_total_flops(), rel=0.1)


def test_cyclegans_operations_are_counted(counter, examples, workspace):
    settings = CycleGANSettings(size=66, crop=64, width=8, blocks=4, epochs=1)
    with counter:
        train_cyclegan(examples([1, 2]), examples([3]), settings, workspace())
    assert cost_of(settings, 2).flops == pytest.approx(counter.get_total_flops(), rel=0.1)


@pytest.mark.parametrize(("recipe", "kind"), [("cyclegan", CycleGANSettings), ("fcn", FCNSettings)])
def test_the_presets_are_valid_and_each_costs_more_than_the_last(recipe, kind):
    chosen = [parse_settings(kind, PRESETS[recipe][name]) for name in ("trial", "cpu", "paper")]
    trial, cpu, paper = (cost_of(settings, 2500) for settings in chosen)
    assert trial.flops < cpu.flops < paper.flops
    assert trial.bytes < cpu.bytes < paper.bytes


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"stride": 12}, "multiple of 8"),
        ({"size": 16}, "at least 32"),
        ({"size": 0}, "can't share a batch"),
        ({"width_divisor": 2}, "only its full width"),
    ],
)
def test_fcn_settings_that_cannot_work_are_refused(given, message):
    with pytest.raises(UserError, match=message):
        parse_settings(FCNSettings, given)
