"""CycleGAN's generator and PatchGAN.

Zhu, Park, Isola and Efros, "Unpaired image-to-image translation using cycle-consistent adversarial
networks", ICCV 2017. The published networks have width 64 and nine blocks. Images are
(batch, 3, rows, columns) in -1..1, with sides that 4 divides. There are no pretrained weights.
"""

from itertools import pairwise

from torch import Tensor, nn


def _reflected(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU(inplace=True)]


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.bias is not None:
        nn.init.normal_(layer.weight, std=0.02)
        nn.init.zeros_(layer.bias)


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = (_reflected(channels, channels, 3) for _ in range(2))
        super().__init__(*_normalised(first), second, nn.InstanceNorm2d(channels))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Generator(nn.Module):
    """With `shortcut`, it learns a correction to the input's grey, and starts from none.

    That is not in the paper. Without it, a short run spends its steps learning to copy edges.
    """

    def __init__(self, width: int, blocks: int, *, shortcut: bool) -> None:
        super().__init__()
        self.shortcut = shortcut
        last = _reflected(width, 3, 7)
        self.layers = nn.Sequential(
            *_normalised(_reflected(3, width, 7)),
            *_normalised(nn.Conv2d(width, 2 * width, 3, 2, 1)),
            *_normalised(nn.Conv2d(2 * width, 4 * width, 3, 2, 1)),
            *(_Residual(4 * width) for _ in range(blocks)),
            *_normalised(nn.ConvTranspose2d(4 * width, 2 * width, 3, 2, 1, output_padding=1)),
            *_normalised(nn.ConvTranspose2d(2 * width, width, 3, 2, 1, output_padding=1)),
            last,
        )
        self.apply(_initialise)
        if shortcut:
            nn.init.zeros_(last.weight)

    def forward(self, images: Tensor) -> Tensor:
        made = self.layers(images)
        if self.shortcut:
            # Just short of white and black, where atanh is infinite.
            made = made + (0.98 * images.mean(1, keepdim=True)).atanh()
        return made.tanh()


class PatchGAN(nn.Sequential):
    """A logit for each 70×70 patch: above 0 where it looks real."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
        widths = pairwise(width * factor for factor in (1, 2, 4, 8))
        for (inputs, outputs), stride in zip(widths, (2, 2, 1), strict=True):
            convolution = nn.Conv2d(inputs, outputs, 4, stride, 1)
            layers += [convolution, nn.InstanceNorm2d(outputs), nn.LeakyReLU(0.2, inplace=True)]
        super().__init__(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))
        self.apply(_initialise)
