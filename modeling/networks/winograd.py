"""3×3 convolution with a quarter of the multiplications, for CPUs that work in float32.

Lavin and Gray, "Fast algorithms for convolutional neural networks", CVPR 2016: F(4×4, 3×3). Each
6×6 tile of the input and each kernel is transformed, 36 matrix products mix the channels, and the
result is transformed into 4×4 outputs. Every stage is linear, so the gradients are the same stages
transposed. The relative error is about 1e-5.
"""

from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from modeling.networks import tiles

# The paper's Bᵀ, G and A. Zeros make all three 6×6.
_INPUT = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    np.float32,
)
_KERNEL = np.array(
    [
        [1 / 4, 0, 0, 0, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6, 0, 0, 0],
        [-1 / 6, 1 / 6, -1 / 6, 0, 0, 0],
        [1 / 24, 1 / 12, 1 / 6, 0, 0, 0],
        [1 / 24, -1 / 12, 1 / 6, 0, 0, 0],
        [0, 0, 1, 0, 0, 0],
    ],
    np.float32,
)
_OUTPUT = np.array(
    [
        [1, 0, 0, 0, 0, 0],
        [1, 1, 1, 1, 0, 0],
        [1, -1, 1, -1, 0, 0],
        [1, 2, 4, 8, 0, 0],
        [1, -2, 4, -8, 0, 0],
        [0, 0, 0, 1, 0, 0],
    ],
    np.float32,
)
_TILES_A_THREAD = 384  # at a time: enough for a fast product, and few enough to stay in the cache


class _Tiling:
    """A batch of maps, or of kernels, and the way to and from its tiles."""

    def __init__(self, maps: Tensor, matrix: np.ndarray, padding: str = "none") -> None:
        self.images = maps.detach().permute(0, 2, 3, 1).contiguous().numpy()
        rows, columns = (_places(side, padding) for side in maps.shape[2:])
        self.grid = matrix, rows, columns
        self.across = len(columns) // 4
        self.strips = range(len(maps) * (len(rows) // 4))

    def batches(self) -> Iterator[range]:
        count = max(
            len(self.strips) * self.across // (_TILES_A_THREAD * torch.get_num_threads()), 1
        )
        size = -(-len(self.strips) // count)
        return (self.strips[first : first + size] for first in self.strips[::size])

    def spread(self, strips: range) -> Tensor:
        made = torch.empty(36, len(strips) * self.across, self.images.shape[3])
        tiles.transform(self.images, self.grid, made.numpy(), strips.start, False)
        return made

    def collect(self, strips: range, made: Tensor) -> None:
        tiles.transform(self.images, self.grid, made.numpy(), strips.start, True)


def _places(side: int, padding: str) -> np.ndarray:
    pixels = np.arange(side)
    if padding != "none":
        before, after = (1, side - 2) if padding == "reflect" else (-1, -1)
        pixels = np.concatenate([[before], pixels, [after]])
    places = np.full(-(-side // 4) * 4 + 2, -1)
    places[: len(pixels)] = pixels
    return places


def _zeros(*shape: int) -> Tensor:
    return torch.empty(shape, memory_format=torch.channels_last).zero_()


def _share_threads() -> None:
    threads = torch.get_num_threads()
    if numba.get_num_threads() != threads:
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    # Starting numba's pool resets the count of the OpenMP library that the two share.
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, padding: str) -> Tensor:
        _share_threads()
        features = features.contiguous(memory_format=torch.channels_last)
        result = _zeros(len(features), len(weight), *features.shape[2:])
        inputs, outputs = _Tiling(features, _INPUT, padding), _Tiling(result, _OUTPUT)
        kernels = _Tiling(weight, _KERNEL).spread(range(len(weight)))
        for strips in inputs.batches():
            outputs.collect(strips, inputs.spread(strips) @ kernels.mT)
        # Tiles are over twice the size of what they come from, and quick to make again.
        ctx.save_for_backward(features, weight)
        ctx.padding = padding
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        features, weight = ctx.saved_tensors
        inputs, outputs = _Tiling(features, _INPUT, ctx.padding), _Tiling(gradient, _OUTPUT)
        filters = range(len(weight))
        kernels = _Tiling(weight, _KERNEL).spread(filters)
        of_features = _zeros(*features.shape) if ctx.needs_input_grad[0] else None
        of_kernels = torch.empty_like(kernels)
        for strips in inputs.batches():
            of_tiles = outputs.spread(strips)
            of_kernels.baddbmm_(of_tiles.mT, inputs.spread(strips), beta=min(strips.start, 1))
            if of_features is not None:
                _Tiling(of_features, _INPUT, ctx.padding).collect(strips, of_tiles @ kernels)
        of_weight = _zeros(*weight.shape)
        _Tiling(of_weight, _KERNEL).collect(filters, of_kernels)
        return of_features, of_weight, None


def winograd(features: Tensor, weight: Tensor, padding: str) -> Tensor:
    """A 3×3 convolution without bias, padded by one pixel of "zeros" or "reflect"."""
    return _Winograd.apply(features, weight, padding)
