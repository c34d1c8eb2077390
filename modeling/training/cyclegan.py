"""The `cyclegan` recipe: unpaired translation from a source's RGB to a target's NIR.

It follows Zhu et al., with the cross-entropy GAN loss that Song et al. chose. No mask is read.
"""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from datasets.formats.decoding import naming
from modeling.networks.cyclegan import PatchGAN
from modeling.training import checkpoints
from modeling.training.examples import Example, first_view, second_view, square
from modeling.training.loop import Outcome, Task, batch_of, descend, fit
from modeling.training.losses import ADVERSARIAL_BETAS, label_loss
from modeling.training.settings.paper import CycleGANSettings
from modeling.training.tensors import from_images, grid_png, to_images
from modeling.training.translator import Translator, make_generator
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError

CYCLE_WEIGHT, IDENTITY_WEIGHT = 10, 5
BUFFER_SIZE = 50
DOMAINS = ("rgb", "nir")


def train_cyclegan(
    source: Sequence[Example],
    target: Sequence[Example],
    settings: CycleGANSettings,
    workspace: Workspace,
) -> Outcome:
    """Train on the source's RGB and the target's NIR views, and write `workspace.model_file`."""
    with_nir = [example for example in target if example.scene().has_nir]
    if not source:
        raise UserError("The source has no training samples.")
    if not with_nir:
        raise UserError("The target has no training samples with a NIR view.")
    reporter = workspace.reporter
    reporter.log(f"Training on {len(source)} RGB images and {len(with_nir)} NIR images.")
    steps = settings.steps_for(max(len(source), len(with_nir)))
    torch.manual_seed(settings.seed)
    with Shelf(workspace.folder) as shelf:
        task = _CycleGAN({"rgb": source, "nir": with_nir}, settings, shelf)
        outcome = fit(task, steps=steps, seed=settings.seed, workspace=workspace)
    header = {"kind": Translator.KIND, "settings": asdict(settings)}
    checkpoints.save(workspace.model_file, task.product.state_dict(), header)
    return outcome


class History(nn.Module):
    """Earlier fakes, so that a discriminator does not forget them. A module, to be checkpointed."""

    images: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(BUFFER_SIZE, 3, side, side))

    def exchange(self, fake: Tensor, number: int, rng: np.random.Generator) -> Tensor:
        """The fake of step `number`, or half the time, once the buffer is full, an earlier one."""
        if number < BUFFER_SIZE:
            self.images[number] = fake[0]
            return fake
        if rng.random() < 0.5:
            return fake
        slot = int(rng.integers(BUFFER_SIZE))
        earlier = self.images[slot, None].clone()
        self.images[slot] = fake[0]
        return earlier


class _CycleGAN(Task):
    def __init__(
        self, examples: dict[str, Sequence[Example]], settings: CycleGANSettings, shelf: Shelf
    ) -> None:
        self.examples, self.settings, self.shelf = examples, settings, shelf
        self.translator = Translator(settings)
        self.product = self.translator.network
        back = make_generator(settings)
        self.generators = nn.ModuleDict({"nir": self.product, "rgb": back})
        self.judges = nn.ModuleDict({domain: PatchGAN(settings.width) for domain in DOMAINS})
        self.histories = {domain: History(settings.crop) for domain in DOMAINS}
        self.modules = nn.ModuleDict(
            {"generators": self.generators, "judges": self.judges, **self.histories}
        )
        self.modules.to(self.translator.device)
        self.optimisers = [
            torch.optim.Adam(
                part.parameters(), settings.learning_rate, ADVERSARIAL_BETAS, fused=True
            )
            for part in (self.generators, self.judges)
        ]

    def step(self, number: int, steps: int, rng: np.random.Generator) -> dict[str, float]:
        real = {domain: self._crop(domain, number, rng) for domain in DOMAINS}
        fake = {}
        fooling = cycle = identity = judging = torch.zeros((), device=self.translator.device)
        self.judges.requires_grad_(False)
        for domain, other in (DOMAINS, DOMAINS[::-1]):
            # Instance norm keeps images apart, so two can share a pass.
            fake[domain], same = self.generators[domain](
                torch.cat([real[other], real[domain]])
            ).split(1)
            fooling = fooling + label_loss(self.judges[domain](fake[domain]), 1)
            cycle = cycle + l1_loss(self.generators[other](fake[domain]), real[other])
            identity = identity + l1_loss(same, real[domain])
        descend(self.optimisers[0], fooling + CYCLE_WEIGHT * cycle + IDENTITY_WEIGHT * identity)

        self.judges.requires_grad_(True)
        for domain in DOMAINS:
            shown = self.histories[domain].exchange(fake[domain].detach(), number, rng)
            of_real, of_fake = self.judges[domain](torch.cat([real[domain], shown])).split(1)
            judging = judging + (label_loss(of_real, 1) + label_loss(of_fake, 0)) / 2
        descend(self.optimisers[1], judging)
        return {
            "Reconstruction loss/cycle": cycle.item(),
            "Reconstruction loss/identity": identity.item(),
            "Adversarial loss/generators": fooling.item(),
            "Adversarial loss/discriminators": judging.item(),
        }

    def picture(self) -> tuple[str, bytes]:
        rgb, nir = (
            [self._image(domain, i) for i in batch_of(len(self.examples[domain]), 6, 0, 0)]
            for domain in DOMAINS
        )
        pseudo = [self.translator.translate(image) for image in rgb]
        back = to_images(
            self.generators["rgb"](self.product(from_images(rgb, self.translator.device)))
        )
        caption = "Rows: source RGB, its pseudo-NIR, RGB rebuilt from that, and real target NIR."
        return caption, grid_png([rgb, pseudo, back, nir])

    def _image(self, domain: str, index: int) -> np.ndarray:
        if (domain, index) not in self.shelf:
            example = self.examples[domain][index]
            with naming(example.name):
                view = (first_view if domain == "rgb" else second_view)(example.scene())
            assert view is not None
            self.shelf[domain, index] = square(view, self.settings.size)
        return self.shelf[domain, index]

    def _crop(self, domain: str, number: int, rng: np.random.Generator) -> Tensor:
        size, crop = self.settings.size, self.settings.crop
        # Each domain has its own order, so that two equally long lists are not paired by accident.
        seed = 2 * self.settings.seed + DOMAINS.index(domain)
        [index] = batch_of(len(self.examples[domain]), 1, number, seed)
        top, left = rng.integers(size - crop + 1, size=2)
        patch = self._image(domain, index)[top : top + crop, left : left + crop]
        return from_images([patch[:, :: rng.choice([1, -1])]], self.translator.device)
