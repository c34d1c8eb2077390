"""Layers that keep float32 weights and compute in the precision of their input, channels last."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, linear, pad

from modeling.networks.patches import PatchedConvolution

# Below these, Winograd's transforms cost more than they save.
_FEWEST_CHANNELS, _FEWEST_PIXELS = 64, 400
_WIDE = 1024
_LANES = 8  # Vector units take channels this many at a time.
_EPSILON = 1e-5

Convolution = nn.Conv2d | nn.ConvTranspose2d


def convolve(features: Tensor, layer: Convolution) -> Tensor:
    """The layer without its bias, by the quickest method that suits it."""
    if _suits_winograd(features, layer):
        from modeling.networks.winograd import winograd  # numba takes a while to import.

        return winograd(features, layer.weight, layer.padding_mode)
    weight, padding = layer.weight.to(features.dtype), [int(each) for each in layer.padding]
    if _is_mostly_weights(features, layer):
        return _as_product(features, weight, layer)
    if layer.padding_mode == "zeros":
        return _direct(features, weight, layer, padding)
    padded = pad(features, 2 * padding, "reflect")
    if layer.in_channels == 3:
        return _from_colour(padded, weight, layer)
    return (_to_colour if layer.out_channels == 3 else _direct)(padded, weight, layer)


def biased(features: Tensor, layer: nn.Conv2d) -> Tensor:
    assert layer.bias is not None
    return features + layer.bias.to(features.dtype)[:, None, None]


class Conv(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        return biased(convolve(features, self), self)


class NormalisedConv(nn.Conv2d):
    """Comes before an instance norm, which takes any bias away again. So it adds none."""

    def forward(self, features: Tensor) -> Tensor:
        return convolve(features, self)


class NormalisedTranspose(nn.ConvTranspose2d):
    """The transposed `NormalisedConv`."""

    def forward(self, features: Tensor) -> Tensor:  # type: ignore[override]
        return convolve(features, self)


class InstanceNorm(nn.Module):
    """Keeps channels last, which `nn.InstanceNorm2d` does not."""

    def forward(self, features: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            wide = features.float()
            variance, mean = torch.var_mean(wide, (2, 3), correction=0, keepdim=True)
            return ((wide - mean) * (variance + _EPSILON).rsqrt()).to(features.dtype)
        if len(features) > 1:
            return torch.cat([self.forward(image) for image in features.split(1)])
        return batch_norm(features, None, None, training=True, eps=_EPSILON)


def _is_plain_cpu(features: Tensor) -> bool:
    return features.is_cpu and features.dtype == torch.float32


def _suits_winograd(features: Tensor, layer: Convolution) -> bool:
    batch, channels, rows, columns = features.shape
    return (
        _is_plain_cpu(features)
        and (layer.kernel_size, layer.stride, layer.padding) == ((3, 3), (1, 1), (1, 1))
        and min(channels, layer.out_channels) >= _FEWEST_CHANNELS
        and batch * rows * columns >= _FEWEST_PIXELS
    )


def _is_mostly_weights(features: Tensor, layer: Convolution) -> bool:
    """True of fc6 and fc7, whose weights a convolution would rearrange on every call."""
    batch, _, rows, columns = features.shape
    is_wide = layer.out_channels >= max(_WIDE, batch * rows * columns)
    return features.is_cpu and is_wide and layer.stride == (1, 1) and layer.kernel_size[0] % 2 == 1


def _as_product(features: Tensor, weight: Tensor, layer: Convolution) -> Tensor:
    """For a layer that keeps its input's size."""
    rows, columns = features.shape[2:]
    padded = pad(features.permute(0, 2, 3, 1), [0, 0, *4 * [int(layer.padding[0])]])
    taps = range(0, 2 * int(layer.padding[0]) + 1, layer.dilation[0])
    across = torch.cat([padded[:, :, at : at + columns] for at in taps], 3)
    patches = torch.cat([across[:, at : at + rows] for at in taps], 3)
    return linear(patches, weight.permute(0, 2, 3, 1).flatten(1)).permute(0, 3, 1, 2)


def _direct(
    features: Tensor, weight: Tensor, layer: Convolution, padding: Sequence[int] = (0, 0)
) -> Tensor:
    geometry = layer.stride, padding, layer.dilation, layer.transposed, layer.output_padding, 1
    if _is_plain_cpu(features) and weight.numel() >= _FEWEST_CHANNELS**2:
        return PatchedConvolution.apply(features, weight, *geometry)
    return torch.convolution(features, weight, None, *geometry)


def _from_colour(padded: Tensor, weight: Tensor, layer: Convolution) -> Tensor:
    """Three channels leave most of a vector idle, so the kernel's columns become channels."""
    side = weight.shape[3]
    columns = padded.permute(0, 2, 3, 1).unfold(2, side, 1).flatten(3)
    upright = weight.transpose(1, 2).flatten(2)[:, :, None]
    columns, upright = (
        pad(each, [0, -3 * side % _LANES]).permute(0, 3, 1, 2) for each in (columns, upright)
    )
    return _direct(columns, upright, layer)


def _to_colour(padded: Tensor, weight: Tensor, layer: Convolution) -> Tensor:
    """Likewise, each column of the kernel makes its own channels, which are shifted and added."""
    side = weight.shape[3]
    upright = weight.permute(3, 0, 1, 2).flatten(0, 1)[..., None]
    upright = pad(upright, [0, 0, 0, 0, 0, 0, 0, -3 * side % _LANES])
    columns = _direct(padded, upright, layer).split(3, 1)
    width = padded.shape[3] - side + 1
    return torch.stack([columns[at][..., at : at + width] for at in range(side)]).sum(0)
