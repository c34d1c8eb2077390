"""The `quick` network: a light decoder that both views pass through.

As in Song et al. (AAAI 2020), the two branches are one network applied twice, and their
probabilities are averaged. A sample with one view takes a single pass.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, logsigmoid

STRIDE = 8
"""Pixels of the decoder's image for each cell of the backbone's grid."""
_WIDE, _MIDDLE, _FINE = 96, 32, 16


class Views(NamedTuple):
    """Every sample's first view, followed by the second views of the samples in `paired`."""

    pixels: Tensor
    """(views, 3, side, side) in -1..1."""
    features: Tensor | None
    """(views, channels, side / 8, side / 8) from a frozen backbone, if there is one."""
    paired: Tensor


class Logits(NamedTuple):
    """Both (samples, 1, side, side). The coarse one ignores edges, and only helps training."""

    fine: Tensor
    coarse: Tensor


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, gap * (kernel // 2), gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(maps: Tensor, factor: int) -> Tensor:
    return interpolate(maps, scale_factor=factor, mode="bilinear")


def fuse(logits: Tensor, paired: Tensor) -> Tensor:
    """The logit of the mean of each sample's views' probabilities.

    Log-sum-exp keeps it finite where the branches are certain.
    """
    first, second = logits.split([len(logits) - len(paired), len(paired)])
    if not len(paired):
        return first
    both = torch.stack([first[paired], second])
    return first.index_copy(
        0, paired, logsigmoid(both).logsumexp(0) - logsigmoid(-both).logsumexp(0)
    )


class QuickNetwork(nn.Module):
    """With `channels` of 0 it takes no features, and learns an encoder of its own."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.to_half = _block(3, _FINE, stride=2)
        self.to_quarter = _block(_FINE, _MIDDLE, stride=2)
        if channels:
            self.encoder = nn.Sequential(nn.Dropout2d(0.1), _block(channels, _WIDE, 1))
        else:
            self.encoder = nn.Sequential(
                _block(_MIDDLE, 48, stride=2), _block(48, 48, gap=2), _block(48, _WIDE, gap=4)
            )
        self.context = _block(_WIDE, _WIDE)
        self.from_grid = nn.Sequential(nn.Conv2d(_WIDE, 4 * _MIDDLE, 1), nn.PixelShuffle(2))
        self.coarse = nn.Conv2d(_MIDDLE, 1, 1)
        self.from_quarter = nn.Sequential(
            _block(2 * _MIDDLE, _MIDDLE), nn.Conv2d(_MIDDLE, _FINE, 1)
        )
        self.from_half = nn.Sequential(
            _block(2 * _FINE, _FINE), nn.Conv2d(_FINE, 4, 3, padding=1), nn.PixelShuffle(2)
        )

    def forward(self, views: Views) -> Logits:
        half = self.to_half(views.pixels)
        quarter = self.to_quarter(half)
        grid = self.encoder(quarter if views.features is None else views.features)
        meaning = self.from_grid(grid + self.context(grid))
        coarse = _enlarged(self.coarse(meaning), 4)
        detail = _enlarged(self.from_quarter(torch.cat([meaning, quarter], 1)), 2)
        fine = coarse + self.from_half(torch.cat([detail, half], 1))
        return Logits(fuse(fine, views.paired), fuse(coarse, views.paired))
