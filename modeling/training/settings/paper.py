"""Settings of the networks that Song et al. (AAAI 2020) train."""

from dataclasses import dataclass

from modeling.training.settings.fields import Settings, rate_setting, setting, steps_setting
from msod_site.errors import UserError

GENERATORS = {"shortcut": "With a shortcut", "published": "As published"}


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
        low=32,
        high=2048,
    )
    crop: int = setting(
        64,
        "Crop size",
        "Each step trains on random squares of this side. The paper's is 256.",
        low=32,
        high=2048,
        unit=4,
    )
    width: int = setting(
        16, "Width", "Channels of the first layer. The paper's is 64.", low=2, high=128
    )
    blocks: int = setting(4, "Residual blocks", "The paper has 9.", low=1, high=18)
    steps: int = steps_setting(1000, "Each step shows one image of each domain.")
    learning_rate: float = rate_setting(2e-4, "Constant, for all four networks.")

    def __post_init__(self) -> None:
        if self.crop > self.size:
            raise UserError(f"The crop ({self.crop}) can't exceed the image size ({self.size}).")
