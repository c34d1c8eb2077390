"""Runs in the oracles' environment, and prints their answers as JSON. It imports nothing of MSOD.

reference.py objects|fixations FOLDER_OF_NPZ
reference.py folders MAPS MASKS
"""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np

JITTERS = 40


def object_scores(saliency: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    import py_sod_metrics as sod  # type: ignore[import-not-found]

    metrics = sod.MAE(), sod.Fmeasure(), sod.WeightedFmeasure(), sod.Smeasure(), sod.Emeasure()
    start = time.process_time()
    for metric in metrics:
        metric.step(saliency, mask)
    seconds = time.process_time() - start
    found = {key: value for metric in metrics for key, value in metric.get_results().items()}
    return {
        "seconds": seconds,
        "mae": found["mae"],
        "adaptive_f": found["fm"]["adp"],
        "mean_f": found["fm"]["curve"].mean(),
        "max_f": found["fm"]["curve"].max(),
        "mean_precision": found["pr"]["p"].mean(),
        "mean_recall": found["pr"]["r"].mean(),
        "weighted_f": found["wfm"],
        "s_measure": found["sm"],
        "adaptive_e": found["em"]["adp"],
        "mean_e": found["em"]["curve"].mean(),
        "max_e": found["em"]["curve"].max(),
    }


def objects(folder: str) -> dict[str, Any]:
    answers = {}
    for name, case in _cases(folder).items():
        answers[name] = object_scores(case["saliency"], case["mask"] * np.uint8(255))
        del answers[name]["seconds"]
    return answers


def folders(maps: str, masks: str) -> dict[str, Any]:
    """As PySODMetrics's own example reads two folders."""
    answers = {}
    by_stem = {path.stem: path for path in Path(maps).iterdir()}
    for path in sorted(Path(masks).iterdir()):
        files = (by_stem[path.stem], path)
        saliency, mask = (np.asarray(cv2.imread(str(each), cv2.IMREAD_GRAYSCALE)) for each in files)
        answers[path.stem] = object_scores(cv2.resize(saliency, mask.shape[::-1]), mask)
    return answers


def fixations(folder: str) -> dict[str, Any]:
    import pysaliency  # type: ignore[import-not-found]
    from pysaliency import metrics

    cases = _cases(folder)
    maps = [case["saliency"].astype(float) for case in cases.values()]
    # Each stimulus carries its own number, which is how the models below tell them apart.
    stimuli = pysaliency.Stimuli([np.full(each.shape, n) for n, each in enumerate(maps)])

    class Maps(pysaliency.SaliencyMapModel):
        def _saliency_map(self, stimulus: np.ndarray) -> np.ndarray:
            return maps[stimulus[0, 0]]

    class Densities(pysaliency.Model):
        def _log_density(self, stimulus: np.ndarray) -> np.ndarray:
            density = metrics.convert_saliency_map_to_density(maps[stimulus[0, 0]].copy())
            return np.log(0.99 * density + 0.01 / density.size)

    x, y = (np.concatenate([case[axis] for case in cases.values()]) for axis in ("columns", "rows"))
    image = np.repeat(np.arange(len(maps)), [len(case["rows"]) for case in cases.values()])
    points = pysaliency.Fixations.create_without_history(x.astype(float), y.astype(float), image)
    model = Maps()
    by_fixation = {
        "auc": model.AUCs(stimuli, points),
        "shuffled_auc": model.sAUCs(stimuli, points),
        "nss": model.NSSs(stimuli, points),
        "ig": Densities().information_gains(stimuli, points),
    }
    answers = {}
    for n, (name, case) in enumerate(cases.items()):
        own, density = points[image == n], case["density"].astype(float)
        judd = [model.AUC_Judd(stimuli, own, random_seed=seed) for seed in range(JITTERS)]
        answers[name] = {key: values[image == n].mean() for key, values in by_fixation.items()} | {
            "auc_judd": np.mean(judd),
            "auc_judd_error": np.std(judd) / JITTERS**0.5,
            "cc": metrics.CC(maps[n], density),
            "sim": metrics.SIM(maps[n].copy(), density),
            "kl": metrics.MIT_KLDiv(maps[n].copy(), density),
        }
    return answers


def _cases(folder: str) -> dict[str, Any]:
    return {path.stem: dict(np.load(path)) for path in sorted(Path(folder).iterdir())}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    tasks: dict[str, Any] = {"objects": objects, "folders": folders, "fixations": fixations}
    print(json.dumps(tasks[sys.argv[1]](*sys.argv[2:]), default=float))
