"""`msod align` against plain SIFT and RANSAC, on real pairs whose NIR has a known warp."""

import json
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.rows import Row, at_least, at_most, real_data
from datasets.imaging.alignment import transform
from datasets.imaging.alignment.geometry import corners

ACCURACY = "Alignment: pairs within 2 px mean corner error"
SPEED = "Alignment: a pair, as a whole process (median)"


def rows() -> list[Row]:
    folder = real_data("rgb-nir-misaligned")
    if folder is None:
        return [at_least(ACCURACY, None, 90, "%"), at_most(SPEED, None, 1, "s")]
    ours, theirs, seconds = np.array([_measure(path) for path in folder.glob("*/*_nir.npy")]).T
    return [
        at_least(
            ACCURACY, 100 * float((ours <= 2).mean()), 90, "%", 100 * float((theirs <= 2).mean())
        ),
        at_most(SPEED, float(np.median(seconds)), 1, "s"),
    ]


def _measure(truth: Path) -> tuple[float, float, float]:
    """Our error, SIFT's error and our seconds."""
    nir = truth.with_suffix(".jpg")
    rgb = nir.with_name(nir.name.replace("_nir", "_rgb"))
    command = [Path(sys.executable).with_name("msod"), "align", rgb, nir, "--json"]
    started = time.perf_counter()
    printed = subprocess.check_output([str(part) for part in command])
    seconds = time.perf_counter() - started
    reference, moving = (
        cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) for path in (rgb, nir)
    )
    assert reference is not None and moving is not None
    points = corners(reference.shape)
    right = transform(np.vstack([np.load(truth)[:2], (0, 0, 1)]), points)
    ours, theirs = (
        float(np.linalg.norm(transform(matrix, points) - right, axis=1).mean())
        for matrix in (json.loads(printed)["matrix"], _plain_sift(reference, moving))
    )
    return ours, theirs, seconds


def _plain_sift(reference: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Full-size SIFT, the ratio test and a RANSAC similarity, which is the kind of warp used."""
    sift = cv2.SIFT.create()
    (points, features), (targets, candidates) = (
        sift.detectAndCompute(image, None) for image in (reference, moving)
    )
    pairs = np.array(
        [
            (points[best.queryIdx].pt, targets[best.trainIdx].pt)
            for best, second in cv2.BFMatcher().knnMatch(features, candidates, k=2)
            if best.distance < 0.75 * second.distance
        ]
    )
    if len(pairs) < 3:
        return np.eye(3)
    matrix, _ = cv2.estimateAffinePartial2D(pairs[:, 0].copy(), pairs[:, 1].copy())
    return np.eye(3) if matrix is None else np.vstack([matrix, (0, 0, 1)])
