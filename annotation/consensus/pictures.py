"""Showing where raters differ."""

import cv2
import numpy as np

from annotation.consensus.votes import Votes

_OUTLINE_SIDE = 1600
_MOST_OUTLINES = 2000
_FEW, _SPLIT = np.array([255, 224, 102, 120]), np.array([232, 30, 140, 215])


def heat_map(votes: Votes, max_side: int | None = None) -> np.ndarray:
    """RGBA to lay over the image: clear where all agree, pale yellow where few differ, and
    magenta where the raters are as evenly split as they can be.
    """
    minority = np.minimum(votes.tally, votes.raters - votes.tally)
    levels = votes.paint(np.rint(minority * 255 / max(votes.raters // 2, 1)).astype(np.uint8))
    ramp = np.linspace(0, 1, 256)[:, None] ** 2
    colours = np.rint(_FEW + ramp * (_SPLIT - _FEW)).astype(np.uint8)
    colours[0, 3] = 0
    return colours[_shrunk(levels, max_side)]


def outline_path(mask: np.ndarray) -> str:
    """SVG path data along the edges of the salient pixels, for the even-odd rule."""
    salient = _shrunk((mask != 0).view(np.uint8), _OUTLINE_SIDE)
    # Contours join pixel centres. At twice the size those lie a quarter pixel from the true edge.
    doubled = cv2.resize(salient, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    parts = []
    for contour in sorted(contours, key=len, reverse=True)[:_MOST_OUTLINES]:
        corners = (contour[:, 0] + 1) // 2
        steps = np.diff(corners, axis=0)
        moves = " ".join(map(str, steps[steps.any(axis=1)].ravel().tolist()))
        parts.append(f"M{corners[0, 0]} {corners[0, 1]}l{moves}z")
    return "".join(parts)


def outline_size(height: int, width: int) -> tuple[int, int]:
    """The width and height that an image spans in the units of `outline_path`."""
    return _fitted(height, width, _OUTLINE_SIDE)


def worst_spot(mask: np.ndarray, other: np.ndarray) -> tuple[int, int]:
    """The x, y deepest inside the area where two masks differ; the centre if they don't."""
    step = max(mask.shape) // 400 + 1
    differs = (mask[::step, ::step] != 0) != (other[::step, ::step] != 0)
    if not differs.any():
        return mask.shape[1] // 2, mask.shape[0] // 2
    depth = cv2.distanceTransform(np.pad(differs, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return int(column) * step, int(row) * step


def _fitted(height: int, width: int, max_side: int | None) -> tuple[int, int]:
    scale = min(max_side / max(height, width), 1) if max_side else 1
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _shrunk(image: np.ndarray, max_side: int | None) -> np.ndarray:
    size = _fitted(image.shape[0], image.shape[1], max_side)
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST_EXACT)
