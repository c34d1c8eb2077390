import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from scipy.spatial.distance import cdist, jaccard

from annotation.consensus import agreement, pictures
from annotation.consensus.votes import count_votes
from datasets.imaging.synthetic import simulate_rater
from tests.factories import box

EMPTY, FULL = np.zeros((48, 64), np.uint8), np.ones((48, 64), np.uint8)


def test_pairwise_iou_agrees_with_scipy():
    masks = [box(left=left) for left in (10, 14, 40)]
    expected = [[1 - jaccard(a.ravel(), b.ravel()) for a in masks] for b in masks]
    assert np.allclose(agreement.pairwise_iou(count_votes(masks)), expected)


def test_kappa_equals_fleiss_formula_on_the_pixels():
    masks = np.stack([box(left=left, size=size) for left, size in [(10, 20), (14, 25), (9, 12)]])
    yes = masks.sum(axis=0).ravel().astype(float)
    table = np.stack([yes, 3 - yes], axis=1)
    observed = ((table * (table - 1)).sum(axis=1) / 6).mean()
    chance = ((table.sum(axis=0) / table.sum()) ** 2).sum()
    kappa = agreement.fleiss_kappa(count_votes(list(masks)))
    assert kappa == pytest.approx((observed - chance) / (1 - chance))


@pytest.mark.parametrize("size", [(240, 320), (1500, 2000)])
def test_boundary_f_equals_matching_every_outline_point(size):
    side = size[0] // 4
    masks = [simulate_rater(box(*size, 0, side, side), 1, care=0.5), box(*size, 9, side, side + 19)]
    outlines = [np.argwhere(m & ~binary_erosion(m, border_value=1)) for m in masks]
    close = cdist(*outlines) <= np.ceil(0.008 * np.hypot(*size))
    precision, recall = close.any(axis=0).mean(), close.any(axis=1).mean()
    assert 0 < precision < 1
    expected = 2 * precision * recall / (precision + recall)
    assert agreement.boundary_f(masks)[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("masks", "expected"),
    [([EMPTY] * 2, 1), ([FULL] * 2, 1), ([box()] * 2, 1), ([EMPTY, FULL], 0), ([EMPTY, box()], 0)],
)
def test_empty_full_and_identical_masks_have_sound_figures(masks, expected):
    votes = count_votes(masks)
    assert agreement.mean_of_pairs(agreement.pairwise_iou(votes)) == expected
    assert agreement.mean_of_pairs(agreement.boundary_f(masks)) == expected
    assert list(agreement.leave_one_out(votes)) == [expected] * 2
    kappa = agreement.fleiss_kappa(votes)
    assert kappa == 1 if expected else -1 <= kappa <= 0


def test_leave_one_out_does_not_reward_drawing_nothing():
    assert list(agreement.leave_one_out(count_votes([box(), box(), box(), EMPTY]))) == [1, 1, 1, 0]
    assert agreement.leave_one_out(count_votes([box(left=0), box(left=40), EMPTY]))[2] == 0


def test_raters_mostly_agree_when_over_half_have_a_match():
    def agree(*lefts):
        iou = agreement.pairwise_iou(count_votes([box(left=left) for left in lefts]))
        return agreement.mostly_agree(iou, 0.85)

    assert agree(0, 1) and agree(0, 30, 1)
    assert not agree(0, 30) and not agree(0, 1, 20, 40)


def test_the_heat_map_is_clear_where_all_agree_and_strongest_at_an_even_split():
    alpha = pictures.heat_map(count_votes([box(size=size) for size in (10, 20, 20, 30)]))[..., 3]
    assert alpha[0, 0] == alpha[12, 16] == 0
    assert alpha[40, 44] == alpha[25, 30] > 0  # One against three, either way.
    split = pictures.heat_map(count_votes([box(size=10), box(size=20)]))[..., 3]
    assert split[25, 30] > alpha[25, 30]


def test_an_outline_runs_along_pixel_edges():
    assert pictures.outline_path(box()) == "M16 12l0 20 20 0 0 -20z"
    assert pictures.outline_path(EMPTY) == ""


def test_the_worst_spot_is_inside_the_largest_difference():
    x, y = pictures.worst_spot(box(left=0) + box(left=40, size=11), box(left=1))
    assert (x, y) == (45, 17)
