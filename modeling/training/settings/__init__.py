"""Each recipe's settings, with limits and help. Forms and command options are made from these.

Nothing here imports torch, so the site can check settings before it queues a job.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from modeling.training.settings import dcl, paper
from modeling.training.settings.fields import Settings, setting
from modeling.training.settings.quick import AdaptSettings, PairedSettings, QuickSettings
from msod_site.errors import UserError


@dataclass(frozen=True, kw_only=True)
class FitSettings(Settings):
    detector: str = setting(
        "lds",
        "Detector",
        "LDS learns its subspaces and their weights. LRK learns its feature transform.",
        choices={"lds": "LDS", "lrk": "LRK"},
    )


RECIPES: dict[str, type[Settings]] = {
    "quick": QuickSettings,
    "paired": PairedSettings,
    "cyclegan": paper.CycleGANSettings,
    "adapt": AdaptSettings,
    "fcn": paper.FCNSettings,
    "dcl": dcl.DCLSettings,
    "fit": FitSettings,
}
PRESETS = paper.PRESETS | {"dcl": dcl.PRESETS}
"""By recipe, then by name."""
PRESET_LABELS = {"trial": "Trial", "cpu": "For a CPU", "paper": "As published"}


def with_preset(recipe: str, preset: str | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The preset's settings, where `settings` give none."""
    offered = PRESETS.get(recipe, {})
    if preset and preset not in offered:
        hint = f"It has {', '.join(offered)}." if offered else "It has none."
        raise UserError(f"The recipe {recipe} has no preset “{preset}”. {hint}")
    given = {name: value for name, value in settings.items() if value not in (None, "")}
    # Epochs replace steps, so a preset's would silence the steps that were asked for.
    base = {
        k: v
        for k, v in offered.get(preset or "", {}).items()
        if k != "epochs" or "steps" not in given
    }
    return base | given
