"""Losses that recipes share. All take logits, so none takes the logarithm of 0."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

ADVERSARIAL_BETAS = (0.5, 0.999)


def adversarial_adam(network: nn.Module, rate: float) -> torch.optim.Adam:
    """DCGAN's optimiser, for a network that is already on its device."""
    recorded = next(network.parameters()).is_cuda
    return torch.optim.Adam(
        network.parameters(), rate, ADVERSARIAL_BETAS, fused=True, capturable=recorded
    )


def label_loss(logits: Tensor, label: float) -> Tensor:
    """Cross-entropy of a discriminator's verdicts against one label."""
    return binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))


def saliency_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Mean cross-entropy plus soft IoU, which stops large backgrounds outweighing small objects."""
    predicted = logits.sigmoid()
    overlap = (predicted * truth).sum((1, 2, 3))
    union = (predicted + truth).sum((1, 2, 3)) - overlap
    missed = 1 - (overlap + 1) / (union + 1)
    return binary_cross_entropy_with_logits(logits, truth) + missed.mean()
