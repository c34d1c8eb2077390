"""The `paired` recipe: an RGB-to-NIR translator, supervised by aligned pairs. No mask is read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from datasets.formats.refusals import naming
from datasets.imaging.display import shrink
from modeling.networks.paired import clues_of
from modeling.training.examples import Example, Source, View, measured_second_view, resized, square
from modeling.training.loop import Losses, Outcome, Task, batch_of, descend, fit, schedule
from modeling.training.memory import enough_memory
from modeling.training.paired_translator import PairedTranslator
from modeling.training.settings.quick import PairedSettings
from modeling.training.tensors import grid_png
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError
from msod_site.reporting import Reporter

WEIGHT_DECAY = 0.1
# The two cameras set their exposures apart, so an error in a whole image's brightness is mostly
# chance. It counts this much, beside the error that is left once the brightness is matched.
EXPOSURE_WEIGHT = 0.1
KEPT_SIDE = 512
KEPT_PIXELS, STEP_PIXELS = 2048, 64  # of each pair
MOST_TO_STANDARDISE = 128  # pairs
SHOWN = 6
_CUBIC_TERMS = list(combinations_with_replacement(range(4), 3))  # products of R, G, B and 1
_CUBIC_PIXELS = 20_000  # from each pair


class _Pair(NamedTuple):
    rgb: np.ndarray
    nir: np.ndarray
    measured: np.ndarray
    tokens: np.ndarray


def train_paired(source: Source, settings: PairedSettings, workspace: Workspace) -> Outcome:
    """Train on the samples that have NIR, and write `workspace.model_file`.

    The last step is kept, so the validation subset is a fair test. The outcome has its `psnr`, and
    `cubic_psnr`: that of a cubic polynomial of R, G and B, fitted to the same training pairs.
    """
    reporter = workspace.reporter
    torch.manual_seed(settings.seed)
    translator = PairedTranslator(settings, workspace.cache)
    with enough_memory(), Shelf(workspace.folder) as shelf:
        train = _Pairs("training", translator, shelf).fill(source.train, reporter)
        if not len(train):
            raise UserError("The training subset has no samples with a NIR view.")
        validation = _Pairs("validation", translator, shelf).fill(source.validation, reporter)
        reporter.log(f"Training on {len(train):,} pairs, validating on {len(validation):,}.")
        task = _Regression(train, validation)
        outcome = fit(task, steps=settings.steps, seed=settings.seed, workspace=workspace)
        if len(validation):
            ours, cubic = map(validation.psnr, (validation.translate, _fit_cubic(train)))
            outcome.validation = {"psnr": ours, "cubic_psnr": cubic}
            reporter.log(f"Validation PSNR is {ours:.2f} dB. A cubic fit gets {cubic:.2f} dB.")
    translator.save(workspace.model_file)
    return outcome


class _Pairs:
    def __init__(self, title: str, translator: PairedTranslator, shelf: Shelf) -> None:
        self.title, self.translator, self.shelf, self.count = title, translator, shelf, 0

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> _Pair:
        return _Pair(*(self.shelf[self.title, index, part] for part in _Pair._fields))

    def __iter__(self) -> Iterator[_Pair]:
        return map(self.__getitem__, range(self.count))

    def fill(self, examples: Sequence[Example], reporter: Reporter) -> "_Pairs":
        for index, example in enumerate(examples):
            reporter.progress(index, len(examples), f"Preparing the {self.title} images")
            with naming(example.name):
                scene = example.scene()
                if second := measured_second_view(scene):
                    self._add(scene.rgb(), second)
        return self

    def batch(self, indices: Sequence[int], pixels: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """The clues of these of each pair's kept pixels, the pairs' tokens, and the pixels' NIR."""
        kept = np.stack([self.shelf[self.title, index][pixels] for index in indices])
        tokens = np.stack([self.shelf[self.title, index, "tokens"] for index in indices])
        table = torch.from_numpy(kept).to(self.translator.device)
        return table[..., :-1], torch.from_numpy(tokens).to(table.device), table[..., -1]

    def translate(self, pair: _Pair) -> np.ndarray:
        return self.translator.translate(pair.rgb, pair.tokens)

    def psnr(self, translate: Callable[[_Pair], np.ndarray]) -> float:
        """The mean over images, in dB."""
        errors = ((translate(pair) - pair.nir.astype(float))[pair.measured] for pair in self)
        # Rounding to 8 bits has a variance of 1/12, which also keeps a perfect match finite.
        return fmean(10 * np.log10(255**2 / max(np.mean(each**2), 1 / 12)) for each in errors)

    def _add(self, rgb: np.ndarray, second: View) -> None:
        reach = np.full(second.image.shape, 255, np.uint8)
        if second.measured is not None:
            reach *= second.measured
        rgb, nir, reach = (shrink(each, KEPT_SIDE) for each in (rgb, second.image, reach))
        side = self.translator.settings.size
        usable = np.flatnonzero(resized(reach, side, side) == 255)
        if not len(usable):
            return
        chosen = np.random.default_rng(self.count).choice(usable, KEPT_PIXELS)
        answers = resized(nir, side, side).ravel()[chosen] / np.float32(255)
        clues = clues_of(square(rgb, side))[chosen]
        self.shelf[self.title, self.count] = np.column_stack([clues, answers])
        pair = _Pair(rgb, nir, reach == 255, self.translator.tokens(rgb))
        for part, array in pair._asdict().items():
            self.shelf[self.title, self.count, part] = array
        self.count += 1


