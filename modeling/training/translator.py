"""A trained RGB-to-NIR generator, ready to use."""

from typing import Any

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.cyclegan import Generator
from modeling.training.checkpoints import Tensors
from modeling.training.examples import resized, square
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.paper import CycleGANSettings
from modeling.training.tensors import from_images, to_images
from msod_site.devices import best_device


def make_generator(settings: CycleGANSettings) -> Generator:
    return Generator(settings.width, settings.blocks, shortcut=settings.generator == "shortcut")


class Translator:
    KIND = "translator"

    def __init__(self, settings: CycleGANSettings) -> None:
        self.settings = settings
        self.device = best_device()
        self.network = make_generator(settings).to(self.device)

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
        small = square(rgb, self.settings.size)
        [pseudo] = to_images(self.network(from_images([small], self.device)).mean(1, keepdim=True))
        if not self.network.shortcut:
            return resized(pseudo, *rgb.shape[:2])
        # Only the correction is enlarged, so the detail that shrinking lost comes back.
        correction = resized(pseudo - _grey(small), *rgb.shape[:2])
        return (_grey(rgb) + correction).round().clip(0, 255).astype(np.uint8)


def _grey(rgb: np.ndarray) -> np.ndarray:
    return rgb @ np.full(3, 1 / 3, np.float32)
