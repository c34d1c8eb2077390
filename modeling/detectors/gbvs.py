"""GBVS: Harel, Koch and Perona, "Graph-based visual saliency", 2006, as in its toolbox."""

from functools import reduce

import cv2
import numpy as np

from modeling.detectors import graphs, harel
from modeling.detectors.harel import Pyramid
from modeling.detectors.maps import Shape, bicubic, fractions, with_long_side

_TOP = 4
_BLUR = 0.02
_KNOTS = (0, 32, 64, 96, 128, 160, 192, 224, 255)
_LINEAR_AT_KNOTS = (
    (0.025, 0.029, 0.057, 0.139, 0.294, 0.493, 0.654, 0.794, 1),
    (0.008, 0.012, 0.044, 0.135, 0.300, 0.501, 0.665, 0.802, 1),
    (0.042, 0.047, 0.084, 0.178, 0.345, 0.529, 0.677, 0.817, 1),
)
_TO_DKL = np.array(
    [[0.4134, 1.3425, 0.2604, -1], [0.6334, -0.3702, -0.2656, 0], [-0.1708, -0.5278, 0.6956, 0]]
)


def saliency(
    rgb: np.ndarray, *, concentrate: bool = False, class_means: bool = False
) -> np.ndarray:
    """From DKL colour, intensity and orientation, each at three scales.

    `concentrate` normalises by the paper's second chain instead of the toolbox's power of 1.5.
    `class_means` gives each class of feature one weight, however many maps it has.
    """
    channels = cv2.split(rgb)
    intensity = harel.pyramid(fractions(reduce(np.maximum, channels)), _TOP)
    levels = zip(*(harel.pyramid(fractions(each), _TOP) for each in channels), strict=True)
    colour = [list(each) for each in zip(*map(_dkl, levels), strict=True)]
    classes = [colour, [intensity], harel.orientations(intensity)]
    return _combined(classes, rgb.shape, concentrate, class_means)


def spectral_saliency(
    planes: np.ndarray, *, concentrate: bool = False, class_means: bool = False
) -> np.ndarray:
    classes = harel.spectral_classes(planes, _TOP)
    return _combined(classes, planes.shape[1:], concentrate, class_means)


def _dkl(rgb: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    linear = [
        np.interp(255 * channel, _KNOTS, curve).astype(np.float32)
        for channel, curve in zip(rgb, _LINEAR_AT_KNOTS, strict=True)
    ]
    return list(cv2.split(cv2.transform(cv2.merge(linear), _TO_DKL)))


def _combined(
    classes: list[list[Pyramid]], shape: Shape, concentrate: bool, class_means: bool
) -> np.ndarray:
    grid = with_long_side(shape, graphs.GRID_SIDE)
    master = np.zeros(grid, np.float32)
    for features in classes:
        active = [graphs.activation(bicubic(each, grid)) for levels in features for each in levels]
        maps = [graphs.concentrated(each) if concentrate else each**1.5 for each in active]
        master += np.mean(maps, axis=0) if class_means else np.sum(maps, axis=0)
    return harel.finished(master, _BLUR, shape)
