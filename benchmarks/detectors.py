"""The classical detectors' speed, and their scores on real photographs and fixations."""

import csv
import json
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.rows import Row, at_least, at_most, real_data
from datasets.formats.images import read_image
from datasets.formats.masks import read_mask
from datasets.imaging.scene import Scene
from datasets.imaging.synthetic import make_scene
from modeling.detectors import DETECTORS, load_detector
from modeling.detectors.features import scene_of, spectral_features
from modeling.metrics.fixations import score_fixations
from modeling.metrics.folders import images_in, read_map
from modeling.metrics.objects import score_image, summarise

MILLISECONDS = {"ft": 10, "itti": 80, "gbvs": 80, "bms": 80}
OTHERS_MILLISECONDS = 400
MAX_F_PR = {"ft": 0.38, "rc": 0.70, "lrk": 0.58, "cws": 0.58}
MAX_F_PR |= {"itti": 0.42, "gbvs": 0.52, "rare": 0.45, "bms": 0.50, "lds": 0.45}
AUC_JUDD = 0.72


def rows() -> list[Row]:
    return [*_on_one_thread(), _start(), _ft_correlation(), *_objects(), *_fixations()]


def _speeds() -> Iterator[Row]:
    folder = real_data("rgb-thermal/RGB")
    if folder:
        scenes = [_scene(path) for path in sorted(folder.iterdir())[:15]]
    else:
        scenes = [scene_of(make_scene("normal", n, height=480, width=640).rgb) for n in range(15)]
    for name in MAX_F_PR:
        detector = load_detector(name, "rgb")
        goal = MILLISECONDS.get(name, OTHERS_MILLISECONDS)
        took = 1000 * _median_seconds(detector.predict, scenes)
        yield at_most(f"{detector.label}, 640×480, one thread", took, goal, "ms")
    made = make_scene("normal", 0, height=2058, width=2456)
    cube = Scene.from_arrays(
        {"cube": made.cube[1::2].copy()}, {"wavelengths_nm": list(made.wavelengths_nm[1::2])}
    )
    took = _median_seconds(spectral_features, [cube] * 3)
    yield at_most("Spectral features of a 2456×2058×8 cube, one thread", took, 1, "s")


def _on_one_thread() -> list[Row]:
    """In a process of its own, since BLAS reads its number of threads only when it is loaded."""
    environment = os.environ | {f"{each}_NUM_THREADS": "1" for each in ("OMP", "OPENBLAS", "MKL")}
    printed = subprocess.check_output([sys.executable, "-m", __name__], env=environment)
    return [Row(*each) for each in json.loads(printed)]


def _median_seconds(work: Callable[[Scene], object], scenes: list[Scene]) -> float:
    work(scenes[0])
    times = []
    for scene in scenes:
        start = time.process_time()
        work(scene)
        times.append(time.process_time() - start)
    return statistics.median(times)


def _start() -> Row:
    with TemporaryDirectory() as folder:
        cv2.imwrite(f"{folder}/a.jpg", make_scene("normal", 0, height=480, width=640).rgb)
        msod = str(Path(sys.executable).with_name("msod"))
        command = [msod, "predict", "ft", f"{folder}/a.jpg", "--out", f"{folder}/out"]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        took = statistics.median(timeit.repeat(run, number=1, repeat=5))
    return at_most("`msod predict ft` on one image, whole process", took, 0.7, "s")


def _scene(path: Path) -> Scene:
    return scene_of(read_image(path).pixels)


def _ft_correlation() -> Row:
    maps, photographs, lowest = real_data("published-maps/FT"), real_data("ecssd"), None
    if maps and photographs:
        correlations = []
        for path in maps.iterdir():
            ours = load_detector("ft").predict(_scene(next(photographs.rglob(f"{path.stem}.jpg"))))
            correlations.append(np.corrcoef(ours.ravel(), read_map(path).ravel())[0, 1])
        lowest = float(min(correlations))
    return at_least("FT's lowest correlation with its published maps", lowest, 0.999, "")


def _objects() -> Iterator[Row]:
    folder = real_data("ecssd/test")
    paths = images_in(folder / "images") if folder else []
    samples = [(_scene(p), read_mask(p.parents[1] / "masks" / f"{p.stem}.png")) for p in paths]
    for name, goal in MAX_F_PR.items():
        detector = load_detector(name)
        scores = [score_image(detector.predict(scene), mask) for scene, mask in samples]
        ours = summarise(scores).numbers()["max_f_pr"] if scores else None
        yield at_least(f"{detector.label} on ECSSD's test folder: max_f_pr", ours, goal, "")


def _fixations() -> Iterator[Row]:
    folder, samples = real_data("gaze/set_osie"), []
    if folder:
        points = defaultdict(list)
        with (folder / "derived" / "fixations.csv").open(newline="") as file:
            for row in csv.DictReader(file):  # MATLAB's coordinates count from 1.
                points[row["image"]].append((float(row["y"]) - 1, float(row["x"]) - 1))
        samples = [(_scene(p), np.array(points[p.name]).T) for p in images_in(folder / "stimuli")]
    for name in (name for name, info in DETECTORS.items() if "spectral" in info.forms):
        detector, scores = load_detector(name), []
        for scene, (down, across) in samples:
            saliency = detector.predict(scene)
            scores.append(score_fixations(saliency, down, across, 0 * saliency)["auc_judd"])
        ours = statistics.fmean(scores) if scores else None
        yield at_least(f"{detector.label} on OSIE: AUC-Judd", ours, AUC_JUDD, "")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(json.dumps([astuple(row) for row in _speeds()]))
