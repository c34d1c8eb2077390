"""The metrics against PySODMetrics, pysaliency and published scores; then the detectors.

The first run installs the two oracles, which needs the network.
"""

import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks import detectors, oracles
from benchmarks.oracles import agreement, cases
from benchmarks.rows import Row, at_most, real_data
from datasets.formats.masks import read_mask
from datasets.imaging.synthetic import make_scene, simulate_rater
from modeling.metrics.folders import images_in, read_map, score_folders
from modeling.metrics.objects import score_image

DSS_ON_SOD = {"max_f_pr": 0.844, "mae": 0.121}
PAIRS, IMAGES = 30, 1000


def rows() -> Iterator[Row]:
    oracles.build()
    with TemporaryDirectory() as scratch:
        few = _generated(Path(scratch, "few"))
        yield _five_metrics(*few)
        yield _whole_process(*_repeated(few, Path(scratch, "many"), IMAGES))
        one = partial(_score, *_repeated(few, Path(scratch, "one"), 1))
        seconds = statistics.median(timeit.repeat(one, number=1, repeat=5))
        yield at_most("`msod score` on one image, whole process", seconds, 0.7, "s")
    yield from _on_published_maps()
    gaze = cases.with_fixations()
    answers = oracles.ask_about("fixations", gaze)
    gaps = agreement.largest_gaps(agreement.fixation_scores(gaze), answers)
    yield at_most("Fixation metrics: largest gap to pysaliency", max(gaps.values()), 1e-6, "")
    yield from detectors.rows()


def _generated(folder: Path) -> tuple[Path, Path]:
    maps, masks = _folders(folder)
    for seed in range(PAIRS):
        scene = make_scene("normal", seed, height=480, width=640)
        rough = simulate_rater(scene.mask, seed, care=0.2) * 200 + scene.nir // 5
        cv2.imwrite(f"{maps}/{seed}.png", cv2.GaussianBlur(rough, (0, 0), 5))
        cv2.imwrite(f"{masks}/{seed}.png", (scene.mask > 0) * np.uint8(255))
    return maps, masks


def _repeated(sources: tuple[Path, Path], folder: Path, images: int) -> tuple[Path, Path]:
    for source, target in zip(sources, made := _folders(folder), strict=True):
        for number, path in zip(range(images), cycle(images_in(source))):
            (target / f"{number}.png").hardlink_to(path)
    return made


def _folders(parent: Path) -> tuple[Path, Path]:
    made = parent / "maps", parent / "masks"
    for folder in made:
        folder.mkdir(parents=True)
    return made


def _pairs(maps: Path, masks: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    by_stem = {path.stem: path for path in images_in(maps)}
    return {path.stem: (read_map(by_stem[path.stem]), read_mask(path)) for path in images_in(masks)}


def _five_metrics(maps: Path, masks: Path) -> Row:
    theirs = [answer["seconds"] for answer in oracles.ask("folders", maps, masks).values()]
    threads, ours = cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    for pair in _pairs(maps, masks).values():
        start = time.process_time()
        score_image(*pair)
        ours.append(time.process_time() - start)
    cv2.setNumThreads(threads)
    name = "Five object metrics, 640×480, one thread"
    return _faster(name, statistics.median(ours), statistics.median(theirs), 6)


def _whole_process(maps: Path, masks: Path) -> Row:
    ours = timeit.timeit(partial(_score, maps, masks), number=1)
    theirs = timeit.timeit(partial(oracles.ask, "folders", maps, masks), number=1)
    return _faster(f"`msod score` on {IMAGES:,} such images, whole process", ours, theirs, 4)


def _faster(name: str, ours: float, theirs: float, times: float) -> Row:
    name = f"{name} ({times}× PySODMetrics)"
    return at_most(name, 1000 * ours, 1000 * theirs / times, "ms", 1000 * theirs)


def _score(maps: Path, masks: Path) -> None:
    command: list[str | Path] = [Path(sys.executable).with_name("msod"), "score", maps, masks]
    subprocess.run(command, check=True, capture_output=True)


def _on_published_maps() -> Iterator[Row]:
    scores, gaps = {}, {}
    if folder := real_data("published-maps"):
        places = folder / "DSS", folder / "masks"
        scores = score_folders(*places).summary.numbers()
        ours = {name: agreement.object_scores(*pair) for name, pair in _pairs(*places).items()}
        gaps = agreement.largest_gaps(ours, oracles.ask("folders", *places))
    for key, published in DSS_ON_SOD.items():
        distance = abs(scores[key] - published) if scores else None
        yield at_most(f"DSS on SOD: {key}'s distance from {published}", distance, 0.0005, "")
    name = "DSS on SOD: largest gap to PySODMetrics on an image"
    yield at_most(f"{name}, weighted F", gaps.pop("weighted_f", None), 1e-3, "")
    yield at_most(f"{name}, other metrics", max(gaps.values(), default=None), 1e-6, "")
