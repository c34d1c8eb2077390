"""One method's scores on a set of images, as arrays, and what is worked out from them.

    scores.values("nss")                     # (images,), NaN where it is undefined
    scores.tagged("situation", "shadow")     # the same, for some of the images
    scores.score("max_f"), scores.interval("max_f"), scores.deviation("nss")
    compare(rgb, spectral, "mask_nss")       # a paired test on the images that both have

Keys are those of `modeling.metrics.catalogue.METRICS`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from modeling.metrics.catalogue import METRICS
from modeling.metrics.objects import CURVES, PEAKS, curves_of
from modeling.metrics.statistics import (
    Interval,
    Paired,
    Statistic,
    bootstrap_interval,
    defined,
    paired_test,
)

_AVERAGED = [key for key in METRICS if key not in PEAKS]
_COUNT = "<u4"
_AT_ONCE = 64  # images, whose curves then stay in the processor's cache


class Image(NamedTuple):
    name: str
    tags: Mapping[str, str]
    numbers: Mapping[str, float]
    histogram: bytes | memoryview | None
    """That of its `ImageScores`, `packed`, if it has a mask."""


def packed(histogram: list[list[int]]) -> bytes:
    """Reading a large set's histograms from JSON would take longer than all their statistics."""
    return np.array(histogram, _COUNT).tobytes()


@dataclass(frozen=True)
class Scores:
    names: Sequence[str]
    tags: Sequence[Mapping[str, str]]
    numbers: np.ndarray
    curves: np.ndarray
    """(images, 4, 256): precision, recall, F and E. NaN without a mask."""

    @classmethod
    def of(cls, images: Iterable[Image]) -> Self:
        """In the order of their names, which the seeded draws depend on."""
        ordered = sorted(images, key=lambda image: image.name)
        rows = [[image.numbers.get(key, np.nan) for key in _AVERAGED] for image in ordered]
        numbers = np.array(rows, float).reshape(len(ordered), len(_AVERAGED))
        curves = np.full((len(ordered), len(CURVES), 256), np.nan)
        masked = [row for row, image in enumerate(ordered) if image.histogram]
        for first in range(0, len(masked), _AT_ONCE):
            some = masked[first : first + _AT_ONCE]
            counts = b"".join(ordered[row].histogram or b"" for row in some)
            curves[some] = curves_of(np.frombuffer(counts, _COUNT).reshape(-1, 2, 256))
        return cls([i.name for i in ordered], [i.tags for i in ordered], numbers, curves)

    def __len__(self) -> int:
        return len(self.names)

    def tagged(self, facet: str, value: str) -> Self:
        return self._only([tags.get(facet) == value for tags in self.tags])

    def named(self, names: Iterable[str]) -> Self:
        wanted = set(names)
        return self._only([name in wanted for name in self.names])

    def values(self, key: str) -> np.ndarray:
        """Each image's score. For a peak such as max-F, at the whole set's best threshold."""
        terms, _ = self.terms(key)
        if key not in PEAKS:
            return terms
        if not self.count(key):
            return np.full(len(self), np.nan)
        best = PEAKS[key].curve(terms[defined(terms)].mean(0)).argmax()
        return PEAKS[key].curve(terms[..., [best]])[:, 0]

    def count(self, key: str) -> int:
        """The images on which the metric is defined."""
        return int(defined(self.terms(key)[0]).sum())

    def score(self, key: str) -> float | None:
        terms, statistic = self.terms(key)
        terms = terms[defined(terms)]
        return float(statistic(terms.mean(0))) if len(terms) else None

    def deviation(self, key: str) -> float | None:
        """The sample standard deviation over images."""
        return float(np.nanstd(self.values(key), ddof=1)) if self.count(key) > 1 else None

    def interval(self, key: str) -> Interval | None:
        return bootstrap_interval(*self.terms(key))

    def terms(self, key: str) -> tuple[np.ndarray, Statistic]:
        """What `modeling.metrics.statistics` takes."""
        if peak := PEAKS.get(key):
            return self.curves[:, peak.curves], peak.height
        return self.numbers[:, _AVERAGED.index(key)], np.asarray

    def summary(self) -> dict[str, Any]:
        """JSON: `images`, a score (or None) by key, `counts` and `intervals` by key, and, if any
        image has a mask, the mean curves `precision`, `recall`, `f` and `e`."""
        summary = {
            "images": len(self),
            **{key: self.score(key) for key in METRICS},
            "counts": {key: self.count(key) for key in METRICS},
            "intervals": {key: self.interval(key) for key in METRICS},
        }
        if len(masked := self.curves[defined(self.curves)]):
            summary |= dict(zip(CURVES, masked.mean(0).round(6).tolist(), strict=True))
        return summary

    def _only(self, kept: list[bool]) -> Self:
        rows = [row for row, keep in enumerate(kept) if keep]
        names, tags = [self.names[row] for row in rows], [self.tags[row] for row in rows]
        return type(self)(names, tags, self.numbers[rows], self.curves[rows])


def compare(first: Scores, second: Scores, key: str) -> Paired | None:
    """The paired test of `second` against `first`."""
    if first.names != second.names:
        first, second = first.named(second.names), second.named(first.names)
    return paired_test(first.terms(key)[0], *second.terms(key))
