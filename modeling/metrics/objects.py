"""Scores of a saliency map against an object mask, with the conventions of PySODMetrics.

A map is 8-bit and is stretched to 0..1 per image, unless it is constant. Curves have 256
thresholds, from 255 down to 0, and select the pixels at or above each. F uses β² = 0.3. A zero
denominator gives 0, so an empty mask scores F = 0 and stays in the mean.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import cv2
import numpy as np

from modeling.metrics.structure import count_levels, s_measure, weighted_f
from msod_site.errors import UserError

BETA_SQUARED = 0.3
EPSILON = float(np.spacing(1))


@dataclass(frozen=True)
class ImageScores:
    """One image's scores, as plain numbers that JSON can hold."""

    mae: float
    adaptive_precision: float
    adaptive_recall: float
    adaptive_f: float
    weighted_f: float
    s_measure: float
    mean_e: float
    histogram: list[list[int]]
    """Pixels at each of the stretched map's 256 levels: off the object, then on it."""


@dataclass(frozen=True)
class Summary:
    """Unweighted means over images."""

    images: int
    mae: float
    adaptive_precision: float
    adaptive_recall: float
    adaptive_f: float
    weighted_f: float
    s_measure: float
    mean_e: float
    max_f: float
    """The peak of the mean of the images' F curves, as in PySODMetrics."""
    max_f_pr: float
    """The peak of F over the mean precision and recall, as in Song et al. and older toolboxes."""
    precision: list[float]
    recall: list[float]

    def numbers(self) -> dict[str, float]:
        """Everything but the curves."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, list)}


def score_image(saliency: np.ndarray, mask: np.ndarray) -> ImageScores:
    """Score a (rows, columns) uint8 map against a mask, in which salient means above 0.

    A map of another size is resized to the mask, bilinearly.
    """
    if saliency.dtype != np.uint8 or saliency.ndim != 2:
        raise ValueError("A saliency map is a (rows, columns) array of uint8.")
    if saliency.shape != mask.shape:
        saliency = cv2.resize(saliency, mask.shape[::-1], interpolation=cv2.INTER_LINEAR)
    truth = (mask > 0).view(np.uint8)
    counts = count_levels(saliency, truth)
    values = _stretched_levels(counts.sum(0))
    pixels, salient = counts.sum(), counts[1].sum()

    chosen = counts[:, values >= min(2 * (counts.sum(0) @ values) / pixels, 1)]
    precision, recall = _ratio(chosen[1].sum(), chosen.sum()), _ratio(chosen[1].sum(), salient)
    levels = (values * 255).astype(np.uint8)
    histogram = np.stack([np.bincount(levels, row, 256) for row in counts])
    return ImageScores(
        mae=float((counts[0] @ values + counts[1] @ (1 - values)) / pixels),
        adaptive_precision=float(precision),
        adaptive_recall=float(recall),
        adaptive_f=float(_f(precision, recall)),
        weighted_f=weighted_f(saliency, truth, values),
        s_measure=s_measure(saliency, truth, values, counts),
        mean_e=float(_e_curve(histogram).mean()),
        histogram=histogram.astype(int).tolist(),
    )


def summarise(scores: Iterable[ImageScores]) -> Summary:
    """Average the images' scores and curves."""
    totals = {field.name: 0.0 for field in fields(ImageScores) if field.type is float}
    curves, images = np.zeros((3, 256)), 0
    for one in scores:
        for name in totals:
            totals[name] += getattr(one, name)
        wrong, right = _selected(np.array(one.histogram))
        precision, recall = _ratio(right, right + wrong), _ratio(right, right[-1])
        curves += precision, recall, _f(precision, recall)
        images += 1
    if not images:
        raise UserError("There is nothing to score.")
    precision, recall, f = curves / images
    return Summary(
        images=images,
        **{name: total / images for name, total in totals.items()},
        max_f=float(f.max()),
        max_f_pr=float(_f(precision, recall).max()),
        precision=precision.tolist(),
        recall=recall.tolist(),
    )


def _stretched_levels(counts: np.ndarray) -> np.ndarray:
    """What each 8-bit level is worth once the map spans 0..1."""
    values = np.arange(256) / 255
    low, high = values[np.flatnonzero(counts)[[0, -1]]]
    return values if low == high else ((values - low) / (high - low)).clip(0, 1)


def _selected(histogram: np.ndarray) -> np.ndarray:
    """Background and object pixels that each threshold selects, from 255 down."""
    return histogram[:, ::-1].cumsum(1)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)


def _f(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    return _ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


def _e_curve(histogram: np.ndarray) -> np.ndarray:
    """Enhanced alignment at each threshold (Fan et al., IJCAI 2018).

    A binary map and a mask meet in only four ways, so counting those replaces a pass over pixels.
    """
    wrong, right = _selected(histogram)
    background, salient = histogram.sum(1)
    pixels = background + salient
    divisor = max(pixels - 1, 1)
    if not salient:
        return (pixels - wrong) / divisor
    if not background:
        return right / divisor
    total = np.zeros(256)
    meetings = ((1, 1, right), (1, 0, wrong), (0, 1, salient - right), (0, 0, background - wrong))
    for predicted, true, count in meetings:
        a, g = predicted - (right + wrong) / pixels, true - salient / pixels
        total += count * (1 + 2 * a * g / (a * a + g * g + EPSILON)) ** 2 / 4
    return total / divisor
