"""The domain classifier of Song et al., "Multi-spectral salient object detection by adversarial
domain adaptation", AAAI 2020. There are no pretrained weights.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from modeling.networks.layers import Conv
from modeling.networks.shapes import DOMAIN_CHANNELS


class DomainClassifier(nn.Module):
    """Tells the source's saliency maps from the target's."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(DOMAIN_CHANNELS):
            layers += [Conv(inputs, outputs, 3, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
        self.layers = nn.Sequential(*layers, Conv(DOMAIN_CHANNELS[-1], 1, 3, 1, 1))

    def forward(self, saliency: Tensor) -> Tensor:
        """(batch, 1, rows, columns) probabilities to (batch,) logits, above 0 for the source."""
        classes = torch.cat([1 - saliency, saliency], 1)
        verdicts = self.layers(classes.contiguous(memory_format=torch.channels_last))
        return verdicts.float().mean((1, 2, 3))
