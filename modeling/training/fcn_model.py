"""An FCN saliency model: its settings, its network, and how scenes become its input."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from datasets.imaging.scene import Scene
from modeling.networks.fcn import FCN, VGG16, averaged
from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.costs import prediction_bytes
from modeling.training.examples import resized, square, three_channels, views_in
from modeling.training.memory import enough_memory
from modeling.training.settings.paper import FCNSettings
from modeling.training.tensors import stacked
from modeling.training.workspace import Fetch, uncached
from msod_site.devices import best_device
from msod_site.weights import weights_folder

Encoded = list[np.ndarray]
"""One view as the first block that is not frozen takes it. Each map has its channels last."""


class FCNModel:
    KIND = "fcn"

    def __init__(self, settings: FCNSettings, network: FCN, cache: Fetch = uncached) -> None:
        self.settings, self.cache = settings, cache
        self.device = best_device()
        self.network = network.to(self.device)
        self.network.blocks[: settings.frozen_blocks].requires_grad_(False)

    @classmethod
    def fresh(cls, settings: FCNSettings, cache: Fetch = uncached) -> "FCNModel":
        """A model with the starting weights that its settings name."""
        pretrained = settings.weights == "imagenet"
        file = weights_folder(VGG16) / "model.safetensors" if pretrained else None
        network = _unset(settings)
        network.initialise(file)
        return cls(settings, network, cache)

    @classmethod
    def restore(
        cls, tensors: Tensors, header: dict[str, Any], cache: Fetch = uncached
    ) -> "FCNModel":
        settings = checkpoints.settings_in(header, cls.KIND, FCNSettings)
        return cls(settings, checkpoints.fill(_unset(settings), tensors), cache)

    def save(self, path: Path) -> None:
        header = {"kind": self.KIND, "settings": asdict(self.settings)}
        checkpoints.save(path, self.network.state_dict(), header)

    def predict(self, scene: Scene, mode: str = "auto") -> np.ndarray:
        """A uint8 map on the scene's grid. `auto` uses the views that the model was trained on."""
        mode = "rgb" if mode == "auto" and self.settings.branches == 1 else mode
        images = [self.sized(view.image) for view in views_in(scene, mode)]
        with enough_memory(prediction_bytes(self.settings, len(images), images[0][..., 0].size)):
            logits = self.logits([self.encode(image) for image in images], *images[0].shape[:2])
        # Enlarging the logits, not the probabilities, keeps the outline crisp.
        return as_map(resized(logits, scene.height, scene.width))

    def sized(self, view: np.ndarray) -> np.ndarray:
        """uint8 (rows, columns, 3), at the size at which the network sees it."""
        return square(view, self.settings.size) if self.settings.size else three_channels(view)

    def encode(self, image: np.ndarray) -> Encoded:
        if not self.settings.frozen_blocks:
            return [image]
        pixels = hashlib.sha256(image.tobytes()).hexdigest()
        key = f"vgg 1 {self._frozen_sha256} {image.shape} {pixels}"
        maps = safetensors.numpy.load(self.cache(key, lambda: self._through_frozen(image)))
        return [maps[name] for name in sorted(maps)]

    def fused(self, maps: Sequence[Tensor], rows: int, columns: int, dtype: torch.dtype) -> Tensor:
        """(samples, 1, rows, columns) logits, from encoded maps as (views, samples, ...)."""
        start, views = self.settings.frozen_blocks, len(maps[0])
        # The branches share their weights, so both are one batch.
        maps = [each.flatten(0, 1).permute(0, 3, 1, 2) for each in maps]
        maps = maps if start else [self.network.normalise(maps[0])]
        logits = self.network([each.to(dtype) for each in maps], start, rows, columns)
        return averaged(logits.unflatten(0, (views, -1)))

    @torch.no_grad()
    def logits(self, views: Sequence[Encoded], rows: int, columns: int) -> np.ndarray:
        """float32 (rows, columns) for one sample."""
        self.network.eval()
        maps = [torch.from_numpy(each).to(self.device) for each in collate([views])]
        return self.fused(maps, rows, columns, torch.float32)[0, 0].contiguous().cpu().numpy()

    @torch.no_grad()
    def _through_frozen(self, image: np.ndarray) -> bytes:
        normalised = self.network.normalise(stacked([image], self.device))
        maps = self.network.advance([normalised], 0, self.settings.frozen_blocks)
        halves = (each[0].permute(1, 2, 0).half().contiguous().cpu().numpy() for each in maps)
        return safetensors.numpy.save({str(index): each for index, each in enumerate(halves)})

    @cached_property
    def _frozen_sha256(self) -> str:
        digest = hashlib.sha256()
        for parameter in self.network.blocks[: self.settings.frozen_blocks].parameters():
            digest.update(parameter.detach().cpu().numpy().tobytes())
        return digest.hexdigest()


def collate(samples: Sequence[Sequence[Encoded]]) -> list[np.ndarray]:
    """Each map as (views, samples, ...). Beside pairs, a lone view fills both branches."""
    branches = range(max(map(len, samples)))
    return [
        np.array([[views[branch % len(views)][part] for views in samples] for branch in branches])
        for part in range(len(samples[0][0]))
    ]


def as_map(logits: np.ndarray) -> np.ndarray:
    return torch.from_numpy(logits).sigmoid().mul_(255).round_().byte().numpy()


def _unset(settings: FCNSettings) -> FCN:
    with torch.device("meta"):
        outline = FCN(
            settings.stride,
            settings.head,
            scaled_skips=settings.scaled_skips,
            divisor=settings.width_divisor,
        )
    return checkpoints.allocate(outline)
