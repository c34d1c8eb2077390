"""Transforms between two views, without looking at their pixels.

A matrix is 3x3 and takes reference (x, y, 1) to the same point in the moving view. Whole numbers
are pixel centres. A shape is (rows, columns, ...), as an array gives it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from msod_site.errors import UserError

Shape = Sequence[int]
TOLERANCE = 0.004  # of the longer side: an offset that begins to show in a mask


@dataclass(frozen=True)
class Alignment:
    matrix: np.ndarray
    confident: bool


def transform(matrix: ArrayLike, points: np.ndarray) -> np.ndarray:
    """Where (n, 2) points land."""
    mapped = np.column_stack([points, np.ones(len(points))]) @ np.asarray(matrix).T
    return mapped[:, :2] / mapped[:, 2:]


def corners(shape: Shape) -> np.ndarray:
    return np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]) * (shape[1] - 1, shape[0] - 1)


def stretch(reference_shape: Shape, moving_shape: Shape) -> np.ndarray:
    """No alignment: the moving view stretched over the reference grid."""
    across, down = moving_shape[1] / reference_shape[1], moving_shape[0] / reference_shape[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def centred(
    reference_shape: Shape, moving_shape: Shape, scale: float, degrees: float = 0
) -> np.ndarray:
    """The similarity that takes the centre of one view to the centre of the other."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    matrix[:2, 2] = corners(moving_shape)[2] / 2 - matrix[:2, :2] @ corners(reference_shape)[2] / 2
    return matrix


def zoom_of(matrix: np.ndarray) -> float:
    """Moving pixels per reference pixel."""
    return float(abs(np.linalg.det(matrix[:2, :2]))) ** 0.5


def corner_distances(first: ArrayLike, second: ArrayLike, shape: Shape) -> np.ndarray:
    """How far apart two transforms are at each corner of the reference, in reference pixels."""
    points = corners(shape)
    back = np.linalg.inv(np.asarray(second, float)) @ np.asarray(first, float)
    return np.linalg.norm(transform(back, points) - points, axis=1)


def largest_shift(matrix: ArrayLike, reference_shape: Shape, moving_shape: Shape) -> float:
    """How far a transform is from no alignment, in reference pixels."""
    unaligned = stretch(reference_shape, moving_shape)
    return float(corner_distances(matrix, unaligned, reference_shape).max())


def combine(alignments: Sequence[Alignment], shape: Shape) -> Alignment:
    """One transform for a rig, from estimates on its pairs; `shape` is the reference's.

    It is the median of the confident estimates that lie near the most central one, and is itself
    confident when at least two in three of them do.
    """
    if not alignments:
        raise UserError("There are no pairs to estimate the rig's alignment from.")
    sure = [one for one in alignments if one.confident]
    matrices = [np.asarray(one.matrix, float) for one in sure or alignments]
    points = corners(shape)
    landed = np.stack([transform(matrix, points) for matrix in matrices])
    central = matrices[int(abs(landed - np.median(landed, axis=0)).sum(axis=(1, 2)).argmin())]
    apart = np.array([corner_distances(matrix, central, shape).mean() for matrix in matrices])
    agree = apart <= max(3, 0.005 * max(shape[:2]))
    matrix = _through(points, np.median(landed[agree], axis=0), central)
    return Alignment(matrix, bool(sure) and bool(agree.mean() >= 2 / 3))


def _through(points: np.ndarray, targets: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The transform that takes four points to four targets, affine if `near` is."""
    if not near[2, :2].any():
        return _affine(points, targets)
    return cv2.getPerspectiveTransform(points.astype(np.float32), targets.astype(np.float32))


def _affine(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    design = np.column_stack([points, np.ones(len(points))])
    return np.vstack([np.linalg.lstsq(design, targets)[0].T, (0, 0, 1)])


def from_points(
    reference_points: ArrayLike,
    moving_points: ArrayLike,
    reference_shape: Shape,
    moving_shape: Shape,
) -> np.ndarray:
    """The transform that a person's point pairs (x, y) describe.

    One pair shifts the stretched view, two give a similarity and more a least-squares affine fit.
    """
    points, targets = _as_points(reference_points), _as_points(moving_points)
    if len(points) != len(targets):
        raise UserError("Each point needs a partner in the other view.")
    if len(points) == 1:
        matrix = stretch(reference_shape, moving_shape)
        matrix[:2, 2] += targets[0] - transform(matrix, points)[0]
        return matrix
    _require_spread(points)
    _require_spread(targets)
    if len(points) == 2:
        # Pixels are square in both views, so a right angle in one is a right angle in the other.
        points, targets = (
            np.vstack([pair, pair[0] + (pair[1] - pair[0])[::-1] * (-1, 1)])
            for pair in (points, targets)
        )
    matrix = _affine(points, targets)
    widest, narrowest = np.linalg.svd(matrix[:2, :2], compute_uv=False)
    if narrowest <= widest / 10:
        raise UserError("These points would flatten the image. Check that each pair matches.")
    return matrix


def _as_points(values: ArrayLike) -> np.ndarray:
    refusal = UserError("Set at least one pair of points, each with an x and a y.")
    try:
        points = np.asarray(values, float)
    except (TypeError, ValueError):
        raise refusal from None
    if points.shape[1:] != (2,) or not points.size or not (abs(points) < 1e7).all():
        raise refusal
    return points


def _require_spread(points: np.ndarray) -> None:
    along, across = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    if along < 2:
        raise UserError("The points are in the same place. Set them far apart.")
    if len(points) > 2 and across < max(1, along / 50):
        raise UserError("The points lie on one line. Set one well away from it.")
