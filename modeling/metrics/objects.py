"""Scores of a saliency map against an object mask, with the conventions of PySODMetrics.

A map is 8-bit and is stretched to 0..1 per image, unless it is constant. Curves have 256
thresholds, from 255 down to 0, and select the pixels at or above each. F uses β² = 0.3. A zero
denominator gives 0, so an empty mask scores F = 0 and stays in the mean.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from modeling.metrics.structure import count_levels, s_measure, weighted_f
from msod_site.errors import UserError

BETA_SQUARED = 0.3
EPSILON = float(np.spacing(1))


@dataclass(frozen=True)
class _Means:
    """The scores that each image has, and that a set of images averages."""

    mae: float
    mean_f: float
    adaptive_precision: float
    adaptive_recall: float
    adaptive_f: float
    weighted_f: float
    s_measure: float
    adaptive_e: float
    mean_e: float

    def numbers(self) -> dict[str, float]:
        """Everything but curves and histograms."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, list)}


@dataclass(frozen=True)
class ImageScores(_Means):
    """One image's scores, as plain numbers that JSON can hold."""

    histogram: list[list[int]]
    """Pixels at each of the stretched map's 256 levels: off the object, then on it."""


@dataclass(frozen=True)
class Summary(_Means):
    """Unweighted means over images, the mean curves, and their `PEAKS`."""

    images: int
    max_f: float
    max_f_pr: float
    max_e: float
    precision: list[float]
    recall: list[float]
    f: list[float]
    e: list[float]


class Peak(NamedTuple):
    """A metric that is the highest point of a curve, drawn from the means of `CURVES`."""

    curves: slice
    combine: Callable[..., np.ndarray]

    def curve(self, means: np.ndarray) -> np.ndarray:
        """From (..., its own curves, 256) to (..., 256)."""
        return self.combine(*np.moveaxis(means, -2, 0))

    def height(self, means: np.ndarray) -> np.ndarray:
        return self.curve(means).max(-1)


def f_measure(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return _ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


CURVES = ("precision", "recall", "f", "e")
PEAKS = {
    "max_f": Peak(slice(2, 3), np.asarray),  # as in PySODMetrics
    "max_f_pr": Peak(slice(0, 2), f_measure),  # as in Song et al. and older toolboxes
    "max_e": Peak(slice(3, 4), np.asarray),
}


def score_image(saliency: np.ndarray, mask: np.ndarray) -> ImageScores:
    """Score a (rows, columns) uint8 map against a mask, in which salient means above 0.

    A map of another size is resized to the mask, bilinearly.
    """
    if saliency.dtype != np.uint8 or saliency.ndim != 2:
        raise ValueError("A saliency map is a (rows, columns) array of uint8.")
    saliency = on_grid(saliency, mask.shape)
    truth = (mask > 0).view(np.uint8)
    counts = count_levels(saliency, truth)
    values = stretched_levels(counts.sum(0))
    levels = (values * 255).astype(np.uint8)
    histogram = np.stack([np.bincount(levels, row, 256) for row in counts])

    # The adaptive threshold is measured with the others, as a 257th.
    chosen = counts[:, values >= min(2 * (counts.sum(0) @ values) / truth.size, 1)].sum(1)
    selected = np.column_stack([_selected(histogram), chosen])
    precision, recall, f, e = _measures(*selected, *counts.sum(1))
    return ImageScores(
        mae=float((counts[0] @ values + counts[1] @ (1 - values)) / truth.size),
        mean_f=float(f[:-1].mean()),
        adaptive_precision=float(precision[-1]),
        adaptive_recall=float(recall[-1]),
        adaptive_f=float(f[-1]),
        weighted_f=weighted_f(saliency, truth, values, counts),
        s_measure=s_measure(saliency, truth, values, counts),
        adaptive_e=float(e[-1]),
        mean_e=float(e[:-1].mean()),
        histogram=histogram.astype(int).tolist(),
    )


def summarise(scores: Iterable[ImageScores]) -> Summary:
    """Average the images' scores and curves."""
    totals = {field.name: 0.0 for field in fields(_Means)}
    curves, images = np.zeros((len(CURVES), 256)), 0
    for one in scores:
        for name in totals:
            totals[name] += getattr(one, name)
        curves += curves_of(one.histogram)
        images += 1
    if not images:
        raise UserError("There is nothing to score.")
    curves /= images
    means: dict[str, Any] = {name: total / images for name, total in totals.items()}
    means |= {name: float(peak.height(curves[peak.curves])) for name, peak in PEAKS.items()}
    means |= zip(CURVES, curves.tolist(), strict=True)
    return Summary(images=images, **means)


def curves_of(histograms: ArrayLike) -> np.ndarray:
    """(..., 4, 256) from (..., 2, 256): images' `CURVES`, at thresholds from 255 down to 0."""
    wrong, right = np.moveaxis(_selected(np.asarray(histograms, float)), -2, 0)
    return np.stack(_measures(wrong, right, wrong[..., -1:], right[..., -1:]), -2)


def on_grid(saliency: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if saliency.shape == shape:
        return saliency
    return cv2.resize(saliency, shape[::-1], interpolation=cv2.INTER_LINEAR)


def stretched_levels(counts: np.ndarray) -> np.ndarray:
    """What each 8-bit level is worth once the map spans 0..1."""
    values = np.arange(256) / 255
    low, high = values[np.flatnonzero(counts)[[0, -1]]]
    return values if low == high else ((values - low) / (high - low)).clip(0, 1)


def _selected(histogram: np.ndarray) -> np.ndarray:
    """Background and object pixels that each threshold selects, from 255 down."""
    return histogram[..., ::-1].cumsum(-1)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)


def _measures(
    wrong: np.ndarray, right: np.ndarray, background: np.ndarray, salient: np.ndarray
) -> tuple[np.ndarray, ...]:
    precision, recall = _ratio(right, right + wrong), _ratio(right, salient)
    return precision, recall, f_measure(precision, recall), _e(wrong, right, background, salient)


def _e(
    wrong: np.ndarray, right: np.ndarray, background: np.ndarray, salient: np.ndarray
) -> np.ndarray:
    """Enhanced alignment at each threshold (Fan et al., IJCAI 2018).

    A binary map and a mask meet in only four ways, so counting those replaces a pass over pixels.
    """
    pixels = background + salient
    chosen, share = (right + wrong) / pixels, salient / pixels

    def aligned(is_chosen: int, is_salient: int) -> np.ndarray:
        a, g = is_chosen - chosen, is_salient - share
        return (0.5 + a * g / (a * a + g * g + EPSILON)) ** 2

    total = right * aligned(1, 1) + (salient - right) * aligned(0, 1)
    total += wrong * aligned(1, 0) + (background - wrong) * aligned(0, 0)
    total = np.where(salient == 0, pixels - wrong, np.where(background == 0, right, total))
    return total / np.maximum(pixels - 1, 1)
