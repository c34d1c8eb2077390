"""What can be evaluated: a trained model, a detector or uploaded maps, and which views it gets.

Method(model=trained, mode="rgb2")       # modes: MODES in modeling.training.settings.quick
Method(detector="gbvs", mode="control")  # a detector's forms; a fitted detector is a model
Method(maps=map_set)
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from datasets.formats.masks import decode_mask
from datasets.imaging.scene import Scene
from modeling.catalogue import open_model
from modeling.detectors import DETECTORS, FORMS, load_detector
from modeling.models import MapSet, TrainedModel
from modeling.training.settings.quick import MODES
from msod_site.storage import blobs

AUTO = "auto"
MODE_LABELS = {**FORMS, "rgb2": "RGB²", "nir": "NIR"}


@dataclass(frozen=True)
class Method:
    """Give exactly one of `model`, `detector` and `maps`."""

    model: TrainedModel | None = None
    detector: str = ""
    maps: MapSet | None = None
    mode: str = AUTO
    """"auto" uses every view or band that a sample has."""

    def __str__(self) -> str:
        return self.name if self.mode == AUTO else f"{self.name} ({MODE_LABELS[self.mode]})"

    @property
    def name(self) -> str:
        """Without the mode."""
        if self.detector:
            return DETECTORS[self.detector].unfitted or DETECTORS[self.detector].label
        if self.model and not self.model.name.startswith(self.algorithm):
            return f"{DETECTORS[self.algorithm].label} {self.model}"  # "fit-3" names no method.
        if self.model and (method := self.model.outcome.get("method")):
            return f"{method} {self.model}"
        return str(self.model or self.maps)

    @property
    def algorithm(self) -> str:
        """The detector that it runs, fitted or not. Blank if it is no detector."""
        fitted = self.model and self.model.kind == self.model.Kind.DETECTOR
        return self.model.settings["detector"] if self.model and fitted else self.detector

    @property
    def modes(self) -> tuple[str, ...]:
        if self.algorithm:
            fitted = self.model.settings.get("forms") if self.model else None
            return (AUTO, *(fitted or DETECTORS[self.algorithm].forms))
        return tuple(MODES) if self.model else (AUTO,)

    @property
    def is_network(self) -> bool:
        return self.model is not None and self.algorithm in ("", "dcl")

    def identity(self) -> list[object]:
        """All that a model's or a detector's map depends on, besides the scene."""
        revision = DETECTORS[self.algorithm].revision if self.algorithm else 0
        weights = self.model.sha256 if self.model else ""
        return [weights, self.algorithm, revision, self.mode, version("msod")]

    def load(self) -> Callable[[Scene], np.ndarray]:
        """A model's or a detector's `predict`."""
        if self.model:
            return open_model(self.model, self.mode).predict
        return load_detector(self.detector, self.mode).predict


def stored_map(sha256: str) -> np.ndarray:
    return decode_mask(blobs.read_bytes(sha256))
