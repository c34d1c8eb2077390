"""The superpixels of DCL's segment stream, and the windows over which their features are pooled."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from modeling.detectors.maps import lab
from modeling.detectors.superpixels import superpixels

SCALES = (200, 150, 50)
WINDOWS = 12  # three windows of 2 × 2 parts


def segmentations(rgb: np.ndarray) -> np.ndarray:
    """int16 (3, rows, columns). The numbers run on from one scale to the next."""
    colours, first, scales = lab(cv2.GaussianBlur(rgb, (3, 3), 0)), 0, []
    for count in SCALES:
        scales.append(superpixels(colours, count) + first)
        first = scales[-1].max() + 1
    return np.stack(scales).astype(np.int16)


def pooling_weights(labels: np.ndarray, cells: int) -> np.ndarray:
    """float32 (segments, 12, cells²): what each part of each window takes from each feature cell.

    The windows are the segment within its box, the box that also holds its neighbours, and the
    whole image without the segment. A cell counts by how much of it lies inside.
    """
    side, count = labels.shape[1], int(labels.max()) + 1
    cell = np.arange(side) * cells // side
    places = (cell[:, None] * cells + cell).ravel()
    pairs = labels.reshape(len(labels), -1).astype(np.intp) * cells**2 + places
    covered = np.bincount(pairs.ravel(), minlength=count * cells**2).reshape(count, 1, -1)
    covered = (covered / np.bincount(places)).astype(np.float32)
    boxes = np.array([[(s.start, s.stop) for s in box[1:]] for box in find_objects(labels + 1)])
    boxes = boxes * (cells / side)
    weights = np.hstack(
        [
            _quarters(boxes, cells) * covered,
            _quarters(_with_neighbours(boxes, labels), cells),
            _quarters(np.array([[(0, cells)] * 2]), cells) * (1 - covered),
        ]
    )
    return weights / weights.sum(axis=2, keepdims=True).clip(1e-6)


def _with_neighbours(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    touching = np.eye(len(boxes), dtype=bool)
    touching[labels[:, 1:], labels[:, :-1]] = touching[labels[:, :, 1:], labels[:, :, :-1]] = True
    touching = (touching | touching.T)[..., None]
    starts = np.where(touching, boxes[..., 0], np.inf).min(axis=1)
    return np.stack([starts, np.where(touching, boxes[..., 1], 0).max(axis=1)], axis=-1)


def _quarters(boxes: np.ndarray, cells: int) -> np.ndarray:
    """(boxes, 4, cells²), of boxes as (boxes, axis, start and stop)."""
    cuts = np.stack([boxes[..., 0], boxes.mean(axis=-1), boxes[..., 1]], axis=-1)
    before = (cuts[..., None] - np.arange(cells)).clip(0, 1).astype(np.float32)
    down, across = np.moveaxis(np.diff(before, axis=2), 1, 0)
    return (down[:, :, None, :, None] * across[:, None, :, None, :]).reshape(len(boxes), 4, -1)
