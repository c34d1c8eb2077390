import pytest
import torch

from modeling.networks import dinov2
from modeling.networks.cyclegan import Generator, PatchGAN
from modeling.networks.domain import DomainClassifier
from modeling.networks.quick import QuickNetwork, Views, fuse


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_fusion_follows_trust_pixel_by_pixel_and_leaves_single_views_alone():
    logits = torch.tensor([[1.0, 1.0], [-4.0, -4.0], [2.0, 2.0]])
    trust = torch.tensor([[-9.0, 9.0], [0.0, 0.0], [0.0, 20.0]])
    fused, shares = fuse(logits, trust, present=torch.tensor([[True, False], [True, True]]))
    assert torch.allclose(fused, torch.tensor([[1.0, 1.0], [-1.0, 2.0]]))
    assert torch.allclose(shares, torch.tensor([[1, 1], [0.5, 0], [0.5, 1]]), atol=1e-6)


def test_the_same_image_in_both_branches_equals_a_single_pass():
    network, image = QuickNetwork().eval(), torch.randn(1, 3, 32, 32)

    def shown(times):
        seen, present = torch.ones(times, 1, 32, 32).bool(), torch.ones(1, times).bool()
        return network(Views(image.repeat(times, 1, 1, 1), seen, None, present)).fused

    assert shown(1).shape == (1, 1, 32, 32)
    assert torch.allclose(shown(1), shown(2), atol=1e-5)


@pytest.mark.parametrize("unfrozen", [0, 1, 4])
def test_dinov2_agrees_with_transformers_wherever_it_is_cut(unfrozen, random_dinov2, monkeypatch):
    from transformers import Dinov2Model

    monkeypatch.setattr(dinov2, "bf16_is_fast", lambda device: False)
    folder = random_dinov2(0)
    theirs = Dinov2Model.from_pretrained(folder).requires_grad_(False)
    for weight in theirs.parameters():  # or every bias would be 0, and every scale 1
        weight += 0.2 * torch.randn_like(weight)
    theirs.save_pretrained(folder)
    image = torch.randint(256, (70, 70, 3), dtype=torch.uint8)
    pixels = (image / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    states = theirs(pixels.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states

    ours = dinov2.FrozenDINOv2(folder, torch.device("cpu"), unfrozen)
    tokens = ours.tail()(torch.from_numpy(ours.features(image.numpy())).float()[None])
    assert torch.allclose(tokens, theirs.layernorm(torch.stack(states[2:], 2)), atol=0.01)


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
