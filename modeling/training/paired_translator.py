"""A translator that learned from aligned pairs, ready to use."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.paired import PairedNetwork, mix
from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.examples import square
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.quick import PairedSettings
from modeling.training.tensors import from_images, to_images
from msod_site.devices import best_device


class PairedTranslator:
    KIND, RECIPE = "translator", "paired"

    def __init__(self, settings: PairedSettings) -> None:
        self.settings = settings
        self.device = best_device()
        self.network = PairedNetwork(settings.width)
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def restore(cls, tensors: Tensors, header: dict[str, Any]) -> "PairedTranslator":
        translator = cls(parse_settings(PairedSettings, header["settings"]))
        translator.network.load_state_dict(tensors)
        return translator

    def save(self, path: Path) -> None:
        header = {"kind": self.KIND, "recipe": self.RECIPE, "settings": asdict(self.settings)}
        checkpoints.save(path, self.network.state_dict(), header)

    def predict(self, scene: Scene) -> np.ndarray:
        return self.translate(scene.rgb())

    @torch.no_grad()
    def translate(self, rgb: np.ndarray) -> np.ndarray:
        """Pseudo-NIR at the image's own size."""
        self.network.eval()
        small = from_images([square(rgb, self.settings.size)], self.device)
        plain, mirrored = self.network(torch.cat([small, small.flip(3)])).split(1)
        return to_images(mix((plain + mirrored.flip(3)) / 2, from_images([rgb], self.device)))[0]
