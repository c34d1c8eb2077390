import math

import numpy as np
import pytest
from scipy import ndimage

from modeling.metrics.objects import score_image, summarise
from msod_site.errors import UserError

SQUARE = np.zeros((8, 8), np.uint8)
SQUARE[2:5, 2:5] = 1


@pytest.mark.parametrize(
    ("saliency", "expected"),
    [
        (SQUARE * 255, (0, 1, 1, 1, 1, 1.012897)),
        (SQUARE * 0, (0.140625, 0.175412, 0.175412, 0.155191, 0.429688, 0.253968)),
        (SQUARE * 0 + 128, (0.501409, 0, 0.175412, 0.201552, 0.399321, 0.253968)),
        (np.arange(64).reshape(8, 8) * 4, (0.520089, 0, 0.240246, 0.184043, 0.356924, 0.358021)),
    ],
    ids=["perfect", "zeros", "grey", "ramp"],
)
def test_scores_equal_those_of_pysodmetrics(saliency, expected):
    ours = summarise([score_image(saliency.astype(np.uint8), SQUARE)])
    numbers = ours.mae, ours.adaptive_f, ours.max_f, ours.weighted_f, ours.s_measure, ours.mean_e
    assert numbers == pytest.approx(expected, abs=1e-6)


def blobs(seed):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(90, 120)), 8)
    noisy = field + ndimage.gaussian_filter(rng.normal(size=field.shape), 5) / 2
    saliency = 30 + 200 / (1 + np.exp(-4 * (noisy / field.std() - 1)))
    return saliency.astype(np.uint8), field > field.std()


@pytest.mark.parametrize("seed", range(4))
def test_counting_levels_gives_what_a_pass_over_the_pixels_gives(seed):
    saliency, mask = blobs(seed)
    p = (saliency - saliency.min()) / np.ptp(saliency)
    chosen, error = p >= 2 * p.mean(), abs(p - mask)
    distance, nearest = ndimage.distance_transform_edt(~mask, return_indices=True)
    smooth = ndimage.gaussian_filter(error[*nearest], 5, radius=3, mode="constant")
    found = mask.sum() - np.minimum(error, smooth)[mask].sum()
    precision = found / (found + (error * (2 - 0.5 ** (distance / 5)))[~mask].sum())
    recall = found / mask.sum()

    ours = score_image(saliency, mask)
    assert ours.mae == pytest.approx(error.mean())
    assert ours.adaptive_precision == pytest.approx(mask[chosen].mean())
    assert ours.adaptive_recall == pytest.approx(chosen[mask].mean())
    assert ours.weighted_f == pytest.approx(2 * precision * recall / (precision + recall), abs=1e-3)


def test_the_two_forms_of_max_f_average_in_different_orders():
    wide, narrow = np.zeros((2, 8, 8), np.uint8)
    wide[2:5, 0:6], narrow[2, 2:5] = 255, 255
    summary = summarise([score_image(wide, SQUARE), score_image(narrow, SQUARE)])

    def f(precision, recall):
        return 1.3 * precision * recall / (0.3 * precision + recall)

    assert summary.max_f == pytest.approx((f(1 / 2, 1) + f(1, 1 / 3)) / 2)
    assert summary.max_f_pr == pytest.approx(f(3 / 4, 2 / 3))
    assert (summary.precision[0], summary.recall[0]) == pytest.approx((3 / 4, 2 / 3))
    assert summary.recall[-1] == 1


def test_an_empty_mask_scores_no_f_and_stays_in_the_mean():
    summary = summarise([score_image(SQUARE * 255, SQUARE), score_image(SQUARE * 0, SQUARE * 0)])
    assert (summary.images, summary.max_f, summary.mae, summary.s_measure) == (2, 0.5, 0, 1)


@pytest.mark.parametrize("where", [np.s_[:], np.s_[-1, -1], np.s_[-1], np.s_[:, -1], np.s_[0, 0]])
def test_full_masks_and_masks_on_the_edge_give_numbers(where):
    mask = np.zeros((8, 8), np.uint8)
    mask[where] = 7
    summary = summarise([score_image((mask > 0) * np.uint8(255), mask)])
    assert all(map(math.isfinite, summary.numbers().values()))
    assert (summary.max_f, summary.s_measure) == pytest.approx((1, 1))


def test_a_map_of_another_size_is_resized_to_the_mask():
    scores = score_image(np.kron(SQUARE * 255, np.ones((2, 2), np.uint8)), SQUARE)
    assert scores.mae == 0
    assert np.sum(scores.histogram) == SQUARE.size


def test_no_images_is_a_refusal_and_not_a_score():
    with pytest.raises(UserError, match="nothing to score"):
        summarise([])
