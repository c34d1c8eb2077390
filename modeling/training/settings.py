"""Each recipe's settings, with limits and help. Forms and command options are made from these.

Nothing here imports torch, so the site can check settings before it queues a job.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from msod_site.errors import UserError

BACKBONES = {
    "dinov2-small": "DINOv2-small, frozen",
    "scratch": "Small, from scratch",
}
GENERATORS = {"shortcut": "With a shortcut", "published": "As published"}
MOST_STEPS = 10_000_000


def _setting(default: Any, label: str, help_text: str, **rules: Any) -> Any:
    return field(default=default, metadata={"label": label, "help": help_text, **rules})


def _steps(default: int | None, help_text: str = "How many times the weights are updated.") -> Any:
    return _setting(default, "Steps", help_text, low=1, high=MOST_STEPS)


def _batch(default: int, help_text: str) -> Any:
    return _setting(default, "Batch size", help_text, low=1, high=256)


def _rate(default: float, help_text: str) -> Any:
    return _setting(default, "Learning rate", help_text, low=1e-9, high=1.0)


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = _setting(
        0, "Seed", "On a CPU, the same seed gives the same weights.", low=0, high=2**31 - 1
    )


@dataclass(frozen=True, kw_only=True)
class QuickSettings(Settings):
    backbone: str = _setting(
        "dinov2-small",
        "Backbone",
        "DINOv2 is an 88 MB download. The small one needs none, but is far weaker.",
        choices=BACKBONES,
    )
    bands: tuple[int, ...] = _setting(
        (),
        "Bands of cubes",
        "Three bands for the first branch and one for the second, counted from 1, such as "
        "5,3,1,8. Blank uses each cube's own RGB and NIR bands.",
    )
    size: int = _setting(
        280, "Image size", "Images are resized to a square of this side.", low=56, high=896, unit=14
    )
    steps: int | None = _steps(
        None, "Blank makes 14 passes over the images, or at least 200 steps."
    )
    batch_size: int = _batch(8, "Samples in each step.")
    learning_rate: float = _rate(3e-3, "The peak, between a warm-up and a decay.")

    def steps_for(self, samples: int) -> int:
        return self.steps or max(math.ceil(14 * samples / self.batch_size), 200)


@dataclass(frozen=True, kw_only=True)
class CycleGANSettings(Settings):
    generator: str = _setting(
        "shortcut",
        "Generator",
        "The shortcut keeps the input's detail, which short runs would blur.",
        choices=GENERATORS,
    )
    size: int = _setting(
        128,
        "Image size",
        "Images are resized to a square of this side. The paper's is 286.",
        low=32,
        high=2048,
    )
    crop: int = _setting(
        64,
        "Crop size",
        "Each step trains on random squares of this side. The paper's is 256.",
        low=32,
        high=2048,
        unit=4,
    )
    width: int = _setting(
        16, "Width", "Channels of the first layer. The paper's is 64.", low=2, high=128
    )
    blocks: int = _setting(4, "Residual blocks", "The paper has 9.", low=1, high=18)
    steps: int = _steps(1000, "Each step shows one image of each domain.")
    learning_rate: float = _rate(2e-4, "Constant, for all four networks.")

    def __post_init__(self) -> None:
        if self.crop > self.size:
            raise UserError(f"The crop ({self.crop}) can't exceed the image size ({self.size}).")


@dataclass(frozen=True, kw_only=True)
class AdaptSettings(Settings):
    steps: int = _steps(200)
    batch_size: int = _batch(4, "Samples of each domain in each step.")
    learning_rate: float = _rate(3e-4, "The saliency network's peak. The discriminator's is 1e-4.")
    adversarial_weight: float = _setting(
        1e-3,
        "Adversarial weight",
        "λ₁ and λ₂, against the mean loss per pixel. 0 trains on the source alone.",
        low=0.0,
        high=100.0,
    )
    literal: bool = _setting(
        False,
        "Weigh as the paper does",
        "λ₁ = λ₂ = 1 against the loss summed over pixels, in place of the weight above.",
    )


RECIPES: dict[str, type[Settings]] = {
    "quick": QuickSettings,
    "cyclegan": CycleGANSettings,
    "adapt": AdaptSettings,
}
# What a model that continues from another must share with it.
ARCHITECTURE = ("backbone", "size")
_Settings = TypeVar("_Settings", bound=Settings)


def parse_settings(kind: type[_Settings], given: Mapping[str, Any]) -> _Settings:
    """Settings from text or JSON values. What is missing, blank or None keeps its default."""
    known = {setting.name: setting for setting in fields(kind)}
    if unknown := sorted(given.keys() - known.keys()):
        raise UserError(
            f"This recipe has no setting “{unknown[0]}”. Its settings are {', '.join(known)}."
        )
    chosen = {name: value for name, value in given.items() if value not in (None, "")}
    return kind(**{name: parse_setting(known[name], value) for name, value in chosen.items()})


def parse_setting(setting: Field[Any], value: Any) -> Any:
    rules = setting.metadata
    if setting.name == "bands":
        return _parse_bands(value)
    if setting.type is bool:
        return bool(value)
    if "choices" not in rules:
        return _parse_number(rules, value)
    if value not in rules["choices"]:
        raise UserError(f"{rules['label']} must be {' or '.join(rules['choices'])}, not “{value}”.")
    return value


def _parse_number(rules: Mapping[str, Any], value: Any) -> float:
    low, high, unit = rules["low"], rules["high"], rules.get("unit")
    kind = "a whole number" if isinstance(low, int) else "a number"
    wanted = f"a multiple of {unit}" if unit else kind
    refusal = UserError(f"{rules['label']} must be {wanted} from {low} to {high}, not “{value}”.")
    try:
        number = type(low)(str(value))
    except ValueError:
        raise refusal from None
    if not low <= number <= high or (unit and number % unit):
        raise refusal
    return number


def _parse_bands(value: Any) -> tuple[int, ...]:
    parts = re.findall(r"[^\s,]+", value) if isinstance(value, str) else list(map(str, value))
    numbers = all(re.fullmatch(r"[1-9][0-9]{0,5}", part) for part in parts)
    if len(parts) not in (0, 3, 4) or not numbers:
        raise UserError(
            "Name three bands for the first branch and, if you like, one for the second, "
            f"counting from 1, as in 5,3,1,8. “{','.join(parts)}” doesn't."
        )
    return tuple(map(int, parts))
