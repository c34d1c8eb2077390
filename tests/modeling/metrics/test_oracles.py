"""Against the stored answers of PySODMetrics and pysaliency: `python -m benchmarks.oracles`."""

import json

import pytest

from benchmarks.oracles import ANSWERS, PACKAGES, agreement, cases
from modeling.metrics.catalogue import FIXATIONS
from modeling.metrics.fixations import MaskPool, score_on_mask

STORED = json.loads(ANSWERS.read_text())


def test_the_answers_are_those_of_the_named_packages():
    assert tuple(STORED["packages"]) == PACKAGES


def test_object_metrics_match_pysodmetrics_on_every_image():
    ours = {name: agreement.object_scores(**case) for name, case in cases.with_masks().items()}
    gaps = agreement.largest_gaps(ours, STORED["objects"])
    assert ours.keys() == STORED["objects"].keys()
    assert gaps.pop("weighted_f") < 1e-3
    assert gaps == pytest.approx(dict.fromkeys(gaps, 0), abs=1e-6)


def assert_close(ours, theirs):
    shared = {metric.key for metric in FIXATIONS.metrics} - {"auc_borji"}  # It has no AUC-Borji.
    assert agreement.largest_gaps(ours, theirs) == pytest.approx(dict.fromkeys(shared, 0), abs=1e-9)


def test_fixation_metrics_match_pysaliency_on_every_image():
    assert_close(agreement.fixation_scores(cases.with_fixations()), STORED["fixations"])


def test_a_mask_scores_as_a_fixation_on_each_of_its_pixels_does_in_pysaliency():
    pairs = {n: (c["saliency"], c["density"]) for n, c in cases.with_masks_as_fixations().items()}
    masks = [mask for _, mask in pairs.values()]
    pool = MaskPool([mask.shape for mask in masks], masks)
    ours = {
        name: score_on_mask(*pair) | {"shuffled_auc": pool.shuffled_auc(*pair)}
        for name, pair in pairs.items()
    }
    assert_close(ours, STORED["masks"])
