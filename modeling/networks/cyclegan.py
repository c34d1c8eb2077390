"""CycleGAN's generator and PatchGAN.

Zhu, Park, Isola and Efros, "Unpaired image-to-image translation using cycle-consistent adversarial
networks", ICCV 2017. The published networks have width 64 and nine blocks. Images are
(batch, 3, rows, columns) in -1..1, with sides that 4 divides. There are no pretrained weights.
"""

from itertools import pairwise

from torch import Tensor, nn

from modeling.networks.layers import Conv, InstanceNorm, NormalisedConv, NormalisedTranspose


def _reflected(kind: type[nn.Conv2d], inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return kind(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _normalised(layer: nn.Module) -> list[nn.Module]:
    return [layer, InstanceNorm(), nn.ReLU(inplace=True)]


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.normal_(layer.weight, std=0.02)
        nn.init.zeros_(layer.bias)


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = (_reflected(NormalisedConv, channels, channels, 3) for _ in range(2))
        super().__init__(*_normalised(first), second, InstanceNorm())

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Generator(nn.Module):
    """With `shortcut`, it learns a correction to the input's grey, and starts from none.

    That is not in the paper. Without it, a short run spends its steps learning to copy edges.
    """

    def __init__(self, width: int, blocks: int, *, shortcut: bool) -> None:
        super().__init__()
        self.shortcut = shortcut
        last = _reflected(Conv, width, 3, 7)
        self.layers = nn.Sequential(
            *_normalised(_reflected(NormalisedConv, 3, width, 7)),
            *_normalised(NormalisedConv(width, 2 * width, 3, 2, 1)),
            *_normalised(NormalisedConv(2 * width, 4 * width, 3, 2, 1)),
            *(_Residual(4 * width) for _ in range(blocks)),
            *_normalised(NormalisedTranspose(4 * width, 2 * width, 3, 2, 1, output_padding=1)),
            *_normalised(NormalisedTranspose(2 * width, width, 3, 2, 1, output_padding=1)),
            last,
        )
        self.apply(_initialise)
        if shortcut:
            nn.init.zeros_(last.weight)

    def forward(self, images: Tensor) -> Tensor:
        made = self.layers(images).float()
        if self.shortcut:
            # Just short of white and black, where atanh is infinite.
            made = made + (0.98 * images.float().mean(1, keepdim=True)).atanh()
        return made.tanh()


class PatchGAN(nn.Sequential):
    """A logit for each 70×70 patch: above 0 where it looks real."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = [Conv(3, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
        widths = pairwise(width * factor for factor in (1, 2, 4, 8))
        for (inputs, outputs), stride in zip(widths, (2, 2, 1), strict=True):
            convolution = NormalisedConv(inputs, outputs, 4, stride, 1)
            layers += [convolution, InstanceNorm(), nn.LeakyReLU(0.2, inplace=True)]
        super().__init__(*layers, Conv(8 * width, 1, 4, 1, 1))
        self.apply(_initialise)

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images).float()
