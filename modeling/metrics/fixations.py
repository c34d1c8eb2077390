"""Scores of a saliency map against fixations, or against a mask whose pixels stand for them.

The conventions are pysaliency's: coordinates are truncated, a repeated fixation counts each time,
and a map is used as it is. A map is (rows, columns), uint8 or of any finite real values. A score
that is undefined, as all are without fixations, is left out of the result.

Nothing is sampled. Where the published metric draws random negatives (AUC-Borji) or random noise
to break ties (AUC-Judd), this gives the mean over all possible draws.

Bylinskii, Judd, Oliva, Torralba and Durand, "What do different evaluation metrics tell us about
saliency models?", TPAMI 2019, defines them all.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import sqrt

import cv2
import numpy as np

from modeling.metrics.objects import EPSILON, on_grid
from modeling.metrics.structure import count_levels

UNIFORM_SHARE = 0.01
"""Mixed into a map for IG. Otherwise one fixation on a zero would cost infinitely many bits."""
_STRIP_PIXELS = 2**16
Shape = tuple[int, ...]
Cells = tuple[np.ndarray, np.ndarray, np.ndarray | int]
"""Some of a map's levels, the truth at each, and how many pixels each stands for."""


class _Levels:
    """A map as its distinct values, ascending. Every rank metric needs only counts of these."""

    def __init__(self, saliency: np.ndarray) -> None:
        self.index, self.values = saliency, np.arange(256.0)
        if saliency.dtype != np.uint8:
            values, index = np.unique(saliency, return_inverse=True)
            self.index, self.values = index.reshape(saliency.shape), values.astype(float)

    def count(self, index: np.ndarray) -> np.ndarray:
        return np.bincount(index, minlength=len(self.values)).astype(float)

    def weigh(self, weights: np.ndarray) -> np.ndarray:
        """The sum of a plane of weights over each level."""
        totals = np.zeros(len(self.values))
        for index, strip in self.strips(weights):
            totals += np.bincount(index.ravel(), strip.ravel(), len(totals))
        return totals

    def strips(self, beside: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The index and another plane, a few rows at a time, so that no float copy is large."""
        height = max(_STRIP_PIXELS, len(self.values)) // beside.shape[1] + 1
        for top in range(0, len(beside), height):
            yield self.index[top : top + height], beside[top : top + height]

    def off_and_on(self, mask: np.ndarray) -> np.ndarray:
        if self.index.dtype == np.uint8:
            return count_levels(self.index, mask.view(np.uint8))
        return np.stack([self.count(self.index[~mask]), self.count(self.index[mask])])


def score_fixations(
    saliency: np.ndarray, rows: np.ndarray, columns: np.ndarray, density: np.ndarray
) -> dict[str, float]:
    """All but shuffled AUC. The fixations lie on the grid of `density`, their blurred map."""
    if not len(rows):
        return {}
    levels = _Levels(on_grid(saliency, density.shape))
    pixels = rows.astype(np.intp), columns.astype(np.intp)
    looked_at = np.zeros(density.shape, bool)
    looked_at[pixels] = True
    off, on = levels.off_and_on(looked_at)
    scores = _at_fixations(levels.values, levels.count(levels.index[pixels]), off, on)
    if not density.any():
        return scores
    cells = [(index, truth, 1) for index, truth in levels.strips(density)]
    return scores | _as_densities(levels.values, off + on, cells)


def score_on_mask(saliency: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """As `score_fixations`, with one fixation on each pixel above 0, and no blur."""
    levels = _Levels(on_grid(saliency, mask.shape))
    off, on = levels.off_and_on(mask > 0)
    if not on.any():
        return {}
    every = np.arange(len(on))
    cells = [(every, np.zeros(len(on)), off), (every, np.ones(len(on)), on)]
    return _at_fixations(levels.values, on, off, on) | _as_densities(levels.values, off + on, cells)


def information_gain(
    saliency: np.ndarray,
    baseline: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    *,
    matlab: bool = False,
) -> float:
    """Bits per fixation that one map gains over another of its size.

    That is the difference of their `ig` scores. With `matlab`, it is the MIT benchmark's form
    instead, which stretches each map and adds ε where `ig` mixes in a uniform map.
    """

    def bits(values: np.ndarray) -> np.ndarray:
        ones = np.ones(values.size)
        flat = (values - values.min() if matlab else values).astype(float).ravel()
        density = _density(flat, ones).reshape(values.shape)[rows.astype(int), columns.astype(int)]
        return np.log2(density + EPSILON) if matlab else _bits(density, values.size)

    return float(np.mean(bits(saliency) - bits(baseline)))


class FixationPool:
    """A set of images' fixations, for shuffled AUC: each image's negatives are the others'."""

    def __init__(self, images: Iterable[tuple[np.ndarray, np.ndarray, Shape]]) -> None:
        """`images` has the rows and columns of each one's fixations, and its shape."""
        self.shapes: list[Shape] = []
        points = [np.zeros((5, 0))]
        for number, (rows, columns, shape) in enumerate(images):
            self.shapes.append(shape)
            points.append(np.array(np.broadcast_arrays(rows, columns, *shape, number), float))
        self.points = np.hstack(points)

    def shuffled_auc(self, number: int, saliency: np.ndarray) -> float | None:
        shape = height, width = self.shapes[number]
        levels = _Levels(on_grid(saliency, shape))
        rows, columns, heights, widths, owner = self.points
        rescaled = (rows * (height / heights)).astype(int), (columns * (width / widths)).astype(int)
        found, own = levels.index[rescaled], owner == number
        return _rank_auc(levels.count(found[own]), levels.count(found[~own]))


class MaskPool:
    """The same for masks, summed on their commonest grid so that the cost stays linear."""

    def __init__(self, shapes: Sequence[Shape], masks: Iterable[np.ndarray]) -> None:
        """`masks` is read once, and has these `shapes`."""
        self.grid = Counter(sorted(shapes)).most_common(1)[0][0]
        self.total = np.zeros(self.grid)
        for mask in masks:
            self.total += self._pixels_per_cell(mask)

    def shuffled_auc(self, saliency: np.ndarray, mask: np.ndarray) -> float | None:
        """`mask` is one of the pool's."""
        levels = _Levels(on_grid(saliency, mask.shape))
        positives = levels.off_and_on(mask > 0)[1]
        if mask.shape == self.grid:
            negatives = (levels.weigh(self.total) - positives).clip(0)
        else:
            others = self.total - self._pixels_per_cell(mask)
            others[others < 1e-6] = 0  # What rounding left of this image's own mask.
            negatives = levels.weigh(_spread(others, mask.shape))
        return _rank_auc(positives, negatives)

    def _pixels_per_cell(self, mask: np.ndarray) -> np.ndarray:
        return mask > 0 if mask.shape == self.grid else _spread((mask > 0).astype(float), self.grid)


def _spread(counts: np.ndarray, shape: Shape) -> np.ndarray:
    """Counts moved to another grid, with about the same total."""
    resized: np.ndarray = cv2.resize(counts, shape[::-1], interpolation=cv2.INTER_AREA)
    resized *= counts.size / resized.size
    return resized


def _at_fixations(
    values: np.ndarray, fixations: np.ndarray, unfixated: np.ndarray, fixated: np.ndarray
) -> dict[str, float]:
    """Each argument counts by level. `fixated` counts pixels, so it leaves repeats out."""
    pixels = unfixated + fixated
    weights = fixations / fixations.sum()
    scores = {
        "auc": _rank_auc(fixations, pixels),
        "auc_judd": _judd(fixations, fixated, unfixated),
        "auc_borji": _borji(values, fixations, pixels),
        "nss": weights @ _z_scores(values, pixels),
        "ig": weights @ _bits(_density(values, pixels), pixels.sum()),
    }
    return {key: float(value) for key, value in scores.items() if value is not None}


def _rank_auc(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    if not positives.any() or not negatives.any():
        return None
    below = negatives.cumsum() - negatives / 2
    return float(positives @ below / (positives.sum() * negatives.sum()))


def _judd(fixations: np.ndarray, fixated: np.ndarray, unfixated: np.ndarray) -> float | None:
    """The rank AUC, plus the corners that a curve drawn only through the fixations cuts."""
    exact = _rank_auc(fixations, unfixated)
    if exact is None:
        return None
    used = np.flatnonzero(fixated)[::-1]
    # In a random order, the last of a level's k fixated pixels has 1 / (k + 1) of the rest below.
    at_or_above = unfixated[::-1].cumsum()[::-1]
    reached = (at_or_above - unfixated / (fixated + 1))[used] / unfixated.sum()
    steps = fixations[used] / fixated[used] / fixations.sum()
    return exact + float(steps @ np.diff(reached, prepend=0)) / 2


def _borji(values: np.ndarray, fixations: np.ndarray, pixels: np.ndarray) -> float | None:
    """Trapezoids between thresholds are the rank AUC of the map cut into those steps."""
    low, high = values[np.flatnonzero(pixels)[[0, -1]]]
    steps = np.floor((values - low) * 10 / (high - low or 1)).clip(0, 10).astype(int)
    return _rank_auc(np.bincount(steps, fixations), np.bincount(steps, pixels))


def _as_densities(
    values: np.ndarray, pixels: np.ndarray, cells: Sequence[Cells]
) -> dict[str, float]:
    """CC, SIM and KL of a map that has so many `pixels` at each of these `values`."""
    density, z_scores, size = _density(values, pixels), _z_scores(values, pixels), pixels.sum()
    total = sum(np.sum(count * truth, dtype=float) for _, truth, count in cells)
    sums = np.zeros(4)
    for index, truth, count in cells:
        p, q = density[index], truth.astype(float) / total
        spread = q * size - 1
        divergence = q * np.log(EPSILON + q / (p + EPSILON))
        terms = np.minimum(p, q), divergence, z_scores[index] * spread, spread**2
        sums += [np.sum(count * term) for term in terms]
    sim, kl, products, squares = sums.tolist()
    is_uniform = squares < 1e-24 * size  # but for rounding
    return {"sim": sim, "kl": kl} | ({} if is_uniform else {"cc": products / sqrt(squares * size)})


def _z_scores(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """With the population deviation. All 0 for a constant map."""
    if not np.ptp(values[pixels > 0]):
        return np.zeros_like(values)
    spread = values - pixels @ values / pixels.sum()
    return spread / np.sqrt(pixels @ spread**2 / pixels.sum())


def _density(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each pixel's share. Negative maps are shifted up, and a map of zeros is uniform."""
    values = values - min(values.min(), 0)
    total = pixels @ values
    return values / total if total else np.full_like(values, 1 / pixels.sum())


def _bits(density: np.ndarray, pixels: float) -> np.ndarray:
    return np.log2((1 - UNIFORM_SHARE) * density * pixels + UNIFORM_SHARE)
