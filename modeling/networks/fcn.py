"""FCN-8s and FCN-16s on VGG16, with two classes.

Long, Shelhamer and Darrell, "Fully convolutional networks for semantic segmentation", CVPR 2015;
Simonyan and Zisserman, "Very deep convolutional networks for large-scale image recognition", 2015.
The weights are torchvision's ImageNet ones (BSD-3-Clause), as timm publishes them.

The published network pads the image by 100 and crops its scores. This one pads fc6 instead, which
gives fc6 the same number of positions and spares the other layers most of their work.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn.functional import dropout2d, interpolate, logsigmoid, max_pool2d

from modeling.networks.layers import Conv, biased, convolve
from modeling.networks.shapes import FCN_HEADS, VGG_BLOCKS
from msod_site.errors import UserError

VGG16 = "timm/vgg16.tv_in1k"
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SKIP_SCALES = {"pool4": 0.01, "pool3": 0.0001}
_CONVOLUTIONS_IN_FILE = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)


class _Block(nn.ModuleList):
    def forward(self, features: Tensor) -> Tensor:
        *early, last = cast(Iterable[Conv], self)
        for layer in early:
            features = layer(features).relu_()
        # The bias and ReLU commute with the maximum, which leaves them a quarter as much to do.
        return biased(max_pool2d(convolve(features, last), 2, ceil_mode=True), last).relu_()


class FCN(nn.Module):
    """A pass may be split after any block, so that frozen blocks run once for each image.

    Its state between blocks is a list of maps: the latest, after any pool3 and pool4 before it.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, stride: int, head: str, *, scaled_skips: bool, divisor: int = 1) -> None:
        super().__init__()
        self.stride, self.scaled_skips = stride, scaled_skips
        self.blocks, channels = nn.ModuleList(), [3]
        for width, depth in VGG_BLOCKS:
            outputs = width // divisor
            inputs = [channels[-1], *[outputs] * (depth - 1)]
            self.blocks.append(_Block(Conv(each, outputs, 3, padding=1) for each in inputs))
            channels.append(outputs)
        width, kernel, dilation = FCN_HEADS[head]
        width //= divisor
        self.fc6 = Conv(channels[5], width, kernel, 1, kernel // 2 * dilation, dilation)
        self.fc7 = Conv(width, width, 1)
        scored = {"fc7": width, "pool4": channels[4]} | (
            {"pool3": channels[3]} if stride == 8 else {}
        )
        self.scores = nn.ModuleDict({name: nn.Linear(count, 2) for name, count in scored.items()})
        for name, values in (("mean", MEAN), ("deviation", DEVIATION)):
            levels = 255 * torch.tensor(values, device="cpu").view(3, 1, 1)
            self.register_buffer(name, levels, persistent=False)

    def normalise(self, images: Tensor) -> Tensor:
        """(batch, 3, rows, columns) RGB in 0..255, as the first block takes it."""
        return (images - self.mean) / self.deviation

    def advance(self, maps: Sequence[Tensor], start: int, stop: int) -> list[Tensor]:
        """The state after `stop` blocks, from that after `start`."""
        maps = list(maps)
        for index in range(start, stop):
            maps = [*(maps if index >= 3 else []), self.blocks[index](maps[-1])]
        return maps

    def forward(self, maps: Sequence[Tensor], start: int, rows: int, columns: int) -> Tensor:
        """float32 (batch, 1, rows, columns) logits: the salient class's score less the other's."""
        pool3, pool4, features = self.advance(maps, start, len(self.blocks))
        for layer in (self.fc6, self.fc7):
            features = dropout2d(layer(features).relu_(), 0.5, self.training)
        logits = self._score("fc7", features)
        for name, skip in (("pool4", pool4), ("pool3", pool3)):
            if name in self.scores:
                logits = _enlarged(logits, 2, *skip.shape[2:]) + self._score(name, skip)
        return _enlarged(logits, self.stride, rows, columns)

    def _score(self, name: str, features: Tensor) -> Tensor:
        # All that follows is linear, so the two classes' difference can be taken first.
        weight, bias = (both[1] - both[0] for both in self.scores[name].parameters())
        scale = SKIP_SCALES.get(name, 1) if self.scaled_skips else 1
        return (features.permute(0, 2, 3, 1).float() @ (scale * weight) + bias)[:, None]

    @torch.no_grad()
    def initialise(self, vgg16: Path | None) -> None:
        """Take the weights in this file, or random ones. The score layers start at zero."""
        layers = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d)]
        for parameter in self.parameters():
            parameter.zero_()
        if vgg16 is None:
            for layer in layers:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            return
        names = [f"features.{index}" for index in _CONVOLUTIONS_IN_FILE]
        try:
            with safe_open(vgg16, "pt") as file:
                for layer, name in zip(
                    layers, [*names, "pre_logits.fc1", "pre_logits.fc2"], strict=True
                ):
                    weight, bias = (
                        file.get_slice(f"{name}.{part}")[: layer.out_channels]
                        for part in ("weight", "bias")
                    )
                    layer.load_state_dict({"weight": _thinned(weight, layer), "bias": bias})
        except (SafetensorError, RuntimeError) as error:
            raise UserError(
                f"{vgg16} is damaged, or does not hold the weights of {VGG16}."
            ) from error


def averaged(logits: Tensor) -> Tensor:
    """The logit of the mean probability along the first axis, finite however certain each is."""
    if len(logits) == 1:
        return logits[0]
    return logsigmoid(logits).logsumexp(0) - logsigmoid(-logits).logsumexp(0)


def _enlarged(logits: Tensor, factor: int, rows: int, columns: int) -> Tensor:
    # Pools round up, so there may be a margin at the bottom and the right.
    return interpolate(logits, scale_factor=factor, mode="bilinear")[..., :rows, :columns]


def _thinned(weight: Tensor, layer: nn.Conv2d) -> Tensor:
    """Fit fc6 or fc7 to a thin layer, so that its units respond about as they did."""
    if weight.shape[2] > layer.kernel_size[0]:
        for axis in (2, 3):
            weight = torch.stack([taps.sum(axis) for taps in weight.split([2, 3, 2], axis)], axis)
    if weight.shape[1] > layer.in_channels:
        return weight[:, : layer.in_channels] * (weight.shape[1] / layer.in_channels) ** 0.5
    return weight
