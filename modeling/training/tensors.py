"""Between 8-bit images and tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from datasets.formats.images import encode_png
from modeling.training.examples import square

_GAP = 2


def stacked(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """(rows, columns, channels) arrays as float32 (batch, channels, rows, columns)."""
    return torch.from_numpy(np.stack(arrays)).to(device).permute(0, 3, 1, 2).float()


def from_images(images: Sequence[np.ndarray], device: torch.device) -> Tensor:
    """uint8 images as a batch in -1..1."""
    return stacked(images, device) / 127.5 - 1


def to_images(batch: Tensor, low: float = -1) -> list[np.ndarray]:
    """A batch in `low`..1 as uint8 images. One channel gives (rows, columns)."""
    levels = ((batch.detach() - low) * (255 / (1 - low))).round().clamp(0, 255).byte()
    return list(levels.permute(0, 2, 3, 1).squeeze(3).contiguous().cpu().numpy())


def grid_png(rows: Sequence[Sequence[np.ndarray]], side: int = 148) -> bytes:
    """A contact sheet of uint8 images."""
    border = ((_GAP, _GAP), (_GAP, _GAP), (0, 0))
    tiles = [[np.pad(square(each, side), border, constant_values=64) for each in r] for r in rows]
    return encode_png(np.vstack([np.hstack(row) for row in tiles]))
