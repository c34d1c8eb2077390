"""A pretrained backbone: finding it, caching its features, and naming it in model files."""

import hashlib
from typing import Any

import numpy as np

from modeling.networks.dinov2 import FrozenDINOv2, Layout
from modeling.training.workspace import Fetch
from msod_site.devices import best_device
from msod_site.errors import UserError
from msod_site.weights import weights_folder


class Backbone(FrozenDINOv2):
    def __init__(self, name: str, cache: Fetch, unfrozen: int) -> None:
        super().__init__(weights_folder(f"facebook/{name}"), best_device(), unfrozen)
        self.cache = cache

    def cached(self, image: np.ndarray) -> np.ndarray:
        """The image's `features`, which are computed only once."""
        depths, pixels = self.layout.cached, hashlib.sha256(image.tobytes()).hexdigest()
        key = f"features 2 {self.sha256} {depths} {pixels}"
        data = self.cache(key, lambda: self.features(image).tobytes())
        return np.frombuffer(data, np.float16).reshape(-1, len(depths), self.layout.width)


def open_backbone(name: str, cache: Fetch, unfrozen: int = 0) -> Backbone | None:
    return None if name == "scratch" else Backbone(name, cache, unfrozen)


def describe_backbone(backbone: Backbone | None) -> dict[str, Any]:
    """The backbone's part of a model file's header."""
    if backbone is None:
        return {}
    width, heads, blocks, _ = backbone.layout
    return {"backbone_sha256": backbone.sha256, "backbone_layout": [width, heads, blocks]}


def described_layout(header: dict[str, Any], name: str, unfrozen: int = 0) -> Layout | None:
    if name == "scratch":
        return None
    if not isinstance(header.get("backbone_sha256"), str):
        raise KeyError("backbone_sha256")
    width, heads, blocks = header["backbone_layout"]
    return Layout(width, heads, blocks, unfrozen)


def check_backbone(backbone: Backbone | None, header: dict[str, Any]) -> None:
    if backbone and backbone.sha256 != header["backbone_sha256"]:
        raise UserError(
            f"The model was trained on other backbone weights than those in {backbone.folder}. "
            "Set MSOD_WEIGHTS as it was for training."
        )
