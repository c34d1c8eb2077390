"""The two streams of Li and Yu, "Deep contrast learning for salient object detection", 2016."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, interpolate, max_pool2d

from modeling.detectors.dcl_segments import WINDOWS
from modeling.networks.fcn import FCN

_SIDE_STRIDES = (4, 2, 1, 1)
_SIDE_CHANNELS, _SEGMENT_UNITS = 128, 300
_FUSION_GAIN = 5.0


class DCL(nn.Module):
    """Takes squares of side 8n + 1, and works on maps of side n + 1."""

    def __init__(self, divisor: int = 1) -> None:
        super().__init__()
        # Only the FCN's layers and their loading are used. The pass through them is DCL's own.
        self.vgg = FCN(8, "thin", scaled_skips=False, divisor=divisor)
        self.vgg.scores.clear()
        blocks = [list(block.children()) for block in self.vgg.blocks]
        for layer, dilation in [*((each, 2) for each in blocks[4]), (self.vgg.fc6, 4)]:
            layer.dilation = layer.padding = (dilation, dilation)  # type: ignore[assignment]
        widths = [int(block[-1].out_channels) for block in blocks]  # type: ignore[arg-type]
        side, units = _SIDE_CHANNELS // divisor, _SEGMENT_UNITS // divisor
        self.sides = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(width, side, 3, stride, 1),
                nn.ReLU(),
                nn.Conv2d(side, side, 1),
                nn.ReLU(),
                nn.Conv2d(side, 1, 1),
            )
            for width, stride in zip(widths, _SIDE_STRIDES, strict=False)
        )
        self.score = nn.Conv2d(self.vgg.fc7.out_channels, 1, 1)
        self.merge = nn.Conv2d(len(_SIDE_STRIDES) + 1, 1, 1)
        self.segments = nn.Sequential(
            nn.Linear(WINDOWS * widths[4], units),
            nn.ReLU(),
            nn.Linear(units, units),
            nn.ReLU(),
            nn.Linear(units, 1),
        )
        self.fusion = nn.Conv2d(2, 1, 1)

    @torch.no_grad()
    def initialise(self, vgg16: Path | None) -> None:
        """At first every map is undecided, and the fusion takes the two streams' mean."""
        self.vgg.initialise(vgg16)
        for layer in (*self.sides.modules(), *self.segments, self.score, self.merge):
            if isinstance(layer, nn.Conv2d | nn.Linear):
                layer.reset_parameters()
                if len(layer.weight) == 1:
                    layer.weight.fill_(1 if layer is self.merge else 0)
        weight, bias = self.fusion.parameters()
        weight.fill_(_FUSION_GAIN)
        bias.fill_(-_FUSION_GAIN)

    def trunk(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        """The five pools' outputs and conv5_3's, from (batch, 3, side, side) RGB in 0..255."""
        pools = [self.vgg.normalise(images)]
        for index, block in enumerate(self.vgg.blocks):
            features = pools[-1]
            for layer in block.children():
                features = layer(features).relu_()
            pools.append(max_pool2d(features, 3, 2 if index < 3 else 1, 1))
        return pools[1:], features

    def segment_saliency(self, features: Tensor, weights: Tensor) -> Tensor:
        """(segments,) in 0..1, from one image's conv5_3 and its `pooling_weights`."""
        pooled = weights @ features.flatten(1).T
        return self.segments(pooled.flatten(1))[:, 0].sigmoid()

    def fused(self, pools: list[Tensor], painted: Tensor) -> Tensor:
        """(batch, 1, side, side) logits. `painted` is the segment stream's map, of that shape."""
        top = pools[-1]
        for layer in (self.vgg.fc6, self.vgg.fc7):
            top = dropout(layer(top).relu(), 0.5, self.training)
        maps = [side(pool) for side, pool in zip(self.sides, pools, strict=False)]
        coarse = self.merge(torch.cat([*maps, self.score(top)], dim=1)).sigmoid()
        pixels = interpolate(coarse, painted.shape[2:], mode="bilinear", align_corners=True)
        return self.fusion(torch.cat([pixels, painted], dim=1))
