"""Settings of the networks that Song et al. (AAAI 2020) train."""

import math
from dataclasses import dataclass
from typing import Any

from modeling.training.settings.fields import (
    Settings,
    batch_setting,
    rate_setting,
    setting,
    steps_setting,
)
from msod_site.errors import UserError

GENERATORS = {"shortcut": "With a shortcut", "published": "As published"}
WEIGHTS = {"imagenet": "VGG16 trained on ImageNet", "random": "Random"}
HEADS = {"thin": "Thin: 3×3, 1,024 channels", "published": "As published: 7×7, 4,096 channels"}
OPTIMISERS = {"adam": "Adam, with a warm-up and a decay", "sgd": "SGD, as published"}
SMALLEST_SIDE = 32
# What a model that continues from another must share with it.
FCN_ARCHITECTURE = ("stride", "head", "scaled_skips", "weights", "width_divisor")


def _epochs_setting(help_text: str) -> Any:
    return setting(0, "Epochs", f"{help_text} Above 0, it replaces the steps.", low=0, high=1000)


@dataclass(frozen=True, kw_only=True)
class CycleGANSettings(Settings):
    generator: str = setting(
        "shortcut",
        "Generator",
        "The shortcut keeps the input's detail, which short runs would blur.",
        choices=GENERATORS,
    )
    size: int = setting(
        128,
        "Image size",
        "Images are resized to a square of this side. The paper's is 286.",
        low=SMALLEST_SIDE,
        high=2048,
    )
    crop: int = setting(
        64,
        "Crop size",
        "Each step trains on random squares of this side. The paper's is 256.",
        low=SMALLEST_SIDE,
        high=2048,
        unit=4,
    )
    width: int = setting(
        16, "Width", "Channels of the first layer. The paper's is 64.", low=2, high=128
    )
    blocks: int = setting(4, "Residual blocks", "The paper has 9.", low=1, high=18)
    steps: int = steps_setting(1000, "Each step shows one image of each domain.")
    epochs: int = _epochs_setting("Passes over the larger domain. The paper makes 50.")
    learning_rate: float = rate_setting(2e-4, "Constant, for all four networks.")

    def __post_init__(self) -> None:
        if self.crop > self.size:
            raise UserError(f"The crop ({self.crop}) can't exceed the image size ({self.size}).")

    def steps_for(self, samples: int) -> int:
        """`samples` counts the larger domain."""
        return self.epochs * samples or self.steps


@dataclass(frozen=True, kw_only=True)
class FCNSettings(Settings):
    stride: int = setting(
        8, "Stride", "8 for FCN-8s, or 16 for the coarser FCN-16s.", low=8, high=16, unit=8
    )
    branches: int = setting(
        2,
        "Branches",
        "1 trains on RGB alone (FCN*). 2 trains one network on RGB and NIR together (SOD*).",
        low=1,
        high=2,
    )
    weights: str = setting(
        "imagenet", "Starting weights", "VGG16's are a 528 MB download.", choices=WEIGHTS
    )
    head: str = setting(
        "thin", "fc6 and fc7", "The thin ones have a twentieth of the weights.", choices=HEADS
    )
    scaled_skips: bool = setting(
        False,
        "Scale the skips",
        "Multiplies pool4 by 0.01 and pool3 by 0.0001, as published. Short runs do better without.",
    )
    width_divisor: int = setting(
        1,
        "Width divisor",
        "Divides every layer's channels, to try a setup out. It needs random starting weights.",
        low=1,
        high=64,
    )
    frozen_blocks: int = setting(
        3,
        "Frozen blocks",
        "How many of VGG16's five blocks stay as they are. They run only once for each image.",
        low=0,
        high=4,
    )
    size: int = setting(
        192,
        "Image size",
        "Images are resized to a square of this side. 0 keeps their own size, as the paper does.",
        low=0,
        high=2048,
    )
    mirror: bool = setting(True, "Mirror images", "Also trains on each image flipped.")
    steps: int = steps_setting(700)
    epochs: int = _epochs_setting("Passes over the training images.")
    batch_size: int = batch_setting(4, "Samples in each step. The paper's is 1.")
    optimiser: str = setting(
        "adam", "Optimiser", "Adam learns far more in a short run.", choices=OPTIMISERS
    )
    learning_rate: float = rate_setting(1e-4, "For the mean loss per pixel.")
    adversarial_weight: float = setting(
        1e-3,
        "Adversarial weight",
        "λ₁ and λ₂, against the mean loss per pixel. Only a run with a target uses it.",
        low=0.0,
        high=100.0,
    )
    literal: bool = setting(
        False,
        "Weigh as the paper does",
        "λ₁ = λ₂ = 1 against the loss summed over pixels, in place of the weight above.",
    )

    def __post_init__(self) -> None:
        if 0 < self.size < SMALLEST_SIDE:
            raise UserError(
                f"The image size must be at least {SMALLEST_SIDE}, or 0 for each image's own."
            )
        if self.size == 0 and self.batch_size > 1:
            raise UserError("Images of their own sizes can't share a batch. Set its size to 1.")
        if self.width_divisor > 1 and self.weights != "random":
            raise UserError("VGG16's weights fit only its full width. Start from random weights.")

    def steps_for(self, samples: int) -> int:
        return math.ceil(self.epochs * samples / self.batch_size) or self.steps


PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "cyclegan": {
        "paper": {
            "generator": "published",
            "size": 286,
            "crop": 256,
            "width": 64,
            "blocks": 9,
            "epochs": 50,
        },
        "cpu": {},
        "trial": {"size": 96, "crop": 48, "blocks": 3, "steps": 400},
    },
    "fcn": {
        "paper": {
            "head": "published",
            "scaled_skips": True,
            "frozen_blocks": 0,
            "size": 0,
            "mirror": False,
            "steps": 100_000,
            "batch_size": 1,
            "optimiser": "sgd",
            # The published 1e-10 is for the loss summed over MSRA-B's 400×300 pixels.
            "learning_rate": 1.2e-5,
            "literal": True,
        },
        "cpu": {},
        "trial": {"frozen_blocks": 4, "size": 96, "mirror": False, "steps": 100},
    },
}
