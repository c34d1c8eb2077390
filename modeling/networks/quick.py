"""The `quick` network: a light decoder that every view passes through, and a learned fusion.

As in Song et al. (AAAI 2020), the branches are one network applied to each view. They average the
results, which loses to the better view when the other is spoiled. Here each view also says how far
it can be trusted at each pixel, and a sample may have any number of views.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, cosine_similarity, dropout, interpolate

from modeling.networks.dinov2 import Tail

STRIDE = 8
"""Pixels of the decoder's image for each cell of the backbone's grid."""
_WIDE, _MIDDLE, _FINE = 96, 32, 16
_DROPOUT = 0.2
_BLIND = -30.0  # the trust in a view where it shows nothing


class Views(NamedTuple):
    """The views of a batch of samples, in the samples' order."""

    pixels: Tensor
    """(views, 3, side, side) in -1..1."""
    seen: Tensor
    """(views, 1, side, side): false where nothing was measured."""
    features: Tensor | None
    """What a frozen backbone made of each view, if there is one."""
    present: Tensor
    """(samples, most views): true for each view that a sample has."""
    mirrored: bool = False
    """Whether the pixels were mirrored after the features were made."""


class Logits(NamedTuple):
    """Each is (samples or views, 1, side, side)."""

    fused: Tensor
    own: Tensor
    """Each view's, as it would be alone."""
    coarse: Tensor
    """Each view's before the edges are drawn. It only helps training."""
    shares: Tensor
    """Each view's part in its sample's fused logits."""


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, gap * (kernel // 2), gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(maps: Tensor, factor: int) -> Tensor:
    return interpolate(maps, scale_factor=factor, mode="bilinear")


def fuse(logits: Tensor, trust: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """Each sample's logits, and each view's share in them: a softmax of trust, pixel by pixel."""

    def by_sample(maps: Tensor, absent: float) -> Tensor:
        return maps.new_full((*present.shape, *maps.shape[1:]), absent).index_put([present], maps)

    shares = by_sample(trust, -torch.inf).softmax(1)
    return (shares * by_sample(logits, 0)).sum(1), shares[present]


class _Reader(nn.Module):
    """From a backbone's cached tokens to the decoder's grid."""

    def __init__(self, tail: Tail) -> None:
        super().__init__()
        self.tail = tail
        self.patches = nn.Linear(tail.channels, _WIDE, bias=False)
        self.norm = nn.BatchNorm2d(_WIDE)
        self.likeness = nn.Linear(len(tail.layout.tapped), _WIDE)

    def forward(self, features: Tensor, grid: int) -> Tensor:
        def on_grid(cells: Tensor) -> Tensor:
            return cells.unflatten(1, (grid, grid)).permute(0, 3, 1, 2)

        tokens = self.tail(features)
        # The class token stands for the image's subject, so patches that resemble it stand out.
        likeness = 4 * cosine_similarity(tokens[:, 1:], tokens[:, :1], 3)
        patches = tokens[:, 1:].flatten(2)
        # The views share one mask, since drawing one for each takes a fifth of a CPU's step.
        kept = dropout(torch.ones_like(patches[0]), _DROPOUT, self.training)
        meaning = self.norm(on_grid(self.patches(patches * kept)))
        return (meaning + on_grid(self.likeness(likeness))).relu()


class _Trust(nn.Module):
    """How far to believe a view, from what it shows here and overall, and how sure it is."""

    def __init__(self) -> None:
        super().__init__()
        self.local = nn.Conv2d(_WIDE + 3, _MIDDLE, 3, padding=1)
        self.overall = nn.Conv2d(_WIDE + 3, _MIDDLE, 1)
        self.verdict = nn.Conv2d(_MIDDLE, 1, 1, bias=False)
        # Until it has seen real pairs, the views count equally.
        nn.init.zeros_(self.verdict.weight)

    def forward(self, grid: Tensor, pixels: Tensor, logits: Tensor) -> Tensor:
        grey = pixels.mean(1, keepdim=True)
        brightness, power, sureness = avg_pool2d(
            torch.cat([grey, grey.square(), (logits / 2).tanh().abs()], 1), STRIDE
        ).split(1, 1)
        contrast = (power - brightness.square()).clamp(min=1e-4).log() / 2 + 3
        clues = torch.cat([grid, 2 * brightness, contrast, 4 * (1 - sureness)], 1).detach()
        hidden = self.local(clues) + self.overall(clues.mean((2, 3), keepdim=True))
        return _enlarged(self.verdict(hidden.relu()), STRIDE)


class QuickNetwork(nn.Module):
    """Without a backbone's `tail` it takes no features, and learns an encoder of its own."""

    def __init__(self, tail: Tail | None = None) -> None:
        super().__init__()
        self.to_half = _block(3, _FINE, stride=2)
        self.to_quarter = _block(_FINE, _MIDDLE, stride=2)
        self.encoder: nn.Module
        if tail:
            self.encoder = _Reader(tail)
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
        self.trust = _Trust()

    def forward(self, views: Views) -> Logits:
        half = self.to_half(views.pixels)
        quarter = self.to_quarter(half)
        if views.features is None:
            grid = self.encoder(quarter)
        else:
            grid = self.encoder(views.features, views.pixels.shape[2] // STRIDE)
            # Mirrored features stand in for the mirrored image's, which would double the cache.
            grid = grid.flip(3) if views.mirrored else grid
        grid = grid + self.context(grid)
        meaning = self.from_grid(grid)
        coarse = _enlarged(self.coarse(meaning), 4)
        detail = _enlarged(self.from_quarter(torch.cat([meaning, quarter], 1)), 2)
        own = coarse + self.from_half(torch.cat([detail, half], 1))
        if views.present.shape[1] == 1:
            return Logits(own, own, coarse, torch.ones_like(own))
        trust = self.trust(grid, views.pixels, own.detach()).where(views.seen, _BLIND)
        fused, shares = fuse(own, trust, views.present)
        return Logits(fused, own, coarse, shares)
