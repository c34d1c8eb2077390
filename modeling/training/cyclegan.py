"""The `cyclegan` recipe: unpaired translation from a source's RGB to a target's NIR.

It follows Zhu et al., with the cross-entropy GAN loss that Song et al. chose. No mask is read.
"""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from datasets.formats.refusals import naming
from modeling.networks.cyclegan import PatchGAN
from modeling.training import checkpoints
from modeling.training.costs import cost_of
from modeling.training.examples import Example, first_view, second_view, square
from modeling.training.loop import Losses, Outcome, Task, batch_of, descend, fit
from modeling.training.losses import adversarial_adam, label_loss
from modeling.training.memory import enough_memory
from modeling.training.replay import Replayed, compiled
from modeling.training.settings.paper import CycleGANSettings
from modeling.training.tensors import from_images, grid_png, to_images
from modeling.training.translator import Translator, make_generator
from modeling.training.workspace import Shelf, Workspace
from msod_site.devices import training_dtype
from msod_site.errors import UserError

CYCLE_WEIGHT, IDENTITY_WEIGHT = 10, 5
BUFFER_SIZE = 50
_NEWEST = BUFFER_SIZE  # one more slot, which the current fake passes through
STEPS_WORTH_COMPILING = 5000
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
    samples = max(len(source), len(with_nir))
    steps = settings.steps_for(samples)
    torch.manual_seed(settings.seed)
    with enough_memory(cost_of(settings, samples).bytes), Shelf(workspace.folder) as shelf:
        task = _CycleGAN({"rgb": source, "nir": with_nir}, settings, shelf)
        outcome = fit(task, steps=steps, seed=settings.seed, workspace=workspace)
    header = {"kind": Translator.KIND, "settings": asdict(settings)}
    checkpoints.save(workspace.model_file, task.product.state_dict(), header)
    return outcome


class History(nn.Module):
    """Earlier fakes, so that a discriminator does not forget them. A module, to be checkpointed.

    Chance only picks slots, in `draw`, so that `exchange` is the same work on every step.
    """

    images: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(BUFFER_SIZE + 1, 3, side, side))

    @staticmethod
    def draw(number: int, rng: np.random.Generator) -> list[int]:
        """The slot that step `number` shows, and the one that keeps its fake."""
        if number < BUFFER_SIZE:
            return [_NEWEST, number]
        return 2 * [_NEWEST if rng.random() < 0.5 else int(rng.integers(BUFFER_SIZE))]

    def exchange(self, fake: Tensor, slots: Tensor) -> Tensor:
        """The new fake, or half the time, once the buffer is full, an earlier one."""
        self.images[_NEWEST] = fake[0]
        shown = self.images[slots[:1]]
        self.images[slots[1:]] = fake
        return shown


class _CycleGAN(Task):
    def __init__(
        self, examples: dict[str, Sequence[Example]], settings: CycleGANSettings, shelf: Shelf
    ) -> None:
        self.examples, self.settings, self.shelf = examples, settings, shelf
        self.translator = Translator(settings)
        self.product, device = self.translator.network, self.translator.device
        self.dtype = training_dtype(device)
        back = make_generator(settings)
        self.generators = nn.ModuleDict({"nir": self.product, "rgb": back})
        self.judges = nn.ModuleDict({domain: PatchGAN(settings.width) for domain in DOMAINS})
        self.histories = {domain: History(settings.crop) for domain in DOMAINS}
        self.modules = nn.ModuleDict(
            {"generators": self.generators, "judges": self.judges, **self.histories}
        )
        self.modules.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers = [
            adversarial_adam(part, settings.learning_rate)
            for part in (self.generators, self.judges)
        ]
        self.replayed = Replayed(self.update, device)
        steps = settings.steps_for(max(map(len, examples.values())))
        worth_compiling = device.type == "cuda" and steps >= STEPS_WORTH_COMPILING
        self.making, self.judging = (
            [compiled(part[domain]) if worth_compiling else part[domain] for domain in DOMAINS]
            for part in (self.generators, self.judges)
        )

    def step(self, number: int, steps: int, rng: np.random.Generator) -> Losses:
        crops = np.array([self._crop(domain, number, rng) for domain in DOMAINS])
        return self.replayed(crops, np.array([History.draw(number, rng) for _ in DOMAINS]))

    def update(self, crops: Tensor, slots: Tensor) -> Losses:
        real = crops.permute(0, 3, 1, 2) / 127.5 - 1
        self.judges.requires_grad_(False)
        fakes, losses = zip(*(self._generate(side, real) for side in (0, 1)), strict=True)
        fooling, cycle, identity = losses[0] + losses[1]
        descend(self.optimisers[0], fooling + CYCLE_WEIGHT * cycle + IDENTITY_WEIGHT * identity)

        self.judges.requires_grad_(True)
        verdicts = [self._judge(side, real, fakes[side], slots[side]) for side in (0, 1)]
        judging = verdicts[0] + verdicts[1]
        descend(self.optimisers[1], judging)
        return {
            "Reconstruction loss/cycle": cycle.detach(),
            "Reconstruction loss/identity": identity.detach(),
            "Adversarial loss/generators": fooling.detach(),
            "Adversarial loss/discriminators": judging.detach(),
        }

    def _generate(self, side: int, real: Tensor) -> tuple[Tensor, Tensor]:
        """A fake of domain `side`, and its adversarial, cycle and identity losses."""
        # Instance norm keeps images apart, so two can share a pass.
        made = self.making[side](real.to(self.dtype)).split(1)
        fake, same = made[1 - side].to(self.dtype), made[side]
        fooling = label_loss(self.judging[side](fake), 1)
        cycle = l1_loss(self.making[1 - side](fake), real[1 - side, None])
        return made[1 - side].detach(), torch.stack(
            [fooling, cycle, l1_loss(same, real[side, None])]
        )

    def _judge(self, side: int, real: Tensor, fake: Tensor, slots: Tensor) -> Tensor:
        images = torch.cat([real[side, None], self.histories[DOMAINS[side]].exchange(fake, slots)])
        images = images.to(self.dtype, memory_format=torch.channels_last)
        of_real, of_fake = self.judging[side](images).split(1)
        return (label_loss(of_real, 1) + label_loss(of_fake, 0)) / 2

    def picture(self) -> tuple[str, bytes]:
        rgb, nir = (
            [self._image(domain, i) for i in batch_of(len(self.examples[domain]), 6, 0, 0)]
            for domain in DOMAINS
        )
        pseudo = [self.translator.translate(image) for image in rgb]
        whole = from_images([self.translator.sized(each) for each in rgb], self.translator.device)
        back = [to_images(self.generators["rgb"](self.product(each)))[0] for each in whole.split(1)]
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

    def _crop(self, domain: str, number: int, rng: np.random.Generator) -> np.ndarray:
        size, crop = self.settings.size, self.settings.crop
        # Each domain has its own order, so that two equally long lists are not paired by accident.
        seed = 2 * self.settings.seed + DOMAINS.index(domain)
        [index] = batch_of(len(self.examples[domain]), 1, number, seed)
        top, left = rng.integers(size - crop + 1, size=2)
        patch = self._image(domain, index)[top : top + crop, left : left + crop]
        return patch[:, :: rng.choice([1, -1])]
