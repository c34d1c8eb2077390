"""How sure a score is: bootstrap intervals and a paired test, both over images.

`values` has one row per image. Usually it is (images,) and the score is its mean. For a score
such as max-F it has more axes, and `statistic` takes means of those rows to scores. An image whose
row holds NaN is left out. The draws are seeded, so the same values give the same answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

DRAWS = 2000
METHOD = f"95% percentile bootstrap over images, {DRAWS:,} draws"
TEST = f"two-sided paired permutation test over images (up to {DRAWS:,} draws)"
MOST_GROUPS = 2000
"""Drawing more would take longer, and gain less precision than the chance in the draws loses."""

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
    kept = defined(values)
    if kept.sum() < 2:
        return None
    return _middle(_Groups.of(values, kept).resampled(statistic))


def paired_test(
    first: np.ndarray, second: np.ndarray, statistic: Statistic = np.asarray
) -> Paired | None:
    """Compare two methods on the same images, in the same order. None if no image has both."""
    both = defined(first) & defined(second)
    if not (images := int(both.sum())):
        return None
    before, after = _Groups.of(first, both), _Groups.of(second, both)
    scores = float(statistic(before.mean)), float(statistic(after.mean))
    interval = None
    if images > 1:
        interval = _middle(after.resampled(statistic) - before.resampled(statistic))
    exact = 2**images <= DRAWS
    moved = np.tensordot(_swaps(len(after.shares), exact), after.shares - before.shares, 1)
    chance = statistic(after.mean - moved) - statistic(before.mean + moved)
    as_large = np.count_nonzero(abs(chance) >= abs(scores[1] - scores[0]) - 1e-12)
    # Random swaps may miss the observed order, which is one of the possibilities too.
    p = as_large / len(chance) if exact else (as_large + 1) / (len(chance) + 1)
    return Paired(images, *scores, interval, float(p))


def defined(values: np.ndarray) -> np.ndarray:
    """Which images have a score."""
    return ~np.isnan(values).any(axis=tuple(range(1, values.ndim)))


@dataclass(frozen=True)
class _Groups:
    """What is drawn and swapped: single images or, past `MOST_GROUPS`, random groups of them."""

    mean: np.ndarray
    shares: np.ndarray
    """What each group adds to the mean."""
    sizes: np.ndarray
    """Each group's fraction of the images."""

    @classmethod
    def of(cls, values: np.ndarray, kept: np.ndarray) -> Self:
        rows = np.flatnonzero(kept)
        if len(rows) <= MOST_GROUPS:
            sums, sizes = values[rows], np.ones(len(rows))
        else:
            groups = np.array_split(np.random.default_rng(0).permutation(rows), MOST_GROUPS)
            sums = np.array([values[group].sum(0) for group in groups])
            sizes = np.array([len(group) for group in groups])
        return cls(sums.sum(0) / len(rows), sums / len(rows), sizes / len(rows))

    def resampled(self, statistic: Statistic) -> np.ndarray:
        """The score in each draw."""
        times = _resamples(len(self.sizes))
        return statistic((np.tensordot(times, self.shares, 1).T / (times @ self.sizes)).T)


def _middle(scores: np.ndarray) -> Interval:
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(low), float(high)


@lru_cache(maxsize=1)  # Every metric of a table asks for the same.
def _resamples(groups: int) -> np.ndarray:
    """How many times each draw takes each group."""
    picks = np.random.default_rng(0).integers(groups, size=(DRAWS, groups))
    return np.array([np.bincount(draw, minlength=groups) for draw in picks], float)


def _swaps(groups: int, exact: bool) -> np.ndarray:
    """Rows of 0 and 1: which groups have their two scores exchanged."""
    if exact:
        return np.arange(2**groups)[:, None] >> np.arange(groups) & 1
    return np.random.default_rng(0).integers(2, size=(DRAWS, groups), dtype=np.uint8)
