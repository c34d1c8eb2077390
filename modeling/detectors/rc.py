"""RC: Cheng, Mitra, Huang, Torr and Hu, "Global contrast based salient region detection", 2015.

The authors mention related patents, which may apply.
"""

from typing import NamedTuple

import cv2
import numpy as np

from modeling.detectors.maps import (
    distances,
    fractions,
    lab,
    positions,
    region_means,
    resized,
    stretched,
    within,
)
from modeling.detectors.segmentation import graph_segments

_MOST_PIXELS = 1024 * 768  # Regions are compared pairwise, and their number grows with the area.
_BINS = 12
_COVERAGE = 0.95
_BORDER = 0.02


class Palette(NamedTuple):
    indices: np.ndarray  # (rows, columns)
    colours: np.ndarray  # (colours, 3), Lab, the most frequent first
    counts: np.ndarray  # (colours,)


def saliency(rgb: np.ndarray) -> np.ndarray:
    """Each region's colour contrast with the others, weighted by their size and nearness."""
    return resized(_saliency(resized(rgb, within(rgb.shape, _MOST_PIXELS))), rgb.shape)


def _saliency(rgb: np.ndarray) -> np.ndarray:
    palette = quantised(rgb)
    if len(palette.colours) <= 2:
        return (palette.indices == 1).astype(np.float32)
    regions = graph_segments(lab(rgb), sigma=0.5, scale=50, least=200)
    colours = len(palette.colours)
    cells = (regions * colours + palette.indices).ravel()
    # Everything below follows from how many pixels of each colour each region has.
    counts = np.bincount(cells, minlength=(regions.max() + 1) * colours).reshape(-1, colours)
    sizes, gaps = counts.sum(axis=1), distances(palette.colours, palette.colours)
    shares = counts / sizes[:, None]
    background = _background(regions)
    by_region = stretched(_contrast(regions, sizes, shares @ gaps @ shares.T))
    painted = np.where(background, np.float32(0), by_region[regions])
    by_colour = _smoothed(stretched(region_means(palette.indices, [painted])[0]), gaps, palette)
    painted = np.where(background, np.float32(0), stretched(shares @ by_colour)[regions])
    return cv2.GaussianBlur(painted, (3, 3), 0)


def quantised(rgb: np.ndarray) -> Palette:
    """The commonest of 12³ colour bins, which take in the pixels of the rarest twentieth."""
    steps = cv2.LUT(rgb, (np.arange(256) / 255 * (_BINS - 1e-4)).astype(np.int16))
    bins = cv2.transform(steps, np.array([[_BINS**2, _BINS, 1]], np.float32)).astype(np.intp)
    counts = np.bincount(bins.ravel(), minlength=_BINS**3)
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    enough = np.searchsorted(np.cumsum(counts[used]), _COVERAGE * bins.size) + 1
    places = np.column_stack(np.unravel_index(used, (_BINS,) * 3))
    nearest = np.zeros(_BINS**3, np.intp)
    nearest[used] = distances(places, places[: np.clip(enough, 10, 256)]).argmin(axis=1)
    indices = nearest[bins]
    means = region_means(indices, cv2.split(fractions(rgb))).T.astype(np.float32)
    return Palette(indices, lab(means[None])[0].astype(np.float64), np.bincount(indices.ravel()))


def _contrast(regions: np.ndarray, sizes: np.ndarray, unlike: np.ndarray) -> np.ndarray:
    where = positions(regions.shape)
    centroids = region_means(regions, where).T
    off_centre = region_means(regions, [np.abs(each - 0.5) for each in where])
    weights = sizes * np.exp(-(distances(centroids, centroids) ** 2) / 0.4)
    np.fill_diagonal(weights, 0)
    return np.exp(-9 * (off_centre**2).sum(axis=0)) * (weights * unlike).sum(axis=1)


def _background(regions: np.ndarray) -> np.ndarray:
    """The border strips, and the regions that lie along them for much of their extent."""
    pixels = np.meshgrid(*map(np.arange, regions.shape), indexing="ij")
    centres = region_means(regions, pixels)
    deviations = [np.abs(each - mean[regions]) for each, mean in zip(pixels, centres, strict=True)]
    tall, wide = region_means(regions, deviations).clip(1e-9)
    thick_rows, thick_columns = (int(_BORDER * side + 0.5) for side in regions.shape)
    rows, columns = regions.shape
    ends = (pixels[0] < thick_rows) | (pixels[0] >= rows - thick_rows)
    sides = (pixels[1] < thick_columns) | (pixels[1] >= columns - thick_columns)
    # As in the authors' code, each pair of strips is divided by the other pair's thickness.
    along = np.bincount(regions[sides], minlength=len(tall)) / (4 * max(thick_rows, 1) * tall)
    along += np.bincount(regions[ends], minlength=len(wide)) / (4 * max(thick_columns, 1) * wide)
    return (along > 0.4)[regions] | ends | sides


def _smoothed(values: np.ndarray, gaps: np.ndarray, palette: Palette) -> np.ndarray:
    """Each colour takes a weighted mean over the nearest tenth of the palette."""
    nearest = np.argsort(gaps, axis=1, kind="stable")[:, : max(2, int(0.1 * len(gaps) + 0.5))]
    near, counts = np.take_along_axis(gaps, nearest, axis=1), palette.counts[nearest]
    total = near.sum(axis=1, keepdims=True).clip(1e-9)
    return stretched((values[nearest] * (1 - near / total) * counts).sum(1) / counts.sum(1))
