"""The paper's training steps against the published recipes, in speed and in what they learn.

Ours is timed inside `train_fcn` and `train_cyclegan`, with its batches and reporting. The baseline
is given tensors that are already on the device. Rows for other hardware are left unmeasured.
It needs no Django: `python -m benchmarks.steps [speed] [learning]`.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks import _published as published
from benchmarks.__main__ import table
from benchmarks.rows import Row, at_least, at_most
from datasets.imaging.scene import Scene
from datasets.imaging.synthetic import make_scene
from modeling.metrics.objects import score_image, summarise
from modeling.networks.fcn import DEVIATION, MEAN
from modeling.training import checkpoints
from modeling.training.cyclegan import train_cyclegan
from modeling.training.examples import Example, Source, square, three_channels
from modeling.training.fcn import train_fcn
from modeling.training.fcn_model import FCNModel
from modeling.training.loop import batch_of
from modeling.training.settings.paper import PRESETS, CycleGANSettings, FCNSettings
from modeling.training.tensors import from_images, stacked, to_images
from modeling.training.workspace import Workspace
from msod_site.devices import best_device, bf16_is_fast
from msod_site.reporting import Reporter

FCN_STEP, GAN_STEP = "Two-branch FCN-8s step, 400×300", "CycleGAN step, 256×256"
GOALS = {
    "CPU without bf16": {FCN_STEP: 2, GAN_STEP: 2},
    "CPU with bf16": {FCN_STEP: 4, GAN_STEP: 2},
    "GPU": {FCN_STEP: 4, GAN_STEP: 4},
}
# How far the fast path may fall behind, for the noise between two runs.
F_MARGIN, LOSS_MARGIN = 0.03, 1.1
LAPS = 3


def rows() -> list[Row]:
    return speed() + learning()


def speed() -> list[Row]:
    on_gpu = best_device().type != "cpu"
    here = "GPU" if on_gpu else f"CPU with{'' if bf16_is_fast(best_device()) else 'out'} bf16"
    rates = {FCN_STEP: _fcn_rates(on_gpu), GAN_STEP: _cyclegan_rates(on_gpu)}
    found = []
    for hardware, goals in GOALS.items():
        for step, factor in goals.items():
            name, (ours, baseline) = f"{step}, {hardware}: {factor}× as published", rates[step]
            measured = at_least(name, ours, factor * baseline, "images/s", baseline)
            found.append(
                measured if hardware == here else Row(name, None, None, None, "images/s", None)
            )
    return found


def learning() -> list[Row]:
    """Both start from random weights on simulated pairs. A CPU gets narrow networks."""
    if best_device().type == "cpu":
        fcn = _fcn(width_divisor=8, steps=400, learning_rate=1e-4)
        gan = _cyclegan(size=108, crop=96, width=16, blocks=2, steps=120)
        scenes = _scenes(80, 96, 128)
    else:
        fcn, gan, scenes = _fcn(steps=1000), _cyclegan(steps=300), _scenes(80, 300, 400)
    max_f, published_f = _fcn_scores(fcn, scenes[:60], scenes[60:])
    cycle, published_cycle = _cyclegan_losses(gan, scenes)
    return [
        at_least(
            f"FCN-8s after {fcn.steps} steps: max_f on simulated pairs",
            max_f,
            published_f - F_MARGIN,
            "",
            published_f,
        ),
        at_most(
            f"CycleGAN after {gan.steps} steps: cycle loss",
            cycle,
            LOSS_MARGIN * published_cycle,
            "",
            published_cycle,
        ),
    ]


def _fcn(**changes: Any) -> FCNSettings:
    return FCNSettings(**PRESETS["fcn"]["paper"] | changes, weights="random")


def _cyclegan(**changes: Any) -> CycleGANSettings:
    return replace(CycleGANSettings(**PRESETS["cyclegan"]["paper"]), epochs=0, **changes)


def _scenes(count: int, height: int, width: int) -> list[Example]:
    def example(seed: int) -> Example:
        made = make_scene("normal", seed, height=height, width=width)
        cube = np.stack([*np.moveaxis(made.rgb, 2, 0), made.nir])
        scene = Scene.from_arrays({"cube": cube}, {"rgb_bands": [0, 1, 2], "nir_band": 3})
        return Example(str(seed), lambda: scene, lambda: made.mask)

    return [example(seed) for seed in range(count)]


@contextmanager
def _workspace(reporter: Reporter) -> Iterator[Workspace]:
    with TemporaryDirectory() as folder:
        yield Workspace(Path(folder), reporter)


class _Stopwatch(Reporter):
    """Times a few laps of a run after it has warmed up, and then ends it."""

    def __init__(self, on_gpu: bool) -> None:
        self.lap = 50 if on_gpu else 1
        self.times: list[float] = []

    def progress(self, done: float, total: float, message: str = "") -> None:
        if message != "Training" or not done or done % self.lap:
            return
        if best_device().type != "cpu":
            torch.accelerator.synchronize()
        self.times.append(time.perf_counter())
        if len(self.times) > LAPS:
            raise StopIteration

    def images_a_second(self, run: Callable[[Workspace], object]) -> float:
        with _workspace(self) as workspace, suppress(StopIteration):
            run(workspace)
        return 2 * self.lap / median(np.diff(self.times))


def _rates(
    on_gpu: bool, train: Callable[[Workspace], object], step: Callable[[], object]
) -> tuple[float, float]:
    def repeat(workspace: Workspace) -> None:
        for done in range(sys.maxsize):
            workspace.reporter.progress(done, 0, "Training")
            step()

    baseline = _Stopwatch(on_gpu).images_a_second(repeat)
    return _Stopwatch(on_gpu).images_a_second(train), baseline


def _fcn_rates(on_gpu: bool) -> tuple[float, float]:
    scenes, settings = _scenes(4, 300, 400), _fcn()
    baseline, inputs = _published_fcn(settings), _fcn_inputs(scenes[0])
    return _rates(
        on_gpu,
        lambda space: train_fcn(Source(scenes), settings, space),
        lambda: baseline.step(*inputs),
    )


def _cyclegan_rates(on_gpu: bool) -> tuple[float, float]:
    scenes, settings = _scenes(4, 300, 400), _cyclegan(steps=125_000)
    baseline, rng = published.CycleGAN().to(best_device()), np.random.default_rng(0)
    crops = [_crop(view, settings, rng) for view in _views(scenes[0])]
    return _rates(
        on_gpu,
        lambda space: train_cyclegan(scenes, scenes, settings, space),
        lambda: baseline.step(*crops),
    )


def _published_fcn(settings: FCNSettings) -> published.TwoBranches:
    """With the weights that ours starts from."""
    torch.manual_seed(settings.seed)
    ours, network = FCNModel.fresh(settings).network, published.FCN8s(settings.width_divisor)
    for theirs, layer in zip(
        *(
            [each for each in both.modules() if isinstance(each, torch.nn.Conv2d)]
            for both in (network, ours)
        ),
        strict=False,
    ):
        theirs.load_state_dict(layer.state_dict())
    return published.TwoBranches(network.to(best_device()), settings.learning_rate)


def _views(example: Example) -> list[np.ndarray]:
    return [three_channels(view) for view in (example.scene().rgb(), example.scene().levels(3))]


def _mask(example: Example) -> np.ndarray:
    assert example.mask
    return example.mask() > 0


def _fcn_inputs(example: Example) -> list[Tensor]:
    views = [(view / 255 - MEAN) / DEVIATION for view in _views(example)]
    truth = torch.from_numpy(_mask(example)[None]).long().to(best_device())
    return [
        *(stacked([view.astype(np.float32)], best_device()).contiguous() for view in views),
        truth,
    ]


def _crop(view: np.ndarray, settings: CycleGANSettings, rng: np.random.Generator) -> Tensor:
    top, left = rng.integers(settings.size - settings.crop + 1, size=2)
    patch = square(view, settings.size)[top : top + settings.crop, left : left + settings.crop]
    return from_images([patch[:, :: rng.choice([1, -1])]], best_device()).contiguous()


def _fcn_scores(
    settings: FCNSettings, train: Sequence[Example], test: Sequence[Example]
) -> tuple[float, float]:
    """max_f of ours and of the baseline, after the same images in the same order."""
    with _workspace(Reporter()) as workspace:
        train_fcn(Source(train), settings, workspace)
        model = FCNModel.restore(*checkpoints.load(workspace.model_file))
    baseline, inputs = _published_fcn(settings), [_fcn_inputs(example) for example in train]
    for number in range(settings.steps):
        baseline.step(*inputs[batch_of(len(train), 1, number, settings.seed)[0]])
    baseline.network.eval().requires_grad_(False)

    def published_map(example: Example) -> np.ndarray:
        return to_images(baseline.fused(*_fcn_inputs(example)[:2])[:, 1:].exp(), low=0)[0]

    def max_f(predict: Callable[[Example], np.ndarray]) -> float:
        return summarise(score_image(predict(each), _mask(each)) for each in test).max_f

    return max_f(lambda example: model.predict(example.scene())), max_f(published_map)


class _Curves(Reporter):
    def __init__(self) -> None:
        self.points: dict[str, list[float]] = defaultdict(list)

    def scalars(self, step: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.points[name].append(value)


def _cyclegan_losses(settings: CycleGANSettings, scenes: Sequence[Example]) -> tuple[float, float]:
    """The mean cycle loss over the last half of the run, of ours and of the baseline."""
    curves, rng = _Curves(), np.random.default_rng(settings.seed)
    with _workspace(curves) as workspace:
        train_cyclegan(scenes, scenes, settings, workspace)
    torch.manual_seed(settings.seed)
    baseline = published.CycleGAN(settings.width, settings.blocks).to(best_device())
    views, losses = [_views(scene) for scene in scenes], []
    for number in range(settings.steps):
        chosen = [views[batch_of(len(views), 1, number, side)[0]][side] for side in (0, 1)]
        losses.append(baseline.step(*(_crop(view, settings, rng) for view in chosen))[0])
    ours = curves.points["Reconstruction loss/cycle"]
    return fmean(ours[len(ours) // 2 :]), fmean(losses[len(losses) // 2 :])


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "learning"]:
        print(table([vars(row) for row in {"speed": speed, "learning": learning}[part]()]))
