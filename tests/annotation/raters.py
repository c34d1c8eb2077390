"""A simulated team, with two poor raters in it."""

import cv2
import numpy as np

from datasets.imaging.synthetic import simulate_rater

CAST = ["careful-1", "careful-2", "careful-3", "over-painter", "careless"]


def simulated(style, mask, seed):
    """What one of `CAST` would draw for a true mask. Their slips grow with the object."""
    rng = np.random.default_rng([seed, CAST.index(style)])
    drawn = simulate_rater(mask, int(rng.integers(2**31)), care=0 if style == "careless" else 0.8)
    if style == "over-painter":
        margin = rng.uniform(0.03, 0.1) * np.sqrt(np.count_nonzero(mask))
        return (cv2.distanceTransform(1 - drawn, cv2.DIST_L2, 5) <= margin).astype(np.uint8)
    if style == "careless" and drawn.any() and rng.random() < 0.5:  # Forgets one end.
        rows, columns = np.nonzero(drawn)
        angle = rng.uniform(0, 2 * np.pi)
        along = rows * np.sin(angle) + columns * np.cos(angle)
        forgotten = along > np.quantile(along, rng.uniform(0.6, 0.9))
        drawn[rows[forgotten], columns[forgotten]] = 0
    return drawn
