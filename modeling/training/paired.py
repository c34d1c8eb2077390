"""The `paired` recipe: an RGB-to-NIR translator, supervised by aligned pairs. No mask is read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from statistics import fmean

import numpy as np
import torch
from torch import nn

from datasets.formats.decoding import naming
from datasets.imaging.display import shrink
from modeling.networks.paired import mix
from modeling.training.examples import Example, resized
from modeling.training.loop import Outcome, Task, batch_of, descend, fit, schedule
from modeling.training.paired_translator import PairedTranslator
from modeling.training.quick import Source
from modeling.training.settings.quick import PairedSettings
from modeling.training.tensors import grid_png, stacked
from modeling.training.workspace import Shelf, Workspace
from msod_site.errors import UserError

WEIGHT_DECAY = 0.05
SMALLEST_CROP = 0.5  # of each side
KEPT_SIDE = 512
SHOWN = 6
_CUBIC_TERMS = list(combinations_with_replacement(range(4), 3))  # products of R, G, B and 1
_CUBIC_PIXELS = 20_000  # from each pair

Translate = Callable[[np.ndarray], np.ndarray]


def train_paired(source: Source, settings: PairedSettings, workspace: Workspace) -> Outcome:
    """Train on the samples that have NIR, and write `workspace.model_file`.

    The last step is kept, so the validation subset is a fair test. The outcome has its PSNR, and
    `cubic_psnr`: that of a cubic polynomial of R, G and B, fitted to the same training pairs.
    """
    reporter = workspace.reporter
    torch.manual_seed(settings.seed)
    with Shelf(workspace.folder) as shelf:
        train = _Pairs("training", source.train, shelf, workspace)
        if not len(train):
            raise UserError("The training subset has no samples with a NIR view.")
        validation = _Pairs("validation", source.validation, shelf, workspace)
        reporter.log(f"Training on {len(train):,} pairs, validating on {len(validation):,}.")
        task = _Regression(train, validation, settings)
        outcome = fit(task, steps=settings.steps, seed=settings.seed, workspace=workspace)
        if len(validation):
            ours, cubic = map(validation.psnr, (task.translator.translate, _fit_cubic(train)))
            outcome.validation = {"psnr": ours, "cubic_psnr": cubic}
            reporter.log(f"Validation PSNR is {ours:.2f} dB. A cubic fit gets {cubic:.2f} dB.")
    task.translator.save(workspace.model_file)
    return outcome


class _Pairs:
    """Each is uint8 (rows, columns, 5): R, G, B, NIR, and 255 where the NIR view reaches."""

    def __init__(
        self, title: str, examples: Sequence[Example], shelf: Shelf, workspace: Workspace
    ) -> None:
        self.title, self.shelf, self.count = title, shelf, 0
        for index, example in enumerate(examples):
            workspace.reporter.progress(index, len(examples), f"Preparing the {title} images")
            with naming(example.name):
                scene = example.scene()
                if scene.nir_band is None:
                    continue
                measured = np.isfinite(scene.band(scene.nir_band)) * np.uint8(255)
                planes = scene.rgb(), scene.levels(scene.nir_band), measured
            pair = np.dstack([shrink(plane, KEPT_SIDE) for plane in planes])
            if (pair[..., 4] == 255).any():
                shelf[title, self.count] = pair
                self.count += 1

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> np.ndarray:
        return self.shelf[self.title, index]

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(self.count))

    def psnr(self, translate: Translate) -> float:
        """The mean over images, in dB."""
        errors = (
            (translate(_rgb(pair)) - pair[..., 3].astype(float))[pair[..., 4] == 255]
            for pair in self
        )
        # Rounding to 8 bits has a variance of 1/12, which also keeps a perfect match finite.
        return fmean(10 * np.log10(255**2 / max(np.mean(each**2), 1 / 12)) for each in errors)


class _Regression(Task):
    def __init__(self, train: _Pairs, validation: _Pairs, settings: PairedSettings) -> None:
        self.train, self.validation, self.settings = train, validation, settings
        self.translator = PairedTranslator(settings)
        self.product = self.translator.network
        self.modules = nn.ModuleDict({"translator": self.product})
        self.optimisers = [
            torch.optim.AdamW(self.product.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        ]

    def step(self, number: int, steps: int, rng: np.random.Generator) -> dict[str, float]:
        settings = self.settings
        schedule(self.optimisers[0], settings.learning_rate, number, steps)
        indices = batch_of(len(self.train), settings.batch_size, number, settings.seed)
        crops = [_crop(self.train[index], settings.size, rng) for index in indices]
        batch = stacked(crops, self.translator.device) / 127.5 - 1
        rgb, nir, measured = batch.split([3, 1, 1], 1)
        squared = (mix(self.product(rgb), rgb) - nir).square() * (measured == 1)
        # Each image's root keeps the few with an odd exposure from outweighing the rest.
        loss = (squared.mean((1, 2, 3)) + 1e-6).sqrt().mean()
        descend(self.optimisers[0], loss)
        return {"Translation loss": loss.item()}

    def picture(self) -> tuple[str, bytes]:
        pairs = self.validation if len(self.validation) else self.train
        shown = [pairs[index] for index in batch_of(len(pairs), min(SHOWN, len(pairs)), 0, 0)]
        rgb = [_rgb(pair) for pair in shown]
        rows = [rgb, list(map(self.translator.translate, rgb)), [pair[..., 3] for pair in shown]]
        return f"{pairs.title.capitalize()} samples. Rows: RGB, pseudo-NIR, NIR.", grid_png(rows)


def _rgb(pair: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pair[..., :3])


def _crop(pair: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    rows, columns = np.ceil(pair.shape[:2] * rng.uniform(SMALLEST_CROP, 1, 2)).astype(int)
    top, left = rng.integers(len(pair) - rows + 1), rng.integers(pair.shape[1] - columns + 1)
    window = pair[top : top + rows, left : left + columns]
    crop = np.dstack([resized(part, side, side) for part in (window[..., :4], window[..., 4])])
    return crop[:, :: rng.choice([1, -1])]


def _fit_cubic(pairs: _Pairs) -> Translate:
    """The least-squares cubic polynomial from a pixel's R, G and B to its NIR."""
    gram, moments = np.zeros((len(_CUBIC_TERMS),) * 2), np.zeros(len(_CUBIC_TERMS))
    for pair in pairs:
        pixels = pair[pair[..., 4] == 255]
        pixels = pixels[:: len(pixels) // _CUBIC_PIXELS + 1]
        terms = _cubic_terms(pixels[:, :3])
        gram += terms @ terms.T
        moments += terms @ pixels[:, 3]
    weights = np.linalg.lstsq(gram, moments)[0]
    return lambda rgb: np.tensordot(weights, _cubic_terms(rgb), 1).clip(0, 255)


def _cubic_terms(rgb: np.ndarray) -> np.ndarray:
    factors = [*np.moveaxis(rgb / 255, -1, 0), np.ones(rgb.shape[:-1])]
    return np.stack([factors[a] * factors[b] * factors[c] for a, b, c in _CUBIC_TERMS])
