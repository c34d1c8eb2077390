"""What a run of the paper's recipes costs, counted from the layers. It imports no torch.

Operations are those of plain convolutions, whatever shortcuts a device takes, so a measured rate
turns them into a time.
"""

from itertools import pairwise
from typing import NamedTuple

from modeling.networks.shapes import DOMAIN_CHANNELS, FCN_HEADS, VGG_BLOCKS
from modeling.training.settings.paper import CycleGANSettings, FCNSettings

USUAL_PIXELS = 400 * 300
_FLOAT = 4
_PROCESS = 400e6  # Python and torch themselves
_COPIES_OF_A_MAP = 3  # what backpropagation keeps of it, and room to work in


class Cost(NamedTuple):
    flops: float
    """Floating-point operations in the whole run."""
    bytes: float
    """Memory at its peak."""


class _Layer(NamedTuple):
    weights: float
    positions: float
    outputs: float


def cost_of(
    settings: CycleGANSettings | FCNSettings,
    samples: int,
    *,
    adversarial: bool = False,
    pixels: int = USUAL_PIXELS,
) -> Cost:
    """A run over this many training samples. For CycleGAN, count the larger domain.

    An FCN with a target is `adversarial`. `pixels` is for one that keeps each image's own size.
    """
    if isinstance(settings, CycleGANSettings):
        return _cyclegan(settings, samples)
    return _fcn(settings, samples, adversarial, settings.size**2 or pixels)


def prediction_bytes(settings: FCNSettings, views: int, pixels: int) -> float:
    """Of one sample's pass, whose peak is in the first block."""
    return _PROCESS + _FLOAT * views * 2 * _maps(_fcn_blocks(settings, pixels)[0])


def _fcn(settings: FCNSettings, samples: int, adversarial: bool, pixels: int) -> Cost:
    blocks = _fcn_blocks(settings, pixels)
    frozen = [layer for block in blocks[: settings.frozen_blocks] for layer in block]
    learning = [layer for block in blocks[settings.frozen_blocks :] for layer in block]
    domains = 2 if adversarial else 1
    images = domains * settings.branches * settings.batch_size
    steps = settings.steps_for(samples)
    encoded = min(domains * settings.branches * samples * (1 + settings.mirror), steps * images)
    step, maps = 3 * images * _forward(learning), images * _maps(learning)
    if adversarial:
        pairs = enumerate(pairwise(DOMAIN_CHANNELS), 1)
        classifier = [_convolution(*channels, 3, pixels / 4**depth) for depth, channels in pairs]
        step += 4 * 2 * settings.batch_size * _forward(classifier)
        maps += 2 * settings.batch_size * _maps(classifier)
    # Beside the weights: their gradient, the best so far, and the optimiser's moments.
    copies = 4 if settings.optimiser == "sgd" else 5
    weights = 2 * _weights(frozen) + copies * _weights(learning)
    held = weights + max(_COPIES_OF_A_MAP * maps, _maps(frozen))
    return Cost(steps * step + encoded * _forward(frozen), _PROCESS + _FLOAT * held)


def _fcn_blocks(settings: FCNSettings, pixels: int) -> list[list[_Layer]]:
    blocks, inputs = [], 3
    for depth, (width, count) in enumerate(VGG_BLOCKS):
        width //= settings.width_divisor
        channels = pairwise([inputs, *[width] * count])
        blocks.append([_convolution(*pair, 3, pixels / 4**depth) for pair in channels])
        inputs = width
    width, kernel, _ = FCN_HEADS[settings.head]
    width, positions = width // settings.width_divisor, pixels / 4 ** len(VGG_BLOCKS)
    head = [
        _convolution(inputs, width, kernel, positions),
        _convolution(width, width, 1, positions),
    ]
    return [*blocks, head]


def _cyclegan(settings: CycleGANSettings, samples: int) -> Cost:
    width, pixels = settings.width, settings.crop**2
    # A transposed convolution does the work of the strided one that it mirrors.
    generator = 2 * [
        _convolution(3, width, 7, pixels),
        _convolution(width, 2 * width, 3, pixels / 4),
        _convolution(2 * width, 4 * width, 3, pixels / 16),
        *settings.blocks * [_convolution(4 * width, 4 * width, 3, pixels / 16)],
    ]
    channels = pairwise([3, width, 2 * width, 4 * width, 8 * width])
    judge = [
        _convolution(*pair, 4, pixels / shrunk)
        for pair, shrunk in zip(channels, (4, 16, 64, 64), strict=True)
    ]
    # Six images pass through a generator. Two fakes are judged for the generators' sake, without
    # the judges' own gradient, and four images for the judges'.
    step = 6 * 3 * _forward(generator) + (2 * 2 + 4 * 3) * _forward(judge)
    weights = 2 * 4 * _weights(generator + judge)
    maps = 6 * 2 * _maps(generator) + 4 * _maps(judge)
    buffers = 2 * 50 * 3 * pixels
    held = weights + _COPIES_OF_A_MAP * maps + buffers
    return Cost(settings.steps_for(samples) * step, _PROCESS + _FLOAT * held)


def _convolution(inputs: int, outputs: int, kernel: int, positions: float) -> _Layer:
    return _Layer(inputs * outputs * kernel**2, positions, outputs)


def _forward(layers: list[_Layer]) -> float:
    return sum(2 * layer.weights * layer.positions for layer in layers)


def _weights(layers: list[_Layer]) -> float:
    return sum(layer.weights for layer in layers)


def _maps(layers: list[_Layer]) -> float:
    return sum(layer.outputs * layer.positions for layer in layers)
