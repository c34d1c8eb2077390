"""The front end that ITTI and GBVS share in Harel's toolbox: pyramids, orientations, the finish."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from modeling.detectors.maps import Shape, at_least, bicubic, blurred, resized, stretched

LEAST_SIDE = 128
NOISE = 1e-5  # Features are of the order of 1, so anything smaller is rounding error.
_HALVING = np.array([1, 5, 10, 10, 5, 1], np.float32) / 32
_GABOR_RADIUS = 13

Pyramid = list[np.ndarray]
"""Level n has 1/2ⁿ of the size. Levels 0 and 1 are never used, so the list starts at level 2."""


def pyramid(plane: np.ndarray, top: int) -> Pyramid:
    """Levels 2 to `top`. A side under 128 pixels is first stretched to that."""
    level = resized(plane, at_least(plane.shape, LEAST_SIDE))
    levels = []
    for _ in range(top):
        level = halved(level)
        levels.append(level)
    return levels[1:]


def halved(plane: np.ndarray) -> np.ndarray:
    """Output k covers inputs 2k-2 to 2k+3. Taps outside the image carry no weight."""
    if min(plane.shape) <= 10:
        return plane
    smooth = cv2.sepFilter2D(
        plane, -1, _HALVING, _HALVING, anchor=(2, 2), borderType=cv2.BORDER_CONSTANT
    )
    down, across = (np.convolve(np.ones(side, "f4"), _HALVING)[3:-3:2] for side in plane.shape)
    return smooth[:-1:2, :-1:2] / np.outer(down, across)


def faded(plane: np.ndarray, border: int) -> np.ndarray:
    """The k-th row and column from each edge are multiplied by k / (border + 1)."""
    border = min(border, min(plane.shape) // 2)
    counts = (np.arange(1, side + 1, dtype=np.float32) for side in plane.shape)
    down, across = (np.minimum(np.minimum(k, k[::-1]) / (border + 1), 1) for k in counts)
    return plane * np.outer(down, across)


def orientations(intensity: Pyramid) -> list[Pyramid]:
    """Gabor energy at 0°, 45°, 90° and 135°."""
    return [[_energy(level, pair) for level in intensity] for pair in _gabor_pairs()]


def _energy(plane: np.ndarray, kernels: Sequence[np.ndarray]) -> np.ndarray:
    even, odd = (cv2.filter2D(plane, -1, k, borderType=cv2.BORDER_REPLICATE) for k in kernels)
    return faded(np.abs(even) + np.abs(odd), _GABOR_RADIUS)


@cache
def _gabor_pairs() -> list[list[np.ndarray]]:
    row, column = np.mgrid[-_GABOR_RADIUS : _GABOR_RADIUS + 1, -_GABOR_RADIUS : _GABOR_RADIUS + 1]

    def kernel(angle: float, phase: float) -> np.ndarray:
        u = row * np.cos(angle) - column * np.sin(angle)
        v = row * np.sin(angle) + column * np.cos(angle)
        wave = np.cos(2 * u + phase) * np.exp(-(u**2) / 8 - v**2 / 32)
        wave -= wave.mean()
        return (wave / np.linalg.norm(wave)).astype(np.float32)

    return [[kernel(angle, 0), kernel(angle, np.pi / 2)] for angle in np.arange(4) * np.pi / 4]


def spectral_classes(planes: np.ndarray, top: int) -> list[list[Pyramid]]:
    """Martínez's four classes: Lab, the components, SAM-SID, and the orientations of L*."""
    pyramids = [pyramid(plane, top) for plane in planes]
    return [pyramids[:3], pyramids[3:6], pyramids[6:], orientations(pyramids[0])]


def finished(master: np.ndarray, blur: float, shape: Shape) -> np.ndarray:
    """Fade the borders, blur by a fraction of the grid's long side, and enlarge."""
    sigma = blur * max(master.shape)
    smooth = blurred(stretched(faded(master, 4)), sigma, 2 * int(2 * sigma + 0.5) + 1)
    return stretched(bicubic(stretched(smooth), shape))
