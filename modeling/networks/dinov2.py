"""Frozen DINOv2 features.

Oquab et al., "DINOv2: learning robust visual features without supervision", TMLR 2024. The weights
are Meta's, under the Apache License 2.0.
"""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import nn

from msod_site.errors import UserError

PATCH = 14
_DEPTHS = (0.5, 0.75, 1.0)  # layers 6, 9 and 12 of the small model
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class FrozenDINOv2:
    """The network loads on first use, so a run whose features are all cached never pays for it."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.folder, self.device = folder, device
        try:
            width = json.loads((folder / "config.json").read_bytes())["hidden_size"]
        except (ValueError, KeyError) as error:
            raise self._damaged() from error
        self.channels = len(_DEPTHS) * width
        with (folder / "model.safetensors").open("rb") as file:
            self.sha256 = hashlib.file_digest(file, "sha256").hexdigest()

    @torch.no_grad()
    def features(self, image: np.ndarray) -> np.ndarray:
        """uint8 (side, side, 3) to float16 (side / 14, side / 14, channels)."""
        pixels = (image.astype(np.float32) / 255 - _MEAN) / _DEVIATION
        batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].to(self.device)
        states = self._network(batch, output_hidden_states=True).hidden_states
        norm = self._network.get_submodule("layernorm")
        patches = [norm(states[round(depth * (len(states) - 1))][0, 1:]) for depth in _DEPTHS]
        grid = len(image) // PATCH
        return torch.cat(patches, 1).reshape(grid, grid, -1).half().cpu().numpy()

    @cached_property
    def _network(self) -> nn.Module:
        from transformers import Dinov2Model
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            loaded: Any = Dinov2Model.from_pretrained(
                self.folder, use_safetensors=True, output_loading_info=True
            )
        except (OSError, RuntimeError, SafetensorError) as error:
            raise self._damaged() from error
        network, report = loaded
        if report["missing_keys"]:  # They would be left random, without a word.
            raise self._damaged()
        return network.to(self.device).eval()

    def _damaged(self) -> UserError:
        return UserError(f"The weights in {self.folder} are damaged, or are not DINOv2's.")
