"""How well raters agree. Two empty masks agree fully, and no figure is ever NaN."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from annotation.consensus.votes import Votes

BOUNDARY_TOLERANCE = 0.008
"""How far apart two outlines may run and still match, as a share of the image's diagonal."""
_CELL_DIAGONAL = 1.42


def pairwise_iou(votes: Votes) -> np.ndarray:
    """(raters, raters), symmetric, 0 to 1."""
    both = (votes.patterns.T * votes.counts) @ votes.patterns
    areas = both.diagonal()
    return _share(both, areas[:, None] + areas - both)


def mean_of_pairs(matrix: np.ndarray) -> float:
    """Of a symmetric matrix over two raters or more."""
    return float(matrix[np.triu_indices(len(matrix), 1)].mean())


def leave_one_out(votes: Votes) -> np.ndarray:
    """(raters,): each one's IoU with the majority of the others.

    Where the others are evenly split, a pixel counts half. Calling it background would favour
    whoever draws least.
    """
    others = votes.tally[:, None] - votes.patterns
    verdict = (np.sign(2 * others - (votes.raters - 1)) + 1) / 2
    both, either = np.minimum(verdict, votes.patterns), np.maximum(verdict, votes.patterns)
    return _share(votes.counts @ both, votes.counts @ either)


def fleiss_kappa(votes: Votes) -> float:
    """Fleiss' kappa over two raters or more, with pixels as the subjects. 1 if all votes match."""
    raters, tally = votes.raters, votes.tally
    split = np.average(tally * (raters - tally), weights=votes.counts) / (raters * (raters - 1))
    salient = np.average(tally, weights=votes.counts) / raters
    return float(1 - split / (salient * (1 - salient))) if split else 1.0


def mostly_agree(iou: np.ndarray, threshold: float) -> bool:
    """Whether more than half of the raters have a colleague whose mask matches theirs."""
    matched = ((iou >= threshold) & ~np.eye(len(iou), dtype=bool)).any(axis=1)
    return bool(2 * matched.sum() > len(iou))


def boundary_f(masks: Sequence[np.ndarray]) -> np.ndarray:
    """(raters, raters): the F-measure of each pair of outlines, within `BOUNDARY_TOLERANCE`.

    An outline is the salient pixels with a 4-neighbour in the background. The image's edge is no
    outline, so masks that have none match only if both are empty or both are full.
    """
    radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*masks[0].shape))
    outlines = [_outline(mask) for mask in masks]
    lengths = np.array([each.shape[1] for each in outlines])
    points, owners = np.hstack(outlines), np.repeat(np.arange(len(masks)), lengths)
    # Dilating costs radius² a pixel, and wins only while that is small.
    within = _near_by_dilating if radius < 16 else _near_by_searching
    near = (within(points, outline, radius, masks[0].shape) for outline in outlines)
    found = np.array([np.bincount(owners[each], minlength=len(masks)) for each in near])
    recall = found / np.maximum(lengths, 1)
    f = 2 * recall * recall.T / np.maximum(recall + recall.T, 1e-12)
    corner = np.array([mask.flat[0] != 0 for mask in masks])
    return np.where(lengths[:, None] + lengths, f, corner[:, None] == corner)


def _outline(mask: np.ndarray) -> np.ndarray:
    """(2, points): rows and columns, in row-major order."""
    salient = (mask != 0).view(np.uint8)
    salient -= cv2.erode(salient, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return np.array(np.divmod(np.flatnonzero(salient.view(bool)), mask.shape[1]))


def _near_by_dilating(
    points: np.ndarray, outline: np.ndarray, radius: int, shape: tuple[int, ...]
) -> np.ndarray:
    """Which points are within `radius` of the outline."""
    drawn = np.zeros(shape, np.uint8)
    drawn[tuple(outline)] = 1
    x, y, width, height = cv2.boundingRect(drawn)
    box = np.s_[max(y - radius, 0) : y + height + radius, max(x - radius, 0) : x + width + radius]
    steps = np.arange(-radius, radius + 1)
    drawn[box] = cv2.dilate(
        drawn[box], (steps[:, None] ** 2 + steps**2 <= radius**2).view(np.uint8)
    )
    return drawn[tuple(points)].view(bool)


def _near_by_searching(
    points: np.ndarray, outline: np.ndarray, radius: int, shape: tuple[int, ...]
) -> np.ndarray:
    """A coarse grid settles most. The rest search the outline along each row of a disc."""
    cell = max(radius // 8, 4)
    grid = np.ones([side // cell + 1 for side in shape], np.uint8)
    grid[tuple(outline // cell)] = 0
    rough = cv2.distanceTransform(grid, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[tuple(points // cell)]
    near = rough <= radius / cell + _CELL_DIAGONAL
    doubtful = np.flatnonzero(near & (rough > radius / cell - _CELL_DIAGONAL))
    stride = shape[1] + radius  # So that no search runs over into the next row.
    keys = np.append(outline[0] * stride + outline[1], np.iinfo(np.int64).max)
    places = points[0] * stride + points[1]
    for down in sorted(range(-radius, radius + 1), key=abs):
        middle, reach = places[doubtful] + down * stride, math.isqrt(radius**2 - down**2)
        doubtful = doubtful[keys[np.searchsorted(keys, middle - reach)] > middle + reach]
    near[doubtful] = False
    return near


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.ones(part.shape), where=whole > 0)
