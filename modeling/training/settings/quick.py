"""Settings of `quick`, and of the recipes that serve it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from modeling.training.settings.fields import (
    Settings,
    batch_setting,
    rate_setting,
    setting,
    steps_setting,
)
from msod_site.errors import UserError

MODES = {
    "auto": "Every view that a sample has",
    "rgb": "RGB",
    "rgb2": "RGB² (RGB in both branches)",
    "rgbn": "RGBN (RGB and NIR)",
    "nir": "NIR",
}
BACKBONES = {
    "dinov2-small": "DINOv2-small",
    "dinov2-base": "DINOv2-base",
    "dinov2-large": "DINOv2-large",
    "scratch": "Small, from scratch",
}
# What a model that continues from another must share with it.
ARCHITECTURE = ("backbone", "size", "unfreeze")
PATCH = 14
PASSES = 22
FRESH_RATE, TUNING_RATE = 3e-3, 1e-3
GLANCE = 12 * PATCH  # the side at which a paired translator's backbone sees an image


class _Transformer(NamedTuple):
    width: int
    blocks: int


_TRANSFORMERS = {
    "dinov2-small": _Transformer(384, 12),
    "dinov2-base": _Transformer(768, 12),
    "dinov2-large": _Transformer(1024, 24),
    "scratch": _Transformer(0, 0),
}


@dataclass(frozen=True, kw_only=True)
class QuickSettings(Settings):
    backbone: str = setting(
        "dinov2-small",
        "Backbone",
        "DINOv2-small is an 88 MB download, and the larger two want a GPU. The one from scratch "
        "needs no download, but is far weaker.",
        choices=BACKBONES,
    )
    bands: tuple[int, ...] = setting(
        (),
        "Bands of cubes",
        "Blank learns from all bands. Or name three for the first view and one for the second, "
        "counted from 1, such as 5,3,1,8.",
    )
    size: int = setting(
        280,
        "Image size",
        "Images are resized to a square of this side.",
        low=56,
        high=896,
        unit=PATCH,
    )
    unfreeze: int = setting(
        0,
        "Blocks to unfreeze",
        "How many of the backbone's last blocks learn too. More than one wants a GPU.",
        low=0,
        high=24,
    )
    steps: int | None = steps_setting(
        None, f"Blank makes {PASSES} passes over the images, or at least 200 steps."
    )
    batch_size: int = batch_setting(8, "Samples in each step.")
    learning_rate: float | None = rate_setting(
        None, f"The decoder's peak. Blank is {FRESH_RATE}, or {TUNING_RATE} from an earlier model."
    )

    def __post_init__(self) -> None:
        if self.unfreeze > (blocks := _TRANSFORMERS[self.backbone].blocks):
            raise UserError(
                f"The backbone {self.backbone} has {blocks} pretrained blocks, "
                f"so {self.unfreeze} can't be unfrozen."
            )

    def rate_for(self, *, fine_tuning: bool) -> float:
        return self.learning_rate or (TUNING_RATE if fine_tuning else FRESH_RATE)

    def steps_for(self, samples: int) -> int:
        return self.steps or max(math.ceil(PASSES * samples / self.batch_size), 200)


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


@dataclass(frozen=True, kw_only=True)
class PairedSettings(Settings):
    backbone: str = setting(
        "dinov2-small",
        "Backbone",
        "DINOv2 tells what each place shows. From scratch, only colour and texture count.",
        choices=BACKBONES,
    )
    size: int = setting(
        256,
        "Image size",
        "The network works on a square of this side. Finer detail comes from the input.",
        low=16,
        high=768,
    )
    width: int = setting(48, "Width", "Channels of each layer.", low=2, high=256)
    steps: int = steps_setting(1200)
    batch_size: int = batch_setting(16, "Pairs in each step.")
    learning_rate: float = rate_setting(0.01, "The peak, between a warm-up and a decay.")


def cost_of(
    settings: QuickSettings | AdaptSettings | PairedSettings,
    samples: int,
    *,
    views: float = 1,
    start: QuickSettings | None = None,
) -> tuple[float, float]:
    """Floating-point operations and tensors' peak bytes in a run, counted roughly from the layers.

    `samples` are all that it reads, with `views` each on average: 2 for pairs, 3 for cubes.
    `start` describes the model that `adapt` continues from.
    """
    if isinstance(settings, PairedSettings):
        glance = QuickSettings(backbone=settings.backbone, size=GLANCE)
        flops, memory = _saliency_cost(glance, samples, 0, 0)
        # The layers are so small that a step's time goes on moving its data, at about this cost.
        flops += settings.steps * settings.batch_size * 1e6 * settings.width
        return flops + samples * settings.size**2 * 40_000, memory + 2_000 * settings.size**2
    if isinstance(settings, QuickSettings):
        shown = views * settings.batch_size
        return _saliency_cost(settings, views * samples, settings.steps_for(samples), shown)
    # Both domains are shown in two views, and the discriminator costs as much as the decoder.
    shown = 6 * settings.batch_size
    return _saliency_cost(start or QuickSettings(), 2 * samples, settings.steps, shown)


def _saliency_cost(
    model: QuickSettings, encoded: float, steps: int, shown: float
) -> tuple[float, float]:
    """Of `encoded` views through the frozen blocks, and then `steps` of `shown` views each."""
    width, blocks = _TRANSFORMERS[model.backbone]
    cells = (model.size // PATCH) ** 2
    block = cells * width * (24 * width + 4 * cells)
    decoder = cells * (600 * width + 900_000)
    flops = encoded * (blocks - model.unfreeze) * block
    flops += 3 * steps * shown * (decoder + model.unfreeze * block)
    # A weight that learns also has a gradient, two moments and a best copy.
    weights = 12 * width**2 * (blocks + 5 * model.unfreeze)
    activations = shown * cells * (6_000 + width * (9 + 20 * model.unfreeze))
    return flops, 4 * (weights + activations)
