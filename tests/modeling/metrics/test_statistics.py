import numpy as np
import pytest
from scipy import stats

from benchmarks.oracles.cases import with_masks
from modeling.metrics.objects import score_image, summarise
from modeling.metrics.scores import Image, Scores, compare, packed
from modeling.metrics.statistics import bootstrap_interval, paired_test


def noisy(images, seed=0):
    rng = np.random.default_rng(seed)
    first = rng.uniform(size=images)
    return first, first + rng.normal(0.01, 0.04, images)


def test_the_interval_is_scipys_and_leaves_undefined_images_out():
    values = noisy(80)[0]
    theirs = stats.bootstrap([values], np.mean, method="percentile", random_state=0)
    ours = bootstrap_interval(values)
    assert ours == pytest.approx(theirs.confidence_interval, abs=0.005)
    assert bootstrap_interval(np.append(values, np.nan)) == ours
    assert bootstrap_interval(values[:1]) is None


@pytest.mark.parametrize(("images", "tolerance"), [(9, 1e-12), (40, 0.03)])
def test_the_paired_test_is_scipys(images, tolerance):
    first, second = noisy(images)
    theirs = stats.permutation_test(
        [second - first], np.mean, permutation_type="samples", random_state=0
    )
    assert paired_test(first, second).p == pytest.approx(theirs.pvalue, abs=tolerance)


@pytest.mark.parametrize("images", [2001, 5000, 30_000])
def test_a_large_sorted_set_gets_the_answers_of_normal_theory(images):
    first, second = noisy(images)
    gaps = np.sort(second - first)
    gaps += 1.5 * stats.sem(gaps) - gaps.mean()
    first += 100  # Groups differ in size, which must not widen the interval.
    low, high = bootstrap_interval(first)
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(first), rel=0.1)
    paired = paired_test(first, first + gaps)
    assert (paired.images, paired.difference) == (images, pytest.approx(gaps.mean()))
    assert np.array(paired.interval) / stats.sem(gaps) == pytest.approx([-0.46, 3.46], abs=0.25)
    assert paired.p == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, abs=0.03)


def test_pairing_finds_a_difference_that_the_two_intervals_hide():
    first, second = noisy(300)
    paired = paired_test(first, second)
    assert bootstrap_interval(first)[1] > bootstrap_interval(second)[0]
    assert 0 < paired.interval[0] < paired.difference < paired.interval[1]
    assert 0 < paired.p < 0.01
    assert paired_test(first, first)[3:] == ((0, 0), 1)


@pytest.mark.parametrize("key", ["max_f", "max_f_pr", "max_e"])
def test_a_peak_is_found_again_in_each_draw_and_on_the_shared_images(key):
    def scored(kind, seeds):
        return {str(seed): score_image(**with_masks()[f"{kind}-{seed}"]) for seed in seeds}

    def arrays(images):
        return Scores.of(
            Image(n, {}, one.numbers(), packed(one.histogram)) for n, one in images.items()
        )

    def peak(images, *names):
        return getattr(summarise(images[name] for name in names), key)

    first, second = scored("smooth", [2, 1, 0]), scored("confident", [0, 1])
    paired = compare(arrays(first), arrays(second), key)
    assert paired[:3] == pytest.approx((2, peak(first, *"01"), peak(second, *"01")))
    draws = [peak(second, *names) for names in ("00", "01", "11")]
    assert arrays(second).interval(key) == pytest.approx((min(draws), max(draws)))
