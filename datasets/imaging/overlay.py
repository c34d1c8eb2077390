"""Masks as pictures."""

import cv2
import numpy as np

AMBER = (240, 170, 20)
_FILL_OPACITY = 70


def binary(labels: np.ndarray) -> np.ndarray:
    """uint8: 255 where salient and 0 elsewhere, which is how other tools expect a mask."""
    return (labels > 0).view(np.uint8) * np.uint8(255)


def overlay(labels: np.ndarray, max_side: int | None = None) -> np.ndarray:
    """RGBA to lay over the image: a light fill with a solid outline."""
    salient = binary(labels)
    scale = max_side / max(labels.shape) if max_side else 1
    if scale < 1:
        size = [max(round(side * scale), 1) for side in labels.shape[::-1]]
        # Any touched pixel counts, so that a small object stays visible in a thumbnail.
        salient = binary(cv2.resize(salient, size, interpolation=cv2.INTER_AREA))
    width = max(1, round(max(salient.shape) / 500), 2 * (scale < 1))
    inside = cv2.erode(salient, np.ones((3, 3), np.uint8), iterations=width)
    alpha = np.where(inside, np.uint8(_FILL_OPACITY), salient)
    return cv2.merge([*(np.full_like(alpha, channel) for channel in AMBER), alpha])


def on_common_grid(labels: np.ndarray) -> np.ndarray:
    """float32 (150, 200): the salient share of each cell, whatever the mask's size and shape."""
    return cv2.resize(binary(labels), (200, 150), interpolation=cv2.INTER_AREA) / np.float32(255)


def heat_map(shares: np.ndarray) -> np.ndarray:
    """RGB, from black at 0 to pale yellow at the largest value."""
    levels = np.rint(shares * (255 / (shares.max() or 1))).astype(np.uint8)
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
