"""Adversarial domain adaptation, after Song et al. (AAAI 2020), equations 2-5.

A classifier learns to tell the source's saliency maps from the target's. The saliency network
learns the source's masks, and to have each domain's maps taken for the other's.
"""

from typing import Protocol

import torch
from torch import Tensor

from modeling.networks.domain import DomainClassifier
from modeling.training.loop import Losses, Task, descend
from modeling.training.losses import adversarial_adam, label_loss
from msod_site.devices import training_dtype

SOURCE, TARGET = 1, 0
CLASSIFIER_RATE = 1e-4
# The source's validation favours the weights that have moved least, which are not adapted.
SETTLING = 0.5


class Weighting(Protocol):
    @property
    def adversarial_weight(self) -> float: ...

    @property
    def literal(self) -> bool: ...


class Adversary:
    """Joins a task whose first optimiser trains the saliency network, and is saved with it."""

    def __init__(self, task: Task, settings: Weighting, device: torch.device) -> None:
        self.settings, self.dtype = settings, training_dtype(device)
        self.classifier = DomainClassifier().to(device)
        self.optimiser = adversarial_adam(self.classifier, CLASSIFIER_RATE)
        self.opponent = task.optimisers[0]
        task.modules["classifier"] = self.classifier
        task.optimisers.append(self.optimiser)
        task.settling = SETTLING

    def step(self, supervised: Tensor, source: Tensor, target: Tensor) -> Losses:
        """Update the saliency network, then the classifier.

        `supervised` is the source's mean loss per pixel. `source` and `target` are the network's
        probabilities, (batch, 1, rows, columns), still attached to it. Their sizes may differ.
        """
        # Neither update changes the maps or the verdicts that the other sees, so one pass serves.
        of_source, of_target = self._verdicts(source.to(self.dtype), target.to(self.dtype))
        telling = label_loss(of_source, SOURCE) + label_loss(of_target, TARGET)
        confusion = label_loss(of_source, TARGET) + label_loss(of_target, SOURCE)
        # The paper's weight of 1 stands against a sum over pixels, and our loss is their mean.
        literal = 1 / source[0].numel()
        weight = literal if self.settings.literal else self.settings.adversarial_weight

        self.optimiser.zero_grad()
        telling.backward(inputs=list(self.classifier.parameters()), retain_graph=True)
        descend(self.opponent, supervised + weight * confusion)
        self.optimiser.step()
        return {
            "Saliency loss": supervised.detach(),
            "Adversarial loss/saliency network": confusion.detach(),
            "Adversarial loss/discriminator": telling.detach(),
        }

    def _verdicts(self, source: Tensor, target: Tensor) -> tuple[Tensor, ...]:
        if source.shape == target.shape:
            return self.classifier(torch.cat([source, target])).chunk(2)
        return self.classifier(source), self.classifier(target)
