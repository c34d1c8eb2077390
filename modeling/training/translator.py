"""A trained RGB-to-NIR generator, ready to use."""

from typing import Any

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.cyclegan import Generator
from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.examples import resized, square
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
        self.network = make_generator(settings)
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def restore(cls, tensors: Tensors, header: dict[str, Any]) -> "Translator":
        translator = cls(checkpoints.settings_in(header, cls.KIND, CycleGANSettings))
        checkpoints.fill(translator.network, tensors)
        return translator

    def predict(self, scene: Scene) -> np.ndarray:
        return self.translate(scene.rgb())

    def sized(self, rgb: np.ndarray) -> np.ndarray:
        """At the scale of training, with a side that the generator halves twice and restores."""
        return square(rgb, self.settings.size // 4 * 4)

    @torch.no_grad()
    def translate(self, rgb: np.ndarray) -> np.ndarray:
        """Pseudo-NIR at the image's own size: the mean of the generator's three channels."""
        small = self.sized(rgb)
        [pseudo] = to_images(self.network(from_images([small], self.device)).mean(1, keepdim=True))
        if not self.network.shortcut:
            return resized(pseudo, *rgb.shape[:2])
        # Only the correction is enlarged, so the detail that shrinking lost comes back.
        correction = resized(pseudo - _grey(small), *rgb.shape[:2])
        return (_grey(rgb) + correction).round().clip(0, 255).astype(np.uint8)


def _grey(rgb: np.ndarray) -> np.ndarray:
    return rgb @ np.full(3, 1 / 3, np.float32)
