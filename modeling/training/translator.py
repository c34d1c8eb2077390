"""A trained RGB-to-NIR generator, ready to use."""

from typing import Any

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.cyclegan import Generator
from modeling.training.checkpoints import Tensors
from modeling.training.examples import resized, square
from modeling.training.settings import CycleGANSettings, parse_settings
from modeling.training.tensors import from_images, to_images
from msod_site.devices import best_device


class Translator:
    KIND = "translator"

    def __init__(self, settings: CycleGANSettings) -> None:
        self.settings = settings
        self.device = best_device()
        self.network = Generator(settings.width, settings.blocks).to(self.device)

    @classmethod
    def restore(cls, tensors: Tensors, header: dict[str, Any]) -> "Translator":
        translator = cls(parse_settings(CycleGANSettings, header["settings"]))
        translator.network.load_state_dict(tensors)
        return translator

    def predict(self, scene: Scene) -> np.ndarray:
        return self.translate(scene.rgb())

    @torch.no_grad()
    def translate(self, rgb: np.ndarray) -> np.ndarray:
        """Pseudo-NIR at the image's own size: the mean of the generator's three channels."""
        batch = from_images([square(rgb, self.settings.size)], self.device)
        [grey] = to_images(self.network(batch).mean(1, keepdim=True))
        return resized(grey, *rgb.shape[:2])
