"""Finding candidate objects where fixations gather, with nobody drawing."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from annotation.assist.superpixels import Superpixels
from annotation.gaze.regions import Region, pooled
from datasets.formats.fixations import Fixations

MOST_CLUSTERS = 16
_LEAST_SHARE = 0.015
_SHIFTS = 25
_MOST_STARTS = 500
_BACKDROP_AREA, _BACKDROP_BORDER = 0.6, 0.25
_SPECK = 0.1
_ALIKE, _LEAK, _LEVEL = 8.0, 0.02, 0.25


class Cluster(NamedTuple):
    x: float
    y: float
    members: np.ndarray
    """Which of the fixations are in it."""


def clusters(fixations: Fixations, degree: float) -> list[Cluster]:
    """The peaks of the dwell time, by mean shift, most looked at first. `degree` is in pixels."""
    points, weights = np.column_stack([fixations.x, fixations.y]), fixations.duration_ms
    if not weights.any():
        return []
    modes = points[weights > 0]
    modes = modes[:: -(-len(modes) // _MOST_STARTS)]
    for _ in range(_SHIFTS):
        pull = weights * np.exp(-_squared_gaps(modes, points) / degree**2)
        modes = pull @ points / pull.sum(1, keepdims=True)
    peaks: list[np.ndarray] = []
    for mode in modes[np.argsort(-pull.sum(1), kind="stable")]:
        if all(np.hypot(*(mode - peak)) > degree for peak in peaks):
            peaks.append(mode)
    nearest = _squared_gaps(np.array(peaks), points).argmin(0)
    shares = np.bincount(nearest, weights, len(peaks)) / weights.sum()
    order = np.argsort(-shares, kind="stable")[:MOST_CLUSTERS]
    chosen = [index for index in order if shares[index] >= _LEAST_SHARE]
    return [Cluster(float(peaks[at][0]), float(peaks[at][1]), nearest == at) for at in chosen]


def prompted(
    fixations: Fixations,
    degree: float,
    shape: tuple[int, int],
    segment: Callable[[float, float], np.ndarray],
) -> list[Region]:
    """What `segment(x, y)`, such as a click in SAM, gives at each cluster."""
    found = [Region.of(segment(one.x, one.y)) for one in clusters(fixations, degree)]
    return _objects(found, shape)


def grown(fixations: Fixations, degree: float, cut: Superpixels) -> list[Region]:
    """Each cluster's dwell time spreads over the superpixels, and hardly across an edge.

    The cells that it fills make the object.
    """
    from scipy.ndimage import find_objects

    boxes = find_objects(cut.cells + 1)
    first, second = cut.borders[:, :2].astype(int).T
    links = np.zeros((len(boxes), len(boxes)))
    links[first, second] = links[second, first] = np.exp(-cut.borders[:, 2] / _ALIKE)
    spread = np.linalg.inv(np.diag(links.sum(1) + _LEAK) - links)
    # Seen from its own cell every fixation counts alike, however walled in that cell is.
    spread /= spread.diagonal()
    cells, found = cut.cells[fixations.pixels()], []
    for one in clusters(fixations, degree):
        level = spread[:, cells[one.members]] @ fixations.duration_ms[one.members]
        full = level >= _LEVEL * level.max()
        if around := [box for box, is_full in zip(boxes, full, strict=True) if box and is_full]:
            top, left = (min(box[axis].start for box in around) for axis in (0, 1))
            bottom, right = (max(box[axis].stop for box in around) for axis in (0, 1))
            found.append(Region(top, left, _filled(full[cut.cells[top:bottom, left:right]])))
    return _objects(found, cut.cells.shape)


def _objects(found: list[Region], shape: tuple[int, int]) -> list[Region]:
    things = (one for one in found if one.area and not _is_backdrop(one, shape))
    return pooled(map(_without_specks, things), shape)


def _is_backdrop(region: Region, shape: tuple[int, int]) -> bool:
    """Sky, walls and floors fill most of a picture, run along its border, or cross it."""
    mask, columns = region.on(shape), region.window[1]
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    crosses = max(columns.start, shape[1] - columns.stop) <= shape[1] // 100
    return crosses or region.area > _BACKDROP_AREA * mask.size or border.mean() > _BACKDROP_BORDER


def _without_specks(region: Region) -> Region:
    """Each speck would gather all the fixations within the tolerance of it."""
    pieces: np.ndarray = cv2.connectedComponents(region.pixels.view(np.uint8))[1]
    areas = np.bincount(pieces.ravel())
    areas[0] = 0
    kept = Region.of((areas >= _SPECK * areas.max())[pieces])
    return Region(region.top + kept.top, region.left + kept.left, kept.pixels)


def _filled(mask: np.ndarray) -> np.ndarray:
    outlines = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, (1,), cv2.FILLED) != 0


def _squared_gaps(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (some[:, :1] - others[:, 0]) ** 2 + (some[:, 1:] - others[:, 1]) ** 2