class _Regression(Task):
    def __init__(self, train: _Pairs, validation: _Pairs) -> None:
        self.train, self.validation, self.settings = train, validation, train.translator.settings
        self.product = network = train.translator.network
        clues, tokens, _ = train.batch(_some(train, MOST_TO_STANDARDISE), np.arange(KEPT_PIXELS))
        network.standardise(clues, tokens)
        self.modules = nn.ModuleDict({"translator": network})
        self.optimisers = [
            torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        ]

    def step(self, number: int, steps: int, rng: np.random.Generator) -> Losses:
        settings = self.settings
        schedule(self.optimisers[0], settings.learning_rate, number, steps)
        indices = batch_of(len(self.train), settings.batch_size, number, settings.seed)
        clues, tokens, nir = self.train.batch(indices, rng.integers(KEPT_PIXELS, size=STEP_PIXELS))
        pseudo = self.product(clues, tokens)
        gain = (pseudo * nir).mean(1, True) / (pseudo.square().mean(1, True) + 1e-6)
        matched = gain * pseudo
        squared = (matched - nir).square() + EXPOSURE_WEIGHT * (matched - pseudo).square()
        # Each image's root keeps a few odd ones from outweighing the rest.
        loss = (squared.mean(1) + 1e-6).sqrt().mean()
        descend(self.optimisers[0], loss)
        return {"Translation loss": loss.detach()}

    def picture(self) -> tuple[str, bytes]:
        pairs = self.validation if len(self.validation) else self.train
        shown = [pairs[index] for index in _some(pairs, SHOWN)]
        columns = [(pair.rgb, pairs.translate(pair), pair.nir) for pair in shown]
        caption = f"{pairs.title.capitalize()} samples. Rows: RGB, pseudo-NIR, NIR."
        return caption, grid_png(list(zip(*columns, strict=True)))


def _some(pairs: _Pairs, most: int) -> list[int]:
    return batch_of(len(pairs), min(most, len(pairs)), 0, 0)


def _fit_cubic(pairs: _Pairs) -> Callable[[_Pair], np.ndarray]:
    """The least-squares cubic polynomial from a pixel's R, G and B to its NIR."""
    gram, moments = np.zeros((len(_CUBIC_TERMS),) * 2), np.zeros(len(_CUBIC_TERMS))
    for pair in pairs:
        sparse = np.s_[:: pair.nir.size // _CUBIC_PIXELS + 1]
        terms = _cubic_terms(pair.rgb[pair.measured][sparse])
        gram += terms @ terms.T
        moments += terms @ pair.nir[pair.measured][sparse]
    weights = np.linalg.lstsq(gram, moments)[0]
    return lambda pair: np.tensordot(weights, _cubic_terms(pair.rgb), 1).clip(0, 255)


def _cubic_terms(rgb: np.ndarray) -> np.ndarray:
    factors = [*np.moveaxis(rgb / 255, -1, 0), np.ones(rgb.shape[:-1])]
    return np.stack([factors[a] * factors[b] * factors[c] for a, b, c in _CUBIC_TERMS])
