"""An RGB-to-NIR network for aligned pairs: a small perceptron that is applied to each pixel.

It reads the pixel's colour, its surroundings at three scales, and what a frozen backbone takes the
place for, which tells water from sky and leaves from paint. A U-Net has room to learn each training
scene's chance exposure by heart, and on a few dozen pairs it does no better than a polynomial.
"""

from math import isqrt

import cv2
import numpy as np
import torch
from torch import Tensor, nn

_LOCAL, _OVERALL = 25, 6
_SCALES = (1.5, 4, 16)  # in 256ths of the image's side
# Noise that a whole image shares, in standard deviations, so that no scene can be recognised.
_OVERALL_NOISE, _TOKEN_NOISE = 0.6, 2.0
_OVERALL_GAIN, _TOKEN_GAIN = 0.5, 0.15


def clues_of(rgb: np.ndarray) -> np.ndarray:
    """A square uint8 image as float32 (pixels, clues). The first two are its row and column."""
    side = len(rgb)

    def blurred(image: np.ndarray, scale: float) -> np.ndarray:
        return cv2.GaussianBlur(image, (0, 0), scale * side / 256)

    colour = rgb / np.float32(255)
    colours = [colour, *(blurred(colour, scale) for scale in _SCALES)]
    logarithms = [np.log(each + 0.03) for each in colours[:-1]]
    hues = [each - each.mean(2, keepdims=True) for each in logarithms]
    grey = colour.mean(2)
    detail = np.abs(grey - blurred(grey, 1))
    textures = [np.log(blurred(detail, scale) + 0.002) for scale in _SCALES[:2]]
    row, column = (np.indices((side, side), np.float32) + 0.5) / side
    off_centre = (row - 0.5) ** 2 + (column - 0.5) ** 2
    overall = np.broadcast_to(np.ravel(cv2.meanStdDev(colour)), (side, side, _OVERALL))
    planes = [row, column, off_centre, *colours, *hues, *textures, overall.astype(np.float32)]
    return np.dstack(planes).reshape(side**2, -1)


class _Standardised(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation


class PairedNetwork(nn.Module):
    """With `channels` of 0 it takes no tokens."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.clues, self.tokens = _Standardised(1 + _LOCAL + _OVERALL), _Standardised(channels)
        # The column only places a pixel among the tokens.
        self.from_clues = nn.Linear(_LOCAL + _OVERALL, width)
        self.from_tokens = nn.Parameter(torch.zeros(channels, width))
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 1)
        )

    def standardise(self, clues: Tensor, tokens: Tensor) -> None:
        """Take the inputs' scales from a sample of the training data."""
        self.clues.mean.copy_(clues.mean((0, 1)))
        self.clues.deviation.copy_(clues.std((0, 1), correction=0).clamp(min=0.02))
        self.tokens.mean.copy_(tokens.mean((0, 1)))
        spread = (tokens - self.tokens.mean).square().mean().sqrt()
        self.tokens.deviation.copy_(spread.clamp(min=0.02))

    def forward(self, clues: Tensor, tokens: Tensor) -> Tensor:
        """(images, pixels, clues) and (images, cells, channels) to NIR in about 0..1."""
        row, _, local, overall = self.clues(clues).split([1, 1, _LOCAL - 1, _OVERALL], 2)
        overall = _OVERALL_GAIN * self._noisy(overall, _OVERALL_NOISE)
        meaning = _TOKEN_GAIN * self._noisy(self.tokens(tokens), _TOKEN_NOISE) @ self.from_tokens
        hidden = self.from_clues(torch.cat([row, local, overall], 2))
        hidden = hidden + _bilinear(clues[..., :2], isqrt(tokens.shape[1])) @ meaning
        return 0.55 + 0.2 * self.rest(hidden)[..., 0]

    def _noisy(self, values: Tensor, deviation: float) -> Tensor:
        return values + deviation * torch.randn_like(values[:, :1]) if self.training else values


def _bilinear(places: Tensor, grid: int) -> Tensor:
    """The weight of each of the grid's cells, for (..., 2) rows and columns in 0..1."""
    cells = (places * grid - 0.5).clamp(0, grid - 1)[..., None]
    rows, columns = (1 - (cells - torch.arange(grid).to(cells)).abs()).relu().unbind(-2)
    return (rows[..., None] * columns[..., None, :]).flatten(-2)
