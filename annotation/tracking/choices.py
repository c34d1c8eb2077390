"""What an admin decides about an import, and about turning gaze into masks."""

from dataclasses import dataclass, field
from typing import Any

from annotation.gaze.geometry import Geometry
from annotation.gaze.mapping import Filters
from msod_site.errors import UserError

UNITS = {"degrees": "degrees", "pixels": "pixels"}
SOURCES = {
    "sam": "SAM, at clusters of fixations",
    "superpixels": "Superpixels, with no model",
    "drawn": "Annotators' numbered objects",
    "regions": "Connected regions of the masks",
}
MODES = {"review": "Send to review", "rater": "Add to the drawn masks as one more rater"}


def in_pixels(size: float, unit: str, degree: float) -> float:
    """Of the sample, which has `degree` of them to a degree."""
    return size * degree if unit == "degrees" else size


def check_size(name: str, size: float, unit: str, least: float) -> None:
    if unit not in UNITS:
        raise UserError(f"{name} is in degrees or pixels.")
    most = 20 if unit == "degrees" else 2000
    if not least <= size <= most:
        raise UserError(f"{name} must be from {least:g} to {most:,} {unit}.")


@dataclass(frozen=True)
class Choices:
    matches: dict[str, str] = field(default_factory=dict)
    """Sample names by stimulus, where the names alone won't do. "" leaves a stimulus out."""
    geometry: Geometry = field(default_factory=Geometry)
    filters: Filters = field(default_factory=Filters)
    sigma: float = 1
    """Of the density maps."""
    unit: str = "degrees"
    group: str = ""
    """Tells observers apart from earlier ones of the same name."""
    keep_names: bool = False

    def __post_init__(self) -> None:
        check_size("Sigma", self.sigma, self.unit, 0.05)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Choices:
        parts: dict[str, Any] = {
            "geometry": Geometry(**with_tuples(saved.get("geometry", {}))),
            "filters": Filters(**saved.get("filters", {})),
        }
        return cls(**saved | parts)


@dataclass(frozen=True)
class Rule:
    source: str = "superpixels"
    percent: float = 70
    tolerance: float = 0.5
    """A fixation this near to an object counts for it."""
    unit: str = "degrees"

    def __post_init__(self) -> None:
        if self.source not in SOURCES:
            raise UserError(f"Objects come from one of: {', '.join(SOURCES)}.")
        if not 1 <= self.percent <= 100:
            raise UserError("The threshold must be from 1 to 100%.")
        check_size("The tolerance", self.tolerance, self.unit, 0)


def with_tuples(saved: dict[str, Any]) -> dict[str, Any]:
    """Fields as they were before JSON made lists of their tuples."""
    return {name: tuple(one) if isinstance(one, list) else one for name, one in saved.items()}
