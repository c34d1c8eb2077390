"""An RGB-to-NIR network for aligned pairs. There are no pretrained weights.

A small U-Net looks at a shrunken image and says, for each place, how NIR follows from R, G and B
there. Those coefficients are smooth, so they can be enlarged and applied to an image of any size
without blurring it, as in Gharbi et al., "Deep bilateral learning for real-time image
enhancement", SIGGRAPH 2017.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def mix(coefficients: Tensor, rgb: Tensor) -> Tensor:
    """NIR as (batch, 1, rows, columns), from RGB of any size. Both are in -1..1."""
    weights, offset = interpolate(coefficients, rgb.shape[2:], mode="bilinear").split(3, 1)
    return ((weights + 1 / 3) * rgb).sum(1, keepdim=True) + offset


class PairedNetwork(nn.Module):
    """Gives three weights and an offset for each pixel. Its input's side is a multiple of 8."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width, 2 * width, 3 * width, 4 * width]
        self.first = _block(3, width)
        self.down = nn.ModuleList(_block(fine, coarse, 2) for fine, coarse in pairwise(widths))
        self.scene = nn.Linear(widths[-1], widths[-1])
        self.up = nn.ModuleList(_block(coarse, fine) for coarse, fine in pairwise(widths[::-1]))
        self.last = nn.Conv2d(width, 4, 1)
        # It starts as plain grey.
        nn.init.zeros_(self.last.weight)

    def forward(self, rgb: Tensor) -> Tensor:
        levels = [self.first(rgb)]
        for layer in self.down:
            levels.append(layer(levels[-1]))
        maps = levels.pop()
        # Each view has its own exposure, which only the whole scene can tell.
        maps = maps + self.scene(maps.mean((2, 3)))[..., None, None]
        for layer in self.up:
            maps = torch.add(
                levels.pop(), interpolate(layer(maps), scale_factor=2, mode="bilinear")
            )
        return self.last(maps)
