"""Merging against SimpleITK, simulated raters on real masks, and campaigns at scale."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import django
import numpy as np
import SimpleITK
from django.core.management import call_command
from PIL import Image

from annotation.consensus.methods import merge
from annotation.consensus.votes import count_votes
from benchmarks.rows import Row, at_least, at_most
from datasets.imaging.synthetic import make_scene
from tests.annotation.raters import CAST, simulated


def rows() -> list[Row]:
    django.setup()
    call_command("migrate", verbosity=0)
    from benchmarks import _campaigns

    return [*_staple(), *_campaigns.rows()]


def _staple() -> list[Row]:
    true = cv2.resize(make_scene("normal", 1).mask, (2456, 2058))
    masks = [simulated(style, true, 1) for style in CAST]
    images = [SimpleITK.GetImageFromArray(mask) for mask in masks]
    expected = SimpleITK.GetArrayFromImage(SimpleITK.STAPLE(images))
    theirs = _median_seconds(lambda: SimpleITK.STAPLE(images), 3)
    ours = _median_seconds(lambda: merge(count_votes(masks), "staple").soft_map(np.float64), 9)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{style}.png") for style in CAST]
        for path, mask in zip(paths, masks, strict=True):
            Image.fromarray(mask * 255).save(path)
        soft = Path(folder, "soft.png")
        command = [Path(sys.executable).with_name("msod"), "merge", *paths, "--method", "staple"]
        command += ["--out", Path(folder, "out.png"), "--soft", soft]
        whole = _median_seconds(lambda: subprocess.check_output(list(map(str, command))), 3)
        error = float(np.abs(np.asarray(Image.open(soft)) / 65535 - expected).max())
    name = "STAPLE, five raters at 2456x2058"
    return [
        at_most(f"{name}: largest difference of `msod merge` from SimpleITK", error, 1e-4, ""),
        at_most(f"{name}: arrays to probabilities", ours, theirs / 20, "s", theirs),
        at_least(f"{name}: times as fast as SimpleITK", theirs / ours, 20, "x"),
        Row(f"{name}: `msod merge` as a whole process", whole, None, None, "s", True),
    ]


def _median_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
