"""The `adapt` recipe: adversarial domain adaptation, after Song et al. (AAAI 2020), equations 1-5.

A classifier learns to tell the source's saliency maps from the target's. The saliency network
learns the source's masks, and to have each domain's maps taken for the other's.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from modeling.networks.domain import DomainClassifier
from modeling.training.examples import Example
from modeling.training.loop import Outcome, descend, fit
from modeling.training.losses import ADVERSARIAL_BETAS, label_loss
from modeling.training.predictors import load_saliency_model, load_translator
from modeling.training.prepared import Prepared
from modeling.training.quick import Source, Supervised
from modeling.training.settings.quick import AdaptSettings
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError

SOURCE, TARGET = 1, 0
CLASSIFIER_RATE = 1e-4


def train_adapt(
    source: Source,
    target: Sequence[Example],
    settings: AdaptSettings,
    workspace: Workspace,
    *,
    start: Path,
    translator: Path | None = None,
) -> Outcome:
    """Adapt the `start` model to the target's images, and write `workspace.model_file`.

    The `translator` makes pseudo-NIR for the source samples that have no NIR of their own.
    """
    if not target:
        raise UserError("The target has no training samples.")
    reporter = workspace.reporter
    model = load_saliency_model(start, workspace.cache)
    pseudo = load_translator(translator) if translator else None
    images = [replace(example, mask=None) for example in target]
    torch.manual_seed(settings.seed)
    with Shelf(workspace.folder) as shelf:
        train, validation = source.prepare(model, shelf, reporter, pseudo)
        reporter.log(f"Adapting to {len(images):,} target samples, without their masks.")
        unlabelled = Prepared("target", model, shelf).fill(images, reporter)
        task = _Adversarial(train, validation, unlabelled, settings)
        outcome = fit(task, steps=settings.steps, seed=settings.seed, workspace=workspace)
    model.save(workspace.model_file)
    return outcome


class _Adversarial(Supervised):
    # The source's validation favours the weights that have moved least, which are not adapted.
    settling = 0.5

    def __init__(
        self, train: Prepared, validation: Prepared, target: Prepared, settings: AdaptSettings
    ) -> None:
        super().__init__(train, validation, settings)
        self.target = target
        # The paper's weight of 1 stands against a sum over pixels, and our loss is their mean.
        self.weight = 1 / train.model.side**2 if settings.literal else settings.adversarial_weight
        self.classifier = DomainClassifier().to(train.model.device)
        self.modules["classifier"] = self.classifier
        self.optimisers.append(
            torch.optim.Adam(
                self.classifier.parameters(), CLASSIFIER_RATE, ADVERSARIAL_BETAS, fused=True
            )
        )

    def step(self, number: int, steps: int, rng: np.random.Generator) -> dict[str, float]:
        # Normalising each domain by its own batch would hide, in training alone, the very shift
        # that the network has to learn to bear. So it keeps the statistics that it came with.
        self.product.eval()
        logits, supervised = self.supervise(number, steps, rng)
        source = logits.fine.sigmoid()
        target = self.product(self.target.views(self.indices(self.target, number))).fine.sigmoid()
        maps = torch.cat([source, target])

        self.classifier.requires_grad_(False)
        confusion = self._domain_loss(maps, TARGET, SOURCE)
        descend(self.optimisers[0], supervised + self.weight * confusion)

        self.classifier.requires_grad_(True)
        telling = self._domain_loss(maps.detach(), SOURCE, TARGET)
        descend(self.optimisers[1], telling)
        return {
            "Saliency loss": supervised.item(),
            "Adversarial loss/saliency network": confusion.item(),
            "Adversarial loss/discriminator": telling.item(),
        }

    def picture(self) -> tuple[str, bytes]:
        return self.target.picture()

    def _domain_loss(self, maps: torch.Tensor, of_source: int, of_target: int) -> torch.Tensor:
        source, target = self.classifier(maps).chunk(2)
        return label_loss(source, of_source) + label_loss(target, of_target)
