"""The speed of the object metrics, and their agreement with published scores."""

import statistics
import subprocess
import sys
import time
import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks.rows import Row, at_most, real_data
from datasets.imaging.synthetic import make_scene, simulate_rater
from modeling.metrics.folders import score_folders
from modeling.metrics.objects import score_image

PYSODMETRICS_MS = 48.0  # 1.6.2, for the same five metrics on one thread of this class of machine
DSS_ON_SOD = {"max_f_pr": 0.844, "mae": 0.121}


def rows() -> list[Row]:
    folder = real_data("published-maps")
    scores = score_folders(folder / "DSS", folder / "masks").summary.numbers() if folder else None
    return [
        at_most(
            "Five object metrics, 640×480, one thread",
            _metrics_ms(),
            PYSODMETRICS_MS / 2,
            "ms",
            PYSODMETRICS_MS,
        ),
        at_most("`msod score` on one image, whole process", _start_seconds(), 0.7, "s"),
        *(
            at_most(
                f"DSS on SOD: {key}'s distance from the published {published}",
                abs(scores[key] - published) if scores else None,
                0.0005,
                "",
            )
            for key, published in DSS_ON_SOD.items()
        ),
    ]


def _metrics_ms() -> float:
    threads, times = cv2.getNumThreads(), []
    cv2.setNumThreads(1)
    for seed in range(30):
        scene = make_scene("normal", seed, height=480, width=640)
        rough = simulate_rater(scene.mask, seed, care=0.2) * 200 + scene.nir // 5
        saliency = cv2.GaussianBlur(rough, (0, 0), 5)
        start = time.process_time()
        score_image(saliency, scene.mask)
        times.append(time.process_time() - start)
    cv2.setNumThreads(threads)
    return 1000 * statistics.median(times)


def _start_seconds() -> float:
    with TemporaryDirectory() as folder:
        cv2.imwrite(f"{folder}/a.png", make_scene("normal", 0).mask * 255)
        command = [str(Path(sys.executable).with_name("msod")), "score", folder, folder]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        return statistics.median(timeit.repeat(run, number=1, repeat=5))
