"""The baseline: both recipes as their reference code runs them.

That is float32, eager, torch's default layers and optimisers, an input padded by 100, one pass for
each branch or image, and a loss read on every step. Nothing here is shared with the product, so
the tests also use it as an oracle.
"""

import random
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, l1_loss, nll_loss

VGG = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


class FCN8s(nn.Module):
    def __init__(self, divisor: int = 1) -> None:
        super().__init__()
        self.blocks, inputs, head = nn.ModuleList(), 3, 4096 // divisor
        for widths in VGG:
            block = nn.Sequential()
            for width in widths:
                padding = 100 if inputs == 3 else 1
                block.extend([nn.Conv2d(inputs, width // divisor, 3, 1, padding), nn.ReLU(True)])
                inputs = width // divisor
            self.blocks.append(block.append(nn.MaxPool2d(2, ceil_mode=True)))
        self.head = nn.Sequential(
            *(nn.Conv2d(inputs, head, 7), nn.ReLU(True), nn.Dropout2d()),
            *(nn.Conv2d(head, head, 1), nn.ReLU(True), nn.Dropout2d()),
        )
        self.scores = nn.ModuleList(nn.Conv2d(each, 2, 1) for each in (head, inputs, inputs // 2))
        self.upsamplers = nn.ModuleList(_bilinear(factor) for factor in (2, 2, 8))
        for parameter in self.scores.parameters():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor) -> Tensor:
        pools = [images]
        for block in self.blocks:
            pools.append(block(pools[-1]))
        scores = self.scores[0](self.head(pools[5]))
        for at, (pool, scale, offset) in enumerate([(pools[4], 0.01, 5), (pools[3], 0.0001, 9)]):
            scores = self.upsamplers[at](scores)
            scores = scores + _cropped(self.scores[at + 1](pool * scale), offset, scores)
        return _cropped(self.upsamplers[2](scores), 31, images).contiguous()


def _bilinear(factor: int) -> nn.ConvTranspose2d:
    layer = nn.ConvTranspose2d(2, 2, 2 * factor, factor, bias=False).requires_grad_(False)
    ramp = 1 - (torch.arange(2 * factor) - factor + 0.5).abs() / factor
    layer.weight.copy_(torch.eye(2)[:, :, None, None] * ramp.outer(ramp))
    return layer


def _cropped(scores: Tensor, offset: int, like: Tensor) -> Tensor:
    return scores[:, :, offset : offset + like.shape[2], offset : offset + like.shape[3]]


class TwoBranches:
    def __init__(self, network: FCN8s, rate: float) -> None:
        self.network = network
        learning = [each for each in network.parameters() if each.requires_grad]
        groups = [
            {
                "params": [each for each in learning if each.ndim > 1],
                "weight_decay": 5e-4 / 120_000,
            },
            {"params": [each for each in learning if each.ndim == 1], "lr": 2 * rate},
        ]
        self.optimiser = torch.optim.SGD(groups, rate, momentum=0.99)

    def fused(self, rgb: Tensor, nir: Tensor) -> Tensor:
        """The logarithm of the two classes' mean probability."""
        first, second = self.network(rgb).log_softmax(1), self.network(nir).log_softmax(1)
        return torch.logaddexp(first, second).log_softmax(1)

    def step(self, rgb: Tensor, nir: Tensor, truth: Tensor) -> float:
        self.optimiser.zero_grad()
        loss = nll_loss(self.fused(rgb, nir), truth)
        loss.backward()
        self.optimiser.step()
        return loss.item()


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _reflected(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU(True)]


def _generator(width: int, blocks: int) -> nn.Sequential:
    layers, wide = _normalised(_reflected(3, width, 7)), 4 * width
    for inputs in (width, 2 * width):
        layers += _normalised(nn.Conv2d(inputs, 2 * inputs, 3, 2, 1))
    for _ in range(blocks):
        first, second = (_normalised(_reflected(wide, wide, 3)) for _ in range(2))
        layers.append(_Residual(*first, *second[:2]))
    for inputs in (wide, 2 * width):
        layers += _normalised(nn.ConvTranspose2d(inputs, inputs // 2, 3, 2, 1, 1))
    return nn.Sequential(*layers, _reflected(width, 3, 7), nn.Tanh())


def _judge(width: int) -> nn.Sequential:
    layers = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2, True)]
    for inputs, outputs in pairwise(width * factor for factor in (1, 2, 4, 8)):
        stride = 1 if outputs == 8 * width else 2
        convolution = nn.Conv2d(inputs, outputs, 4, stride, 1)
        layers += [convolution, nn.InstanceNorm2d(outputs), nn.LeakyReLU(0.2, True)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))


def _verdict(logits: Tensor, label: float) -> Tensor:
    return binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))


class CycleGAN(nn.Module):
    """Domain 0 is RGB and 1 is NIR. Each has the generator that makes it, and its judge."""

    def __init__(self, width: int = 64, blocks: int = 9) -> None:
        super().__init__()
        self.generators = nn.ModuleList(_generator(width, blocks) for _ in range(2))
        self.judges = nn.ModuleList(_judge(width) for _ in range(2))
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.02 if parameter.ndim > 1 else 0)
        self.optimisers = [
            torch.optim.Adam(part.parameters(), 2e-4, (0.5, 0.999))
            for part in (self.generators, self.judges)
        ]
        self.pools: list[list[Tensor]] = [[], []]

    def step(self, *real: Tensor) -> list[float]:
        """The cycle, identity, generators' and discriminators' losses."""
        fake = [self.generators[side](real[1 - side]) for side in (0, 1)]
        cycle = identity = fooling = judging = real[0].new_zeros(())
        self.judges.requires_grad_(False)
        for side in (0, 1):
            cycle = cycle + l1_loss(self.generators[side](fake[1 - side]), real[side])
            identity = identity + l1_loss(self.generators[side](real[side]), real[side])
            fooling = fooling + _verdict(self.judges[side](fake[side]), 1)
        self._descend(0, fooling + 10 * cycle + 5 * identity)
        self.judges.requires_grad_(True)
        for side, judge in enumerate(self.judges):
            shown = self._exchange(self.pools[side], fake[side].detach())
            judging = judging + (_verdict(judge(real[side]), 1) + _verdict(judge(shown), 0)) / 2
        self._descend(1, judging)
        return [loss.item() for loss in (cycle, identity, fooling, judging)]

    def _descend(self, which: int, loss: Tensor) -> None:
        self.optimisers[which].zero_grad()
        loss.backward()
        self.optimisers[which].step()

    def _exchange(self, pool: list[Tensor], fake: Tensor) -> Tensor:
        if len(pool) < 50:
            pool.append(fake)
        elif random.random() < 0.5:
            slot = random.randrange(50)
            fake, pool[slot] = pool[slot], fake
        return fake
