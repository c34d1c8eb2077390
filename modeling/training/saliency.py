"""A saliency model: its settings, its backbone if it has one, and its network."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.dinov2 import Tail
from modeling.networks.quick import STRIDE, Logits, QuickNetwork, Views
from modeling.training import checkpoints
from modeling.training.backbones import (
    check_backbone,
    describe_backbone,
    described_layout,
    open_backbone,
)
from modeling.training.checkpoints import Tensors
from modeling.training.edges import enlarge_along_edges
from modeling.training.examples import View, resized, square, views_in
from modeling.training.memory import enough_memory
from modeling.training.settings.quick import PATCH, QuickSettings
from modeling.training.spectra import Projections
from modeling.training.tensors import from_images, stacked
from modeling.training.workspace import Fetch, uncached
from msod_site.devices import best_device

# Logits are doubled in the final map. That keeps the order of pixels, and makes up for the soft
# edges that small training masks teach.
SHARPNESS = 2
# A pretrained backbone serves a finer grid as well as the one that training could afford.
FINER = 1.25


class Encoded(NamedTuple):
    """One view as the network takes it, channels last."""

    pixels: np.ndarray
    seen: np.ndarray
    features: np.ndarray
    """Empty if there is no pretrained backbone."""


class SaliencyModel:
    KIND = "saliency"

    def __init__(self, settings: QuickSettings, cache: Fetch = uncached) -> None:
        self.settings = settings
        self.device = best_device()
        self.grid = settings.size // PATCH
        self.side = self.grid * STRIDE
        self.projections = Projections()
        self.backbone = open_backbone(settings.backbone, cache, settings.unfreeze)
        self.network = QuickNetwork(self.backbone.tail() if self.backbone else None)
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def restore(cls, tensors: Tensors, header: dict[str, Any], cache: Fetch) -> "SaliencyModel":
        model = cls(checkpoints.settings_in(header, cls.KIND, QuickSettings), cache)
        check_backbone(model.backbone, header)
        model.network.load_state_dict(tensors)
        model.projections = Projections(header["projections"])
        return model

    @classmethod
    def check(cls, tensors: Tensors, header: dict[str, Any]) -> QuickSettings:
        """Raise unless the weights fit the header. That needs no backbone."""
        settings = checkpoints.settings_in(header, cls.KIND, QuickSettings)
        layout = described_layout(header, settings.backbone, settings.unfreeze)
        with torch.device("meta"):
            outline = QuickNetwork(Tail(layout) if layout else None)
        outline.load_state_dict(tensors, assign=True)
        Projections(header["projections"])
        return settings

    def save(self, path: Path) -> None:
        header = {
            "kind": self.KIND,
            "settings": asdict(self.settings),
            "projections": self.projections.as_lists(),
        }
        checkpoints.save(path, self.network.state_dict(), header | describe_backbone(self.backbone))

    def views_of(
        self, scene: Scene, mode: str = "auto", fitted_mask: np.ndarray | None = None
    ) -> list[View]:
        """What the branches see of a scene. `fitted_mask` is for `Projections.view`."""
        views = views_in(scene, mode, self.settings.bands)
        if mode != "auto" or self.settings.bands:
            return views
        spectral = self.projections.view(scene, fitted_mask)
        return views if spectral is None else [*views, View(spectral)]

    def encode(self, view: View, grid: int) -> Encoded:
        side = grid * STRIDE
        pixels = square(view.image, side)
        # A view of one flat colour, such as a dead camera's, shows nothing anywhere.
        seen = np.full((side, side, 1), (pixels != pixels[0, 0]).any())
        if view.measured is not None:
            seen[..., 0] &= resized(view.measured.view(np.uint8), side, side) > 0
        if self.backbone is None:
            return Encoded(pixels, seen, np.empty(0, np.float16))
        return Encoded(pixels, seen, self.backbone.cached(square(view.image, grid * PATCH)))

    def collate(self, samples: Sequence[Sequence[Encoded]]) -> Views:
        views = [view for sample in samples for view in sample]
        counts = torch.tensor([len(sample) for sample in samples])
        features = torch.from_numpy(np.stack([view.features for view in views]))
        return Views(
            from_images([view.pixels for view in views], self.device),
            stacked([view.seen for view in views], self.device).bool(),
            features.to(self.device).float() if self.backbone else None,
            (torch.arange(int(counts.max())) < counts[:, None]).to(self.device),
        )

    @torch.no_grad()
    def infer(self, views: Sequence[Encoded]) -> tuple[np.ndarray, list[np.ndarray]]:
        """One sample's logits and each view's share in them, as float32 (side, side)."""
        self.network.eval()
        logits: Logits = self.network(self.collate([views]))
        fused, *shares = torch.cat([logits.fused, logits.shares])[:, 0].contiguous().cpu().numpy()
        return fused, shares

    def predict(self, scene: Scene, mode: str = "auto") -> np.ndarray:
        """A uint8 map on the scene's grid."""
        views = self.views_of(scene, mode)
        grid = round(self.grid * FINER) if self.backbone else self.grid
        with enough_memory():
            logits, shares = self.infer([self.encode(view, grid) for view in views])
        images = [view.image for view in views]
        return as_map(enlarge_along_edges(logits, images, shares, scene.height, scene.width))


def as_map(logits: np.ndarray) -> np.ndarray:
    return torch.from_numpy(logits).mul(SHARPNESS).sigmoid_().mul_(255).round_().byte().numpy()
