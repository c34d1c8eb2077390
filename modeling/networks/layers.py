"""Layers that keep float32 weights and compute in the precision of their input."""

from torch import Tensor, nn
from torch.nn.functional import conv2d


def convolve(layer: nn.Conv2d, features: Tensor) -> Tensor:
    weight = layer.weight.to(features.dtype)
    bias = None if layer.bias is None else layer.bias.to(features.dtype)
    return conv2d(features, weight, bias, layer.stride, layer.padding, layer.dilation)


class Conv(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        return convolve(self, features)
