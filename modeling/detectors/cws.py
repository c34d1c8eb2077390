"""CWS: Fu, Cao and Tu, "Cluster-based co-saliency detection", 2013, on a single image."""

import cv2
import numpy as np

from modeling.detectors.maps import bicubic, distances, lab

_SIDE = 300
_CLUSTERS = 6
_MOST_ROUNDS = 500


def saliency(rgb: np.ndarray) -> np.ndarray:
    """Each colour cluster's contrast times its closeness to the centre. The floor is 0.135."""
    colours = np.rint(lab(bicubic(rgb, (_SIDE, _SIDE)))).reshape(-1, 3)
    # Clustering the distinct colours, weighted by their counts, gives the same clusters sooner.
    codes = (colours.astype(np.int32) + 128) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    _, first, which, counts = np.unique(codes, True, True, True)
    clusters, centres = k_means(colours[first].astype(np.float64), counts)
    if len(centres) == 1:
        return np.zeros(rgb.shape[:2], np.float32)
    labels = clusters[which]
    sizes = np.bincount(labels)
    contrast = distances(centres, centres) @ sizes
    offsets = np.arange(_SIDE) - (_SIDE - 1) / 2
    remoteness = np.bincount(labels, np.hypot.outer(offsets, offsets).ravel()) / sizes
    position = np.exp(-(remoteness**2) / (2 * _SIDE**2))
    painted = (_bell(contrast) * _bell(position)).astype(np.float32)[labels].reshape(_SIDE, _SIDE)
    smooth = cv2.GaussianBlur(painted, (3, 3), 3, borderType=cv2.BORDER_CONSTANT)
    return bicubic(_bell(smooth), rgb.shape).clip(0, 1)


def _bell(values: np.ndarray) -> np.ndarray:
    """The authors' Gaussian normalisation: 1 at the maximum and e⁻² at the minimum."""
    return np.exp(-2 * ((values - values.max()) / (np.ptp(values) or 1)) ** 2)


def k_means(points: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cluster and the clusters' centres, none of them empty."""
    centres, labels = _seeds(points, counts), np.full(len(points), -1)
    weighted = points.T * counts
    for _ in range(_MOST_ROUNDS):
        nearest = (points @ (-2 * centres.T) + (centres**2).sum(axis=1)).argmin(axis=1)
        if np.array_equal(nearest, labels):
            break
        sizes = np.bincount(nearest, counts)
        labels = nearest if sizes.all() else (np.cumsum(sizes > 0) - 1)[nearest]
        centres = np.column_stack([np.bincount(labels, each) for each in weighted])
        centres /= sizes[sizes > 0, None]
    return labels, centres


def _seeds(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """As k-means++, but with odds that grow with the distance instead of its square."""
    rng = np.random.default_rng(0)
    chosen, odds, gap = [], counts.astype(np.float64), np.full(len(points), np.inf)
    for _ in range(min(_CLUSTERS, len(points))):
        chosen.append(rng.choice(len(points), p=odds / odds.sum()))
        gap = np.minimum(gap, distances(points, points[chosen[-1:]])[:, 0])
        odds = counts * gap
    return points[chosen]
