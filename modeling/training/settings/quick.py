"""Settings of `quick`, and of the recipes that serve it."""

import math
from dataclasses import dataclass

from modeling.training.settings.fields import (
    Settings,
    batch_setting,
    rate_setting,
    setting,
    steps_setting,
)

BACKBONES = {
    "dinov2-small": "DINOv2-small, frozen",
    "scratch": "Small, from scratch",
}
# What a model that continues from another must share with it.
ARCHITECTURE = ("backbone", "size")


@dataclass(frozen=True, kw_only=True)
class QuickSettings(Settings):
    backbone: str = setting(
        "dinov2-small",
        "Backbone",
        "DINOv2 is an 88 MB download. The small one needs none, but is far weaker.",
        choices=BACKBONES,
    )
    bands: tuple[int, ...] = setting(
        (),
        "Bands of cubes",
        "Three bands for the first branch and one for the second, counted from 1, such as "
        "5,3,1,8. Blank uses each cube's own RGB and NIR bands.",
    )
    size: int = setting(
        280, "Image size", "Images are resized to a square of this side.", low=56, high=896, unit=14
    )
    steps: int | None = steps_setting(
        None, "Blank makes 14 passes over the images, or at least 200 steps."
    )
    batch_size: int = batch_setting(8, "Samples in each step.")
    learning_rate: float = rate_setting(3e-3, "The peak, between a warm-up and a decay.")

    def steps_for(self, samples: int) -> int:
        return self.steps or max(math.ceil(14 * samples / self.batch_size), 200)


@dataclass(frozen=True, kw_only=True)
class AdaptSettings(Settings):
    steps: int = steps_setting(200)
    batch_size: int = batch_setting(4, "Samples of each domain in each step.")
    learning_rate: float = rate_setting(
        3e-4, "The saliency network's peak. The discriminator's is 1e-4."
    )
    adversarial_weight: float = setting(
        1e-3,
        "Adversarial weight",
        "λ₁ and λ₂, against the mean loss per pixel. 0 trains on the source alone.",
        low=0.0,
        high=100.0,
    )
    literal: bool = setting(
        False,
        "Weigh as the paper does",
        "λ₁ = λ₂ = 1 against the loss summed over pixels, in place of the weight above.",
    )
