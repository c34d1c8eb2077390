"""DCL's settings. Nothing here imports torch, so the site can check them."""

from dataclasses import dataclass
from typing import Any

from modeling.training.settings.fields import (
    Settings,
    batch_setting,
    rate_setting,
    setting,
    steps_setting,
)
from modeling.training.settings.paper import OPTIMISERS, WEIGHTS
from msod_site.errors import UserError


@dataclass(frozen=True, kw_only=True)
class DCLSettings(Settings):
    weights: str = setting(
        "imagenet", "Starting weights", "VGG16's are a 528 MB download.", choices=WEIGHTS
    )
    width_divisor: int = setting(
        1,
        "Width divisor",
        "Narrows every layer, to try a setup out from random weights.",
        low=1,
        high=64,
    )
    frozen_blocks: int = setting(
        4, "Frozen blocks", "How many of VGG16's five blocks stay as they are.", low=0, high=5
    )
    size: int = setting(
        128,
        "Image size",
        "The network sees a square of this side plus one. The paper's is 320.",
        low=32,
        high=512,
        unit=8,
    )
    steps: int = steps_setting(480, "Of both streams together.")
    rounds: int = setting(8, "Rounds", "How often each stream takes its turn.", low=1, high=1000)
    batch_size: int = batch_setting(4, "Images in each step.")
    optimiser: str = setting("adam", "Optimiser", "Adam suits a short run.", choices=OPTIMISERS)
    learning_rate: float = rate_setting(5e-5, "Of VGG16's layers. New ones get ten times as much.")

    def __post_init__(self) -> None:
        if self.width_divisor > 1 and self.weights != "random":
            raise UserError(
                "A narrower network can't take VGG16's weights. Start from random ones."
            )


PRESETS: dict[str, dict[str, Any]] = {
    # Eight passes of each stream over MSRA-B's 2,500 images.
    "paper": {
        "frozen_blocks": 0,
        "size": 320,
        "steps": 40_000,
        "batch_size": 1,
        "optimiser": "sgd",
        "learning_rate": 1e-3,
    },
    "cpu": {},
    "trial": {"size": 96, "steps": 120, "rounds": 4},
}
