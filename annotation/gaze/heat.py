"""Dwell time as a picture."""

import cv2
import numpy as np

from annotation.gaze.consistency import coarse
from datasets.formats.fixations import Fixations


def heat_map(
    fixations: Fixations, shape: tuple[int, int], sigma: float, max_side: int
) -> np.ndarray:
    """RGBA to lay over the image: clear where nobody looked, through purple to yellow."""
    scale = min(max_side / max(shape), 1)
    points, grid = coarse(fixations, shape, scale)
    density = points.density(grid, sigma * scale)
    levels = np.rint(density * (255 / (density.max() or 1))).astype(np.uint8)
    ramp = np.linspace(0, 1, 256)
    # The scale's black start would read as a shadow in the picture.
    colours = cv2.applyColorMap((60 + 195 * ramp).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = (200 * np.minimum(3.5 * ramp, 1)).astype(np.uint8)
    return np.column_stack([colours.reshape(256, 3)[:, ::-1], opacity])[levels]
