"""The Markov chains of Harel, Koch and Perona, "Graph-based visual saliency", 2006.

Each chain is reversible, so its equilibrium has a closed form and needs no iteration.
"""

from functools import lru_cache

import numpy as np

from modeling.detectors.harel import NOISE
from modeling.detectors.maps import Shape

GRID_SIDE = 32


def activation(feature: np.ndarray) -> np.ndarray:
    """Where a walker lingers who steps between near cells by how much they differ. Sums to 1."""
    values = feature.ravel()
    if np.ptp(values) <= NOISE:
        return np.full_like(feature, 1 / feature.size)
    nearness, mass = _nearness(feature.shape, 0.15), np.empty_like(values)
    for start in range(0, len(values), 64):  # in pieces that stay in the processor's cache
        rows = slice(start, start + 64)
        unlike = values[rows, None] - values
        mass[rows] = np.vecdot(np.abs(unlike, out=unlike), nearness[rows])
    return (mass / mass.sum()).reshape(feature.shape)


def concentrated(active: np.ndarray) -> np.ndarray:
    """The same for a walker who steps to near cells by how active they are."""
    values = active.ravel().clip(0)
    mass = values * (_nearness(active.shape, 0.06) @ values)
    return (mass / (mass.sum() or 1)).reshape(active.shape)


@lru_cache(maxsize=4)
def _nearness(shape: Shape, width: float) -> np.ndarray:
    """(cells, cells): a Gaussian of distance, whose sigma is `width` times the mean side."""
    sigma = width * np.mean(shape)
    gaps = (np.subtract.outer(np.arange(side), np.arange(side)) for side in shape)
    down, across = (np.exp(-(gap**2) / (2 * sigma**2)) for gap in gaps)
    nearness = np.kron(down, across)
    nearness[nearness < 1e-20] = 0  # Subnormal numbers would slow every product.
    return nearness.astype(np.float32)
