"""A translator that learned from aligned pairs, ready to use."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.paired import PairedNetwork, clues_of
from modeling.training import checkpoints
from modeling.training.backbones import (
    check_backbone,
    describe_backbone,
    described_layout,
    open_backbone,
)
from modeling.training.checkpoints import Tensors
from modeling.training.examples import resized, square
from modeling.training.settings.quick import GLANCE, PairedSettings
from modeling.training.workspace import Fetch, uncached
from msod_site.devices import best_device


class PairedTranslator:
    KIND, RECIPE = "translator", "paired"

    def __init__(self, settings: PairedSettings, cache: Fetch = uncached) -> None:
        self.settings = settings
        self.device = best_device()
        self.backbone = open_backbone(settings.backbone, cache)
        self._tail = self.backbone.tail() if self.backbone else None
        channels = self.backbone.layout.width if self.backbone else 0
        self.network = PairedNetwork(settings.width, channels).to(self.device)

    @classmethod
    def restore(cls, tensors: Tensors, header: dict[str, Any], cache: Fetch) -> "PairedTranslator":
        translator = cls(checkpoints.settings_in(header, cls.KIND, PairedSettings), cache)
        check_backbone(translator.backbone, header)
        translator.network.load_state_dict(tensors)
        return translator

    @classmethod
    def check(cls, tensors: Tensors, header: dict[str, Any]) -> PairedSettings:
        """Raise unless the weights fit the header. That needs no backbone."""
        settings = checkpoints.settings_in(header, cls.KIND, PairedSettings)
        layout = described_layout(header, settings.backbone)
        with torch.device("meta"):
            outline = PairedNetwork(settings.width, layout.width if layout else 0)
        outline.load_state_dict(tensors, assign=True)
        return settings

    def save(self, path: Path) -> None:
        header = {"kind": self.KIND, "recipe": self.RECIPE, "settings": asdict(self.settings)}
        checkpoints.save(path, self.network.state_dict(), header | describe_backbone(self.backbone))

    def tokens(self, rgb: np.ndarray) -> np.ndarray:
        """float32 (cells, channels): the backbone's last word on each patch."""
        if self.backbone is None or self._tail is None:
            return np.empty((1, 0), np.float32)
        features = self.backbone.cached(square(rgb, GLANCE)).astype(np.float32)
        return self._tail(torch.from_numpy(features)[None])[0, 1:, -1].numpy()

    def predict(self, scene: Scene) -> np.ndarray:
        return self.translate(scene.rgb())

    @torch.no_grad()
    def translate(self, rgb: np.ndarray, tokens: np.ndarray | None = None) -> np.ndarray:
        """Pseudo-NIR at the image's own size."""
        self.network.eval()
        small = square(rgb, self.settings.size)
        inputs = clues_of(small), self.tokens(rgb) if tokens is None else tokens
        nir = self.network(*(torch.from_numpy(each)[None].to(self.device) for each in inputs))
        # Only the difference from grey is enlarged, so the detail that shrinking lost comes back.
        difference = 255 * nir.view(small.shape[:2]).cpu().numpy() - small.mean(2, np.float32)
        pseudo = rgb.mean(2, np.float32) + resized(difference, *rgb.shape[:2])
        return pseudo.round().clip(0, 255).astype(np.uint8)
