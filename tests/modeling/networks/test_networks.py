import pytest
import torch

from modeling.networks.cyclegan import Generator, PatchGAN
from modeling.networks.domain import DomainClassifier
from modeling.networks.quick import QuickNetwork, Views, fuse


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_fusion_averages_probabilities_and_leaves_single_views_alone():
    fused = fuse(torch.tensor([1.0, -2.0, 3.0]), paired=torch.tensor([1]))
    mean = torch.tensor([-2.0, 3.0]).sigmoid().mean()
    assert (fused[0].item(), fused[1].sigmoid().item()) == pytest.approx((1, mean.item()))


def test_fusion_of_certain_branches_stays_finite_and_so_does_its_gradient():
    logits = torch.tensor([500.0, 500.0, 500.0, -500.0], requires_grad=True)
    fused = fuse(logits, paired=torch.tensor([0, 1]))
    fused.sum().backward()
    assert fused.tolist() == pytest.approx([500, 0], abs=1e-3)
    assert logits.grad.isfinite().all()


def test_the_same_image_in_both_branches_equals_a_single_pass():
    network, image = QuickNetwork(0).eval(), torch.randn(1, 3, 32, 32)
    once = network(Views(image, None, torch.tensor([], dtype=torch.long))).fine
    twice = network(Views(torch.cat([image, image]), None, torch.tensor([0]))).fine
    assert once.shape == (1, 1, 32, 32)
    assert torch.allclose(once, twice, atol=1e-5)


def test_cyclegan_at_its_published_size_has_the_published_shapes():
    with torch.device("meta"):
        generator, judge, image = (
            Generator(64, 9, shortcut=False),
            PatchGAN(64),
            torch.empty(1, 3, 256, 256),
        )
        assert judge(generator(image)).shape == (1, 1, 30, 30)
    assert round(parameters(generator) / 1e6, 3) == 11.378
    assert round(parameters(judge) / 1e6, 3) == 2.765


def test_the_domain_classifier_gives_one_verdict_for_each_map():
    assert DomainClassifier()(torch.rand(3, 1, 32, 48)).shape == (3,)
