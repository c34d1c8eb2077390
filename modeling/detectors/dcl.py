"""DCL: a trained network, whose pixel stream finds the object and whose segments outline it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from modeling.detectors import stored
from modeling.detectors.dcl_network import DCL
from modeling.detectors.dcl_segments import pooling_weights, segmentations
from modeling.detectors.maps import resized
from modeling.training import checkpoints
from modeling.training.memory import enough_memory
from modeling.training.settings.dcl import DCLSettings
from modeling.training.settings.fields import parse_settings
from modeling.training.tensors import stacked
from msod_site.devices import best_device


class Model:
    """`images` are uint8 squares from `sized`, and `labels` are their `segmentations`."""

    def __init__(self, settings: DCLSettings, network: DCL) -> None:
        self.settings, self.device = settings, best_device()
        self.network = network.to(self.device).eval()

    def sized(self, image: np.ndarray) -> np.ndarray:
        return resized(image, (self.settings.size + 1,) * 2)

    def trunk(self, images: Sequence[np.ndarray]) -> tuple[list[Tensor], Tensor]:
        return self.network.trunk(stacked(images, self.device))

    def segment_saliency(self, features: Tensor, labels: np.ndarray) -> Tensor:
        weights = torch.from_numpy(pooling_weights(labels, features.shape[-1]))
        return self.network.segment_saliency(features, weights.to(self.device))

    def logits(self, images: Sequence[np.ndarray], labels: Sequence[np.ndarray]) -> Tensor:
        """(images, 1, side, side). No gradient passes through the segment stream."""
        pools, features = self.trunk(images)
        with torch.no_grad():
            painted = [
                self.segment_saliency(own, scales)[torch.tensor(scales, dtype=torch.long)].mean(0)
                for own, scales in zip(features, labels, strict=True)
            ]
        return self.network.fused(pools, torch.stack(painted)[:, None])

    @torch.no_grad()
    def map(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self.logits([image], [labels])[0, 0].sigmoid().contiguous().cpu().numpy()


def unset_network(settings: DCLSettings) -> DCL:
    with torch.device("meta"):
        outline = DCL(settings.width_divisor)
    return checkpoints.allocate(outline)


def restore(fitted: stored.Fitted) -> dict[str, Model]:
    settings = parse_settings(DCLSettings, fitted.settings)
    tensors = {name: torch.tensor(array) for name, array in fitted.arrays.items()}
    model = Model(settings, checkpoints.fill(unset_network(settings), tensors))
    return {"rgb": model, "rgbn": model}


def saliency(rgb: np.ndarray, *, model: Model) -> np.ndarray:
    image = model.sized(rgb)
    with enough_memory():
        return resized(model.map(image, segmentations(image)), rgb.shape)
