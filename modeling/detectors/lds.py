"""LDS: Fang, Li, Tian, Huang and Chen, "Learning discriminative subspaces on random contrasts for
image saliency analysis", 2017."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from modeling.detectors import graphs, stored
from modeling.detectors.maps import (
    Shape,
    at_least,
    bicubic,
    bilinear,
    blurred,
    fractions,
    lab,
    resized,
    stretched,
    with_long_side,
    within,
)

PATCH = 8
LEVELS = 3
SUBSPACES = 20
CHANNELS = {"rgb": 3, "spectral": 7, "control": 7}
_LEAST_SIDE, _MOST_PIXELS = 128, 1024 * 768
_FIRST_BATCH, _MOST_BATCHES = 40, 8


class Model(NamedTuple):
    """The chosen subspaces. Standardising a patch's values is folded into the axes."""

    axes: np.ndarray  # (subspaces, 64 × channels)
    levels: np.ndarray  # (subspaces,), from 0
    weights: np.ndarray  # (subspaces,)


def restore(fitted: stored.Fitted) -> dict[str, Model]:
    def model(form: str) -> Model:
        shapes = (SUBSPACES, PATCH**2 * CHANNELS[form]), (SUBSPACES,), (SUBSPACES,)
        parts = zip(Model._fields, shapes, strict=True)
        return Model(*(stored.checked(fitted.arrays, f"{form}/{k}", shape) for k, shape in parts))

    return {
        each: model(each) for each in CHANNELS if each == "rgb" or f"{each}/axes" in fitted.arrays
    }


def saliency(rgb: np.ndarray, *, model: Model | None = None) -> np.ndarray:
    """Contrast with random rectangles, in the subspaces of patches that a `model` has chosen.

    Without one, the image's own first 20 principal components are used, at the third level.
    """
    return _of_levels(colour_levels(rgb), model, rgb.shape)


def spectral_saliency(planes: np.ndarray, *, model: Model | None = None) -> np.ndarray:
    return _of_levels(spectral_levels(planes), model, planes.shape[1:])


def colour_levels(rgb: np.ndarray) -> list[np.ndarray]:
    levels = _levels(map(fractions, cv2.split(rgb)), rgb.shape)
    return [lab(level.clip(0, 1)) for level in levels]


def spectral_levels(planes: np.ndarray) -> list[np.ndarray]:
    return _levels(planes, planes.shape[1:])


def _levels(channels: Iterable[np.ndarray], shape: Shape) -> list[np.ndarray]:
    """(rows, columns, channels) at the full size, a half and a quarter."""
    rows, columns = at_least(within(shape, _MOST_PIXELS), _LEAST_SIDE)
    planes = [resized(plane, (rows, columns)) for plane in channels]
    levels = [cv2.merge(planes)]
    for level in range(1, LEVELS):
        planes = [blurred(plane, 2.5, 5) for plane in planes]
        levels.append(cv2.merge([bicubic(p, (rows >> level, columns >> level)) for p in planes]))
    return levels


def patches(level: np.ndarray, stride: int = PATCH) -> np.ndarray:
    """(rows, columns, 64 × channels)."""
    windows = sliding_window_view(level, (PATCH, PATCH), axis=(0, 1))[::stride, ::stride]
    return windows.reshape(*windows.shape[:2], -1)


def principal_axes(covariance: np.ndarray) -> np.ndarray:
    """The components of standardised values as rows, largest first, to apply to raw values.

    A component without variance is zeros. So is the loading of a value that barely varies, such as
    a* in a grey image, whose rounding error would otherwise count as much as L*.
    """
    deviations = np.sqrt(covariance.diagonal().clip(0))
    varies = deviations > max(0.005 * deviations.max(), 1e-5)
    scale = np.divide(1, deviations, out=np.zeros_like(deviations), where=varies)
    variances, vectors = np.linalg.eigh(covariance * np.outer(scale, scale))
    return (vectors * (variances > 1e-7) * scale[:, None]).T[::-1].astype(np.float32)


