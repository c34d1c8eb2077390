import math

import numpy as np
import pytest

from benchmarks.oracles.cases import with_fixations, with_masks
from modeling.metrics.fixations import (
    FixationPool,
    MaskPool,
    information_gain,
    score_fixations,
    score_on_mask,
)
from tests.factories import box

CASE = with_fixations()["levels"]


def test_auc_borji_is_the_mean_of_the_published_random_draws():
    saliency, rng = CASE["saliency"] / 255, np.random.default_rng(0)
    saliency = (saliency - saliency.min()) / np.ptp(saliency)
    fixated = saliency[CASE["rows"].astype(int), CASE["columns"].astype(int)]
    thresholds, areas = np.arange(11, -1, -1)[:, None] / 10, []
    for _ in range(1000):
        drawn = rng.choice(saliency.ravel(), len(fixated))
        areas.append(np.trapezoid((fixated >= thresholds).mean(1), (drawn >= thresholds).mean(1)))
    assert score_fixations(**CASE)["auc_borji"] == pytest.approx(np.mean(areas), abs=0.003)


@pytest.mark.parametrize("level", [0, 200])
def test_a_constant_map_scores_chance(level):
    scores = score_on_mask(np.full((48, 64), level, np.uint8), box())
    chance = {"auc": 0.5, "auc_judd": 0.5, "auc_borji": 0.5, "nss": 0, "ig": 0, "cc": 0}
    share = box().mean()
    assert scores == pytest.approx(chance | {"sim": share, "kl": -math.log(share)}, abs=2e-3)


def test_a_perfect_map_of_any_size_reaches_the_bound_of_nss():
    share = box().mean()
    scores = score_on_mask(np.kron(box(), np.full((2, 2), 255, np.uint8)), box() * 7)
    assert scores["nss"] == pytest.approx(math.sqrt((1 - share) / share))
    assert [scores[key] for key in ("auc_judd", "cc", "sim", "kl")] == pytest.approx(
        [1, 1, 1, 0], abs=1e-9
    )


def test_what_is_undefined_is_left_out():
    saliency, none = box() * 255, np.zeros(0)
    assert score_on_mask(saliency, box() * 0) == {}
    assert score_fixations(saliency, none, none, np.zeros((48, 64))) == {}
    assert score_on_mask(saliency, box() | 1).keys() == {
        "auc",
        "auc_borji",
        "nss",
        "ig",
        "sim",
        "kl",
    }
    assert MaskPool([(48, 64)], [box()]).shuffled_auc(saliency, box()) is None
    pool = FixationPool([(np.ones(1), np.ones(1), (48, 64)), (none, none, (48, 64))])
    assert [pool.shuffled_auc(number, saliency) for number in (0, 1)] == [None, None]


def test_masks_of_other_sizes_give_nearly_the_shuffled_auc_of_their_rescaled_pixels():
    cases = [with_masks()[f"smooth-{seed}"] for seed in range(3)]
    masks = [case["mask"] for case in cases]
    pool = MaskPool([mask.shape for mask in masks], masks)
    exact = FixationPool((*np.add(mask.nonzero(), 0.5), mask.shape) for mask in masks)
    for number, case in enumerate(cases):
        expected = exact.shuffled_auc(number, case["saliency"])
        assert pool.shuffled_auc(**case) == pytest.approx(expected, abs=0.005)


def test_information_gain_over_another_map_is_the_difference_of_their_gains():
    blind, points = CASE["saliency"] * (CASE["saliency"] < 150), (CASE["rows"], CASE["columns"])
    gains = [score_fixations(**CASE | {"saliency": m})["ig"] for m in (CASE["saliency"], blind)]
    ours = information_gain(CASE["saliency"], blind, *points)
    assert ours == pytest.approx(gains[0] - gains[1])
    assert information_gain(CASE["saliency"], blind, *points, matlab=True) > 3 * ours > 0
