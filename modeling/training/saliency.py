"""A saliency model: its settings, its frozen backbone if it has one, and its network."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from datasets.imaging.scene import Scene
from modeling.networks.dinov2 import PATCH, FrozenDINOv2
from modeling.networks.quick import STRIDE, QuickNetwork, Views
from modeling.training import checkpoints
from modeling.training.checkpoints import Tensors
from modeling.training.examples import first_view, resized, second_view, square
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.quick import QuickSettings
from modeling.training.tensors import from_images, stacked
from modeling.training.workspace import Fetch, uncached
from msod_site.devices import best_device
from msod_site.errors import UserError
from msod_site.weights import weights_folder

# Logits are doubled in the final map. That keeps the order of pixels, and makes up for the soft
# edges that small training masks teach.
SHARPNESS = 2


class Encoded(NamedTuple):
    """One view as the network takes it, channels last."""

    pixels: np.ndarray
    features: np.ndarray
    """Has no channels if there is no frozen backbone."""


class SaliencyModel:
    KIND = "saliency"

    def __init__(self, settings: QuickSettings, cache: Fetch = uncached) -> None:
        self.settings, self.cache = settings, cache
        self.device = best_device()
        self.grid = settings.size // PATCH
        self.side = self.grid * STRIDE
        self.backbone = None
        if settings.backbone != "scratch":
            folder = weights_folder(f"facebook/{settings.backbone}")
            self.backbone = FrozenDINOv2(folder, self.device)
        self.network = QuickNetwork(self.backbone.channels if self.backbone else 0)
        self.network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def restore(cls, tensors: Tensors, header: dict[str, Any], cache: Fetch) -> "SaliencyModel":
        model = cls(parse_settings(QuickSettings, header["settings"]), cache)
        if model.backbone and model.backbone.sha256 != header["backbone_sha256"]:
            raise UserError(
                f"The model was trained on other backbone weights than those in "
                f"{model.backbone.folder}. Set MSOD_WEIGHTS as it was for training."
            )
        model.network.load_state_dict(tensors)
        return model

    @staticmethod
    def check(tensors: Tensors, header: dict[str, Any]) -> QuickSettings:
        """Raise unless the weights fit the header. The backbone is not needed for that."""
        settings = parse_settings(QuickSettings, header["settings"])
        channels = 0 if settings.backbone == "scratch" else tensors["encoder.1.0.weight"].shape[1]
        QuickNetwork(channels).load_state_dict(tensors)
        return settings

    def save(self, path: Path) -> None:
        header = {
            "kind": self.KIND,
            "settings": asdict(self.settings),
            "backbone_sha256": self.backbone.sha256 if self.backbone else None,
        }
        checkpoints.save(path, self.network.state_dict(), header)

    def views_of(self, scene: Scene) -> list[np.ndarray]:
        """What each branch sees of a scene: one image or two."""
        bands = self.settings.bands
        first, second = first_view(scene, bands), second_view(scene, bands)
        return [first] if second is None else [first, second]

    def encode(self, view: np.ndarray) -> Encoded:
        pixels, backbone = square(view, self.side), self.backbone
        if backbone is None:
            return Encoded(pixels, np.empty((self.grid, self.grid, 0), np.float16))
        image = square(view, self.settings.size)
        key = f"features 1 {backbone.sha256} {hashlib.sha256(image.tobytes()).hexdigest()}"
        data = self.cache(key, lambda: backbone.features(image).tobytes())
        return Encoded(pixels, np.frombuffer(data, np.float16).reshape(self.grid, self.grid, -1))

    def collate(self, samples: Sequence[Sequence[Encoded]]) -> Views:
        paired = [index for index, views in enumerate(samples) if len(views) == 2]
        views = [sample[0] for sample in samples] + [samples[index][1] for index in paired]
        return Views(
            from_images([view.pixels for view in views], self.device),
            stacked([view.features for view in views], self.device) if self.backbone else None,
            torch.tensor(paired, dtype=torch.long, device=self.device),
        )

    @torch.no_grad()
    def maps(self, views: Views, rows: int, columns: int) -> list[np.ndarray]:
        """A uint8 saliency map of this size for each sample."""
        self.network.eval()
        logits = self.network(views).fine[:, 0].contiguous().cpu().numpy()
        # Enlarging the logits, not the probabilities, keeps the outline crisp.
        large = (torch.from_numpy(resized(each, rows, columns)) for each in logits)
        return [each.mul(SHARPNESS).sigmoid_().mul_(255).round_().byte().numpy() for each in large]

    def predict(self, scene: Scene, mode: str = "auto") -> np.ndarray:
        shown = self.views_of(scene)
        if mode in ("rgbn", "nir") and len(shown) == 1:
            raise UserError("It has no NIR view, which this test mode needs.")
        shown = {"rgb": shown[:1], "rgb2": shown[:1], "nir": shown[1:]}.get(mode, shown)
        views = self.collate([[self.encode(view) for view in shown]])
        return self.maps(views, scene.height, scene.width)[0]