def _own_model(level: np.ndarray) -> Model:
    # Overlapping patches, since a small image has fewer whole ones than a patch has values.
    sample = patches(level, PATCH // 2)
    axes = principal_axes(np.cov(sample.reshape(-1, sample.shape[2]), rowvar=False))
    # Every contrast map is stretched, so with equal weights the late components' noise would win.
    weights = 1 / np.arange(1, SUBSPACES + 1, dtype=np.float32)
    return Model(axes[:SUBSPACES], np.full(SUBSPACES, LEVELS - 1), weights)


def _of_levels(levels: list[np.ndarray], model: Model | None, shape: Shape) -> np.ndarray:
    model = model or _own_model(levels[-1])
    grid = grid_of(levels)
    total = np.zeros(grid, np.float32)
    for index, level in enumerate(levels):
        chosen = (model.levels == index) & (model.weights > 0)
        if chosen.any():
            maps = contrast_maps(level, model.axes[chosen], grid)
            total += np.tensordot(model.weights[chosen], maps, 1)
    small = bicubic(total, with_long_side(grid, graphs.GRID_SIDE))
    focused = bicubic(graphs.concentrated(graphs.concentrated(small)), grid)
    return stretched(bicubic(stretched(blurred(focused, 2.5, 5)), shape))


def grid_of(levels: list[np.ndarray]) -> Shape:
    return levels[0].shape[0] // PATCH, levels[0].shape[1] // PATCH


def contrast_maps(level: np.ndarray, axes: np.ndarray, grid: Shape) -> np.ndarray:
    """(axes, rows, columns) in 0..1: the random contrast of the patches along each axis."""
    values = patches(level)
    projected = (values - values.mean(axis=(0, 1))) @ axes.T
    projected -= projected.min(axis=(0, 1))
    spans = projected.max(axis=(0, 1))
    scale = np.divide(255, spans, out=np.zeros_like(spans), where=spans > 1e-3)
    contrast = np.moveaxis(random_contrast(np.rint(projected * scale)), -1, 0)
    return np.stack([stretched(bilinear(each, grid)) for each in np.ascontiguousarray(contrast)])


def random_contrast(values: np.ndarray) -> np.ndarray:
    """Of (rows, columns, maps) in 0..255. Each map gets ever larger batches until it settles."""
    rng = np.random.default_rng(0)
    running = _batch(values, _FIRST_BATCH, rng)
    unsettled = np.arange(values.shape[2])
    for doubling in range(_MOST_BATCHES):
        batch = _batch(values.take(unsettled, axis=2), _FIRST_BATCH << doubling, rng)
        before = running[..., unsettled]
        running[..., unsettled] = (before + batch) / 2
        change = np.linalg.norm(batch - before, axis=(0, 1)) / values[..., 0].size
        unsettled = unsettled[change > 0.0005 * 255]
        if not len(unsettled):
            break
    return running


def _batch(values: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The mean over rectangles of each cell's distance to the mean inside or outside, if nearer."""
    cells = values[..., 0].size
    sums = np.pad(values, ((1, 0), (1, 0), (0, 0))).cumsum(0).cumsum(1)
    # A small map has few rectangles, and each is drawn many times.
    rectangles, times = np.unique(_rectangles(values.shape, count, rng), return_counts=True, axis=1)
    top, bottom, left, right = rectangles
    areas = ((bottom - top) * (right - left)).astype(np.float32)[:, None]
    inner = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    inside, outside = inner / areas, (sums[-1, -1] - inner) / (cells - areas)
    # The distance to the nearer of two values is ||v - their middle| - half their gap|.
    middles, halves = (inside + outside) / 2, np.abs(inside - outside) / 2
    total = np.zeros_like(values)
    drawn = zip(rectangles.T.tolist(), (times / count).tolist(), middles, halves, strict=True)
    for (y0, y1, x0, x1), share, middle, half in drawn:
        total[y0:y1, x0:x1] += share * np.abs(np.abs(values[y0:y1, x0:x1] - middle) - half)
    return total


def _rectangles(shape: Shape, count: int, rng: np.random.Generator) -> np.ndarray:
    """(4, count): top, bottom, left and right. Each covers over 1% of the map, and not all."""
    found = np.empty((4, 0), np.intp)
    while found.shape[1] < count:
        down, across = (np.sort(rng.integers(side, size=(2, count)), axis=0) for side in shape[:2])
        drawn = np.vstack([down, across]) + np.array([[0], [1], [0], [1]])
        shares = (drawn[1] - drawn[0]) * (drawn[3] - drawn[2]) / (shape[0] * shape[1])
        found = np.hstack([found, drawn[:, (shares > 0.01) & (shares < 1)]])
    return found[:, :count]
