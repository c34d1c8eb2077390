"""How sure a score is: bootstrap intervals and a paired test, both over images.

`values` has one row per image. Usually it is (images,) and the score is its mean. For a score
such as max-F it has more axes, and `statistic` takes means of those rows to scores. An image whose
row holds NaN is left out. The draws are seeded, so the same values give the same answer.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

DRAWS = 2000
METHOD = f"95% percentile bootstrap over images, {DRAWS:,} draws"
TEST = f"two-sided paired permutation test over images (up to {DRAWS:,} draws)"
_CELLS = 2**21  # of weights in memory at once

Statistic = Callable[[np.ndarray], np.ndarray]
Interval = tuple[float, float]


class Paired(NamedTuple):
    images: int
    first: float
    second: float
    interval: Interval | None
    """Of the difference. None with a single image."""
    p: float
    """The chance of a difference this large if the two methods were interchangeable."""

    @property
    def difference(self) -> float:
        return self.second - self.first


def bootstrap_interval(values: np.ndarray, statistic: Statistic = np.asarray) -> Interval | None:
    """The 95% interval of the score. None with fewer than two images."""
    values = values[defined(values)]
    return _interval(len(values), lambda weights: statistic(_means(weights, values)))


def paired_test(
    first: np.ndarray, second: np.ndarray, statistic: Statistic = np.asarray
) -> Paired | None:
    """Compare two methods on the same images, in the same order. None if no image has both."""
    both = defined(first) & defined(second)
    first, second, images = first[both], second[both], int(both.sum())
    if not images:
        return None
    before, after = first.mean(0), second.mean(0)
    scores = float(statistic(before)), float(statistic(after))
    interval = _interval(
        images, lambda draws: statistic(_means(draws, second)) - statistic(_means(draws, first))
    )
    gaps, exact = second - first, 2**images <= DRAWS
    moved = (_means(swaps, gaps) for swaps in _batches(_swaps(images, exact)))
    chance = np.concatenate([statistic(after - each) - statistic(before + each) for each in moved])
    as_large = np.count_nonzero(abs(chance) >= abs(scores[1] - scores[0]) - 1e-12)
    # Random swaps may miss the observed order, which is one of the possibilities too.
    p = as_large / len(chance) if exact else (as_large + 1) / (len(chance) + 1)
    return Paired(images, *scores, interval, float(p))


def defined(values: np.ndarray) -> np.ndarray:
    """Which images have a score."""
    return ~np.isnan(values).any(axis=tuple(range(1, values.ndim)))


def _means(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.tensordot(weights, values, 1) / len(values)


def _interval(images: int, score: Statistic) -> Interval | None:
    if images < 2:
        return None
    scores = np.concatenate([score(draws) for draws in _batches(_resamples(images))])
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(low), float(high)


def _batches(draws: np.ndarray) -> Iterator[np.ndarray]:
    return (each.astype(float) for each in np.array_split(draws, 1 + draws.size // _CELLS))


@lru_cache(maxsize=1)  # Every metric of a table asks for the same.
def _resamples(images: int) -> np.ndarray:
    """How many times each draw takes each image."""
    rng, times = np.random.default_rng(0), np.empty((DRAWS, images), np.uint8)
    for batch in np.array_split(times, 1 + times.size // _CELLS):
        picks = rng.integers(images, size=batch.shape) + images * np.arange(len(batch))[:, None]
        batch[:] = np.bincount(picks.ravel(), minlength=batch.size).reshape(batch.shape)
    return times


def _swaps(images: int, exact: bool) -> np.ndarray:
    """Rows of 0 and 1: which images have their two scores exchanged."""
    if exact:
        return np.arange(2**images)[:, None] >> np.arange(images) & 1
    return np.random.default_rng(0).integers(2, size=(DRAWS, images), dtype=np.uint8)
