"""`quick` and the paired translator at their default settings, then the paper's training steps."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import django
import numpy as np

from benchmarks import steps
from benchmarks._learning import Bench, examples_in, simulated_pairs
from benchmarks.rows import Row, at_least, at_most, real_data
from benchmarks.simulate_rgbn import SITUATIONS
from modeling.metrics.objects import ImageScores, summarise
from modeling.training.examples import Source
from modeling.training.paired import train_paired
from modeling.training.quick import train_quick
from modeling.training.settings.quick import PairedSettings, QuickSettings
from msod_site.weights import weights_folder

RESAMPLES = 200


def rows() -> Iterator[Row]:
    ecssd, landscapes = real_data("ecssd"), real_data("rgb-nir")
    if ecssd and landscapes:
        weights_folder("facebook/dinov2-small")  # A download is no part of the time.
        with TemporaryDirectory() as folder:
            bench = Bench(Path(folder))
            model, found = _quick(ecssd)
            yield from found
            yield from _fusion(bench, model, ecssd / "target")
            yield from _translator(bench, landscapes)
    else:
        yield at_most("quick and the paired translator, on real images", None, 300, "s")
    yield from steps.rows()


def _quick(ecssd: Path) -> tuple[Path, list[Row]]:
    """Through the commands, on an empty cache."""
    for name, ratio in {"train": "9:1:0", "test": "0:0:1"}.items():
        _msod("ingest", str(ecssd / name), "--dataset", name)
        _msod("freeze", name, "--ratio", ratio)
    start = time.perf_counter()
    model = _msod("train", "train", "--recipe", "quick")["model"]
    seconds = time.perf_counter() - start
    scores = _msod("evaluate", model, "test")
    return _file_of(model), [
        at_most("quick on 400 ECSSD images, whole process", seconds, 300, "s"),
        at_least("quick: max_f on 100 other ECSSD images", scores["max_f"], 0.93, ""),
        at_most("quick: MAE on 100 other ECSSD images", scores["mae"], 0.032, ""),
    ]


def _fusion(bench: Bench, start: Path, photos: Path) -> Iterator[Row]:
    """In a situation, the goal is the better single view less two standard errors of the gap."""
    pairs, tuned = simulated_pairs(photos, bench.folder / "pairs"), bench.workspace()
    train_quick(Source(pairs.train, pairs.validation), QuickSettings(), tuned, start)
    modes = [bench.scores(tuned.model_file, pairs.test, mode) for mode in ("rgbn", "rgb", "nir")]
    fused, rgb = (_max_f(list(scores.values())) for scores in modes[:2])
    yield at_least("Simulated pairs: max_f of RGBN, against RGB", fused, rgb + 0.03, "", rgb)
    for situation in SITUATIONS:
        both, *alone = (
            [each for name, each in scores.items() if name.startswith(situation)]
            for scores in modes
        )
        better = max(alone, key=_max_f)
        goal = _max_f(better) - 2 * _standard_error(both, better)
        name = f"Simulated {situation}: max_f of RGBN, against the better view"
        yield at_least(name, _max_f(both), goal, "", _max_f(better))


def _translator(bench: Bench, landscapes: Path) -> Iterator[Row]:
    start, pairs = time.perf_counter(), examples_in(landscapes)
    source = Source([each for index, each in enumerate(pairs) if index % 3], pairs[::3])
    scores = train_paired(source, PairedSettings(), bench.workspace()).validation
    assert scores is not None
    yield at_most("paired on two thirds of the landscapes", time.perf_counter() - start, 300, "s")
    name, cubic = "paired: PSNR on the other third, against a cubic fit", scores["cubic_psnr"]
    yield at_least(name, scores["psnr"], cubic + 1, "dB", cubic)


def _max_f(scores: Sequence[ImageScores]) -> float:
    return summarise(scores).max_f


def _standard_error(first: Sequence[ImageScores], second: Sequence[ImageScores]) -> float:
    """Of the difference in `max_f`, by resampling the images."""
    draws = np.random.default_rng(0).integers(len(first), size=(RESAMPLES, len(first)))
    gaps = [_max_f([first[i] for i in draw]) - _max_f([second[i] for i in draw]) for draw in draws]
    return float(np.std(gaps))


def _file_of(model: str) -> Path:
    django.setup()
    from modeling.models import TrainedModel
    from msod_site.storage import blobs

    return blobs.local_path(TrainedModel.objects.get(name=model).sha256)


def _msod(*arguments: str) -> dict[str, Any]:
    command = [str(Path(sys.executable).with_name("msod")), *arguments, "--json"]
    return json.loads(subprocess.check_output(command))
