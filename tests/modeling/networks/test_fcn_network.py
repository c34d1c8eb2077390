import pytest
import torch
from safetensors.torch import save_file

from modeling.networks.fcn import FCN, averaged

IN_TIMM = [f"features.{at}" for at in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)]


def narrow(head, weights=None):
    network = FCN(8, head, scaled_skips=False, divisor=32)
    network.initialise(weights)
    return network


def test_vgg16s_weights_fill_either_head(tmp_path):
    given, file = narrow("published"), tmp_path / "vgg.safetensors"
    layers = [*(layer for block in given.blocks for layer in block), given.fc6, given.fc7]
    named = zip([*IN_TIMM, "pre_logits.fc1", "pre_logits.fc2"], layers, strict=True)
    save_file(
        {f"{name}.{k}": v for name, each in named for k, v in each.state_dict().items()}, file
    )
    assert all(map(torch.equal, narrow("published", file).parameters(), given.parameters()))
    flat = torch.randn(1, 16, 1, 1).expand(-1, -1, 7, 7)
    thin, whole = narrow("thin", file).fc6(flat), given.fc6(flat)
    assert torch.allclose(thin[0, :, 3, 3], whole[0, :32, 3, 3], atol=1e-4)


def test_certain_branches_average_to_a_finite_logit_and_gradient():
    logits = torch.tensor([[500.0, 500.0], [500.0, -500.0]], requires_grad=True)
    fused = averaged(logits)
    fused.sum().backward()
    assert fused.tolist() == pytest.approx([500, 0], abs=1e-3)
    assert logits.grad.isfinite().all()
