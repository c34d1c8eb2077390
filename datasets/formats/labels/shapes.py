"""Outlines and embedded pictures as pixels."""

import base64
import io
import math
from typing import Any

import numpy as np

from datasets.formats.decoding import open_header
from datasets.formats.labels import runs
from datasets.formats.labels.drawings import NOTHING, Patch
from msod_site.errors import UserError

_MAX_OUTLINE = 2_000_000  # pixels; the rasteriser keeps some 100 bytes for each


def points(values: Any, height: int, width: int) -> np.ndarray:
    """float (n, 2) of x and y."""
    found = np.asarray(values, float).reshape(-1, 2)
    if not (np.abs(found) <= 10 * max(height, width)).all():
        raise UserError("A shape has a point that is no number, or is far outside its image.")
    if np.abs(found - np.roll(found, 1, axis=0)).sum() > _MAX_OUTLINE:
        raise UserError(f"A shape's outline is over {_MAX_OUTLINE:,} pixels long.")
    return found


def polygon(corners: Any, height: int, width: int) -> Patch:
    """Filled as COCO fills it: the pixels whose centres lie inside."""
    from pycocotools.mask import frPyObjects

    outline = points(corners, height, width)
    if len(outline) < 3:
        return NOTHING
    counts = frPyObjects([outline.ravel().tolist()], height, width)[0]["counts"]
    return runs.down_columns(runs.checked(runs.from_coco_text(counts), height, width), height)


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> np.ndarray:
    angles = np.linspace(0, 2 * math.pi, 180, endpoint=False)
    return np.column_stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)])


@np.errstate(all="ignore")  # `points` refuses what comes of an infinite size.
def turned(corners: np.ndarray, degrees: float, about: np.ndarray) -> np.ndarray:
    """Clockwise, as seen on the screen."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return (corners - about) @ np.array([[cos, sin], [-sin, cos]]) + about


def check_fits(rows: int, columns: int, height: int, width: int) -> None:
    """Tools let a mask overhang its image by a little."""
    if rows > 2 * height or columns > 2 * width:
        raise UserError(f"A mask of {columns} × {rows} is far larger than its image.")


def embedded(text: str, height: int, width: int) -> np.ndarray:
    """bool (rows, columns) from a PNG in base64, with or without a `data:` prefix."""
    image = open_header(io.BytesIO(base64.b64decode(text.rpartition(",")[2])))
    check_fits(image.height, image.width, height, width)
    if image.has_transparency_data:
        alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        if alpha.min() < 255:
            return alpha >= 128
    return np.asarray(image.convert("L")) > 0
