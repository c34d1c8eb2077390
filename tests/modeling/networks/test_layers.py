"""Each quick way to convolve gives what torch's own layer gives."""

import pytest
import torch
from torch import nn

from modeling.networks.layers import InstanceNorm, convolve


def relative(found, expected):
    return float((found - expected).norm().detach() / expected.norm().detach())


def agrees(ours, theirs, shape, weights=()):
    torch.manual_seed(0)
    features = torch.randn(shape).contiguous(memory_format=torch.channels_last).requires_grad_()
    found, expected = ours(features), theirs(features)
    weighting, inputs = torch.randn(expected.shape), [features, *weights]
    gradients = (torch.autograd.grad(each, inputs, weighting) for each in (found, expected))
    return max(map(relative, [found, *next(gradients)], [expected, *next(gradients)])) < 1e-4


def conv(*arguments, **options):
    return nn.Conv2d(*arguments, bias=False, **options)


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        pytest.param(conv(64, 72, 3, 1, 1), (2, 64, 17, 14), id="winograd"),
        pytest.param(conv(64, 64, 3, 1, 1), (3, 64, 75, 61), id="winograd in batches"),
        pytest.param(
            conv(64, 64, 3, 1, 1, padding_mode="reflect"), (1, 64, 21, 24), id="reflected"
        ),
        pytest.param(conv(32, 16, 3, 2, 1), (2, 32, 75, 70), id="patches"),
        pytest.param(conv(32, 16, 3, 1, 2, 2), (2, 32, 6, 5), id="dilated patches"),
        pytest.param(
            nn.ConvTranspose2d(32, 16, 3, 2, 1, 1, bias=False), (2, 32, 9, 8), id="transposed"
        ),
        pytest.param(conv(3, 32, 7, 1, 3, padding_mode="reflect"), (2, 3, 12, 9), id="from colour"),
        pytest.param(conv(32, 3, 7, 1, 3, padding_mode="reflect"), (2, 32, 12, 9), id="to colour"),
        pytest.param(conv(4, 1024, 7, 1, 3), (2, 4, 3, 5), id="fc6"),
        pytest.param(conv(4, 1024, 3, 1, 2, 2), (2, 4, 3, 5), id="thin fc6"),
    ],
)
def test_a_convolution_and_its_gradients_are_torchs(layer, shape):
    assert agrees(lambda features: convolve(features, layer), layer, shape, [layer.weight])


def test_instance_norm_keeps_images_apart():
    assert agrees(InstanceNorm(), nn.InstanceNorm2d(5), (3, 5, 6, 7))
