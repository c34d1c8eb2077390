"""How well raters agree. Two empty masks agree fully, and no figure is ever NaN."""

from collections.abc import Sequence

import cv2
import numpy as np

from annotation.consensus.votes import Votes

BOUNDARY_TOLERANCE = 0.008
"""How far apart two outlines may run and still match, as a share of the image's diagonal."""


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
    radius = int(np.ceil(BOUNDARY_TOLERANCE * np.hypot(*masks[0].shape)))
    salient = [(mask != 0).view(np.uint8) for mask in masks]
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    outlines = [mask - cv2.erode(mask, cross) for mask in salient]
    points = [np.flatnonzero(outline.view(bool)) for outline in outlines]
    near = (_near(outline, radius).ravel() for outline in outlines)
    found = np.array([[np.count_nonzero(band[each]) for each in points] for band in near])
    lengths = np.array([len(each) for each in points])
    recall = found / np.maximum(lengths, 1)
    f = 2 * recall * recall.T / np.maximum(recall + recall.T, 1e-12)
    corner = np.array([mask.flat[0] for mask in salient])
    return np.where(lengths[:, None] + lengths, f, corner[:, None] == corner)


def _near(outline: np.ndarray, radius: int) -> np.ndarray:
    """Non-zero within `radius` of the outline."""
    x, y, width, height = cv2.boundingRect(outline)
    near = np.zeros_like(outline)
    if not width:
        return near
    box = np.s_[max(y - radius, 0) : y + height + radius, max(x - radius, 0) : x + width + radius]
    if radius < 16:  # Dilating costs radius² per pixel, and wins only while that is small.
        steps = np.arange(-radius, radius + 1)
        disc = (steps[:, None] ** 2 + steps**2 <= radius**2).view(np.uint8)
        near[box] = cv2.dilate(outline[box], disc)
    else:
        distance = cv2.distanceTransform(1 - outline[box], cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        near[box] = distance <= radius + 1e-3
    return near


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.ones(part.shape), where=whole > 0)
