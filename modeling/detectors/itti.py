"""ITTI: Itti, Koch and Niebur, "A model of saliency-based visual attention", 1998.

This is the version in Harel's toolbox, which Martínez et al. adapted.
"""

import cv2
import numpy as np

from modeling.detectors import harel
from modeling.detectors.harel import Pyramid
from modeling.detectors.maps import Shape, at_least, bicubic, fractions, scaled_shape, stretched

_TOP = 5
_BLUR = 0.03


def saliency(rgb: np.ndarray) -> np.ndarray:
    """From three classes of feature: colour opponency, intensity and orientation."""
    channels = [*cv2.split(rgb)]
    channels.append(cv2.max(cv2.max(channels[0], channels[1]), channels[2]))
    red, green, blue, intensity = (harel.pyramid(fractions(each), _TOP) for each in channels)
    levels = list(zip(red, green, blue, intensity, strict=True))
    colour = [
        [_ratio(b - np.minimum(r, g), i) for r, g, b, i in levels],
        [_ratio(r - g, i) for r, g, _, i in levels],
    ]
    return _combined([colour, [intensity], harel.orientations(intensity)], rgb.shape)


def spectral_saliency(planes: np.ndarray) -> np.ndarray:
    return _combined(harel.spectral_classes(planes, _TOP), planes.shape[1:])


def _ratio(difference: np.ndarray, intensity: np.ndarray) -> np.ndarray:
    zeros = np.zeros_like(intensity)
    return np.divide(np.abs(difference), intensity, out=zeros, where=intensity > 0)


def _combined(classes: list[list[Pyramid]], shape: Shape) -> np.ndarray:
    grid = scaled_shape(at_least(shape, harel.LEAST_SIDE), 1 / 8)
    master = np.zeros(grid, np.float32)
    for features in classes:
        maps = [
            promoted(bicubic((centre - bicubic(surround, centre.shape)) ** 2, grid))
            for levels in features
            for centre, surround in zip(levels[:2], levels[2:], strict=True)
        ]
        master += promoted(np.sum(maps, axis=0))
    return harel.finished(master, _BLUR, shape)


def promoted(feature: np.ndarray) -> np.ndarray:
    """Itti's operator N, which favours a map with one strong peak over one with many."""
    scaled = 10 * stretched(feature, harel.NOISE**2)
    inner = scaled[1:-1, 1:-1]
    neighbours = scaled[:-2, 1:-1], scaled[2:, 1:-1], scaled[1:-1, :-2], scaled[1:-1, 2:]
    peaks = inner[(inner >= 1) & (inner >= np.maximum.reduce(neighbours))]
    if len(peaks) > 1:
        return scaled * (10 - peaks.mean()) ** 2
    return scaled * (100 if len(peaks) else 1)
