"""MSOD's scores in the form of the oracles' answers, and how far apart the two are."""

import math
from collections.abc import Mapping
from statistics import fmean

import numpy as np

from benchmarks.oracles.cases import Case
from modeling.metrics.fixations import FixationPool, score_fixations
from modeling.metrics.objects import score_image, summarise

Answers = Mapping[str, Mapping[str, float]]


def object_scores(saliency: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    one = summarise([score_image(saliency, mask)])
    return one.numbers() | {
        "mean_precision": fmean(one.precision),
        "mean_recall": fmean(one.recall),
    }


def fixation_scores(cases: Mapping[str, Case]) -> Answers:
    pool = FixationPool((c["rows"], c["columns"], c["density"].shape) for c in cases.values())
    return {
        name: score_fixations(**case)
        | {"shuffled_auc": pool.shuffled_auc(n, case["saliency"]) or 0}
        for n, (name, case) in enumerate(cases.items())
    }


def largest_gaps(ours: Answers, theirs: Answers) -> dict[str, float]:
    """By metric, over the images. PySODMetrics's NaN for a centroid on the edge is passed over.

    pysaliency breaks AUC-Judd's ties at random, so four standard errors of its mean are allowed.
    """
    gaps: dict[str, float] = {}
    for name, answer in theirs.items():
        for key in answer.keys() - {"seconds", "auc_judd_error"}:
            if key != "s_measure" or not math.isnan(answer[key]):
                gap = abs(ours[name][key] - answer[key]) - 4 * answer.get(f"{key}_error", 0)
                gaps[key] = float(np.maximum(gaps.get(key, 0), gap))
    return gaps
