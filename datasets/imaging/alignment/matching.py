"""Where each tile of one edge field is found in another that is already roughly over it."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Matches:
    centres: np.ndarray  # (n, 2) x, y of each tile
    shifts: np.ndarray  # (n, 2) from there to its best match
    peaks: np.ndarray  # (n,) correlation at the best match
    unshifted: np.ndarray  # (n,) correlation where the tile lies now
    sharpness: np.ndarray  # (n, 2, 2) curvature of the peak; a straight edge fixes one axis only


def match_tiles(
    reference: np.ndarray, moving: np.ndarray, *, tile: int, step: int, reach: int
) -> Matches:
    """Match square tiles, about `step` apart, looking `reach` pixels each way."""
    rows, columns = reference.shape[:2]
    tile = min(tile, rows, columns)
    padded = cv2.copyMakeBorder(moving, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    tops, lefts = (
        np.linspace(0, size - tile, round((size - tile) / step) + 1).round().astype(int)
        for size in (rows, columns)
    )
    origins = [(left, top) for top in tops for left in lefts]
    window = tile + 2 * reach
    surfaces = np.stack(
        [
            _correlate(
                reference[y : y + tile, x : x + tile], padded[y : y + window, x : x + window]
            )
            for x, y in origins
        ]
    )
    places, peaks, sharpness = _summits(surfaces)
    centres = np.array(origins) + (tile - 1) / 2
    return Matches(centres, places - reach, peaks, surfaces[:, reach, reach], sharpness)


def _correlate(tile: np.ndarray, window: np.ndarray) -> np.ndarray:
    margin = (len(window) - len(tile)) // 2
    # The floor keeps a blank tile's rounding errors from looking like a match.
    floor = 0.03 * len(tile)
    norm = max(cv2.norm(tile), floor) * max(cv2.norm(window[margin:-margin, margin:-margin]), floor)
    return cv2.matchTemplate(window, tile, cv2.TM_CCORR) / norm


def _summits(surfaces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each surface's highest point to a fraction of a pixel, its height and its curvature."""
    count, size = surfaces.shape[:2]
    inner = surfaces[:, 1:-1, 1:-1].reshape(count, -1)
    row, column = np.divmod(inner.argmax(axis=1), size - 2)

    def at(down: int, across: int) -> np.ndarray:
        return surfaces[np.arange(count), row + 1 + down, column + 1 + across].astype(float)

    peak = at(0, 0)
    slope = np.column_stack([at(0, 1) - at(0, -1), at(1, 0) - at(-1, 0)]) / 2
    twist = (at(1, -1) + at(-1, 1) - at(1, 1) - at(-1, -1)) / 4
    bends = [2 * peak - at(0, 1) - at(0, -1), twist, twist, 2 * peak - at(1, 0) - at(-1, 0)]
    values, axes = np.linalg.eigh(np.stack(bends, axis=1).reshape(count, 2, 2))
    curvature = (axes * values.clip(1e-4)[:, None]) @ axes.transpose(0, 2, 1)
    offset = np.linalg.solve(curvature, slope[..., None])[..., 0].clip(-0.7, 0.7)
    return np.column_stack([column, row]) + 1 + offset, peak, curvature
