"""Pairs in which only one view says which way up it is."""

from collections.abc import Sequence

import numpy as np

from datasets.formats.images import upright
from datasets.imaging.alignment.geometry import Shape, stretch
from datasets.imaging.alignment.search import correlate
from datasets.imaging.alignment.structure import SMALLEST, View, fitted, glance

_SIDE = 176
_CHANCE = 7  # unrelated views seldom score this


def best_orientation(reference: np.ndarray, moving: np.ndarray, candidates: Sequence[int]) -> int:
    """Which of these EXIF orientations, applied to `moving`, lays it over the reference.

    Aspect decides, then shared structure. If neither tells, the earliest candidate wins.
    """
    stretches = [stretch(reference.shape, _upright_shape(one, moving.shape)) for one in candidates]
    squeeze = [abs(np.log(matrix[0, 0] / matrix[1, 1])) for matrix in stretches]
    fitting = [one for one, by in zip(candidates, squeeze, strict=True) if by < min(squeeze) + 0.15]
    if len(fitting) == 1 or min(*reference.shape[:2], *moving.shape[:2]) < SMALLEST:
        return fitting[0]
    first, second = (glance(view, fitted(view.shape, _SIDE)) for view in (reference, moving))
    fixed = View(first, _SIDE)
    scores = [_score(fixed, View(upright(second, one), _SIDE)) for one in fitting]
    return fitting[int(np.argmax(scores)) if max(scores) > max(_CHANCE, 1.15 * scores[0]) else 0]


def _score(reference: View, moving: View) -> float:
    return correlate(reference, moving, stretch(reference.shape, moving.shape), 2, 1)[0][0]


def _upright_shape(orientation: int, shape: Shape) -> Shape:
    return (shape[1], shape[0]) if orientation >= 5 else shape[:2]


def orientation_matrix(orientation: int, reference_shape: Shape, moving_shape: Shape) -> np.ndarray:
    """The alignment that shows the moving view upright. Its shape is the one before turning."""
    # Following the corners through `upright` keeps the two in step.
    right, bottom = moving_shape[1] - 1, moving_shape[0] - 1
    places = upright(np.array([[(0, 0), (right, 0)], [(0, bottom), (right, bottom)]]), orientation)
    origin = places[0, 0]
    turn = np.eye(3)
    turn[:2] = np.column_stack(
        [np.sign(places[0, 1] - origin), np.sign(places[1, 0] - origin), origin]
    )
    return turn @ stretch(reference_shape, _upright_shape(orientation, moving_shape))
