"""From a tracker's coordinates to an image's pixels, and from degrees to pixels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotation.gaze.reading.recording import HEAD_WORN, Recording
from msod_site.errors import UserError

PLACEMENTS = {
    "fit": "Scaled to fit, centred",
    "centre": "At its own size, centred",
    "stretch": "Stretched over the screen",
    "box": "In a given rectangle",
}
ASSUMED_DEGREES = 33
"""What an image's longer side is taken to span when nobody says: a monitor at arm's length."""


@dataclass(frozen=True)
class Geometry:
    """How the images were shown. What a file says of its screen or stimuli comes first."""

    screen: tuple[int, int] | None = None
    """Width and height in pixels."""
    placement: str = ""
    box: tuple[float, float, float, float] | None = None
    """Left, top, width and height in screen pixels, for the placement "box"."""
    screen_cm: float | None = None
    """The screen's width."""
    distance_cm: float | None = None

    def __post_init__(self) -> None:
        if self.placement not in ("", *PLACEMENTS):
            raise UserError(f"The placement must be one of: {', '.join(PLACEMENTS)}.")
        if (self.placement == "box") != bool(self.box):
            raise UserError("A rectangle needs its own placement, a left, top, width and height.")
        if (self.screen_cm is None) != (self.distance_cm is None):
            raise UserError("Degrees need both the screen's width and the viewing distance.")
        box = self.box or (0, 0, 1, 1)
        sizes = [*(self.screen or ()), *box[2:], self.screen_cm, self.distance_cm]
        if not all(size is None or 0 < size < math.inf for size in sizes):
            raise UserError("The screen's sizes and the viewing distance must be above 0.")
        if not all(map(math.isfinite, box)):
            raise UserError("The rectangle's left and top must be numbers.")


class Placed(NamedTuple):
    x: np.ndarray
    """In pixels of the image, and perhaps outside it. NaN where `unplaced`, or without position."""
    y: np.ndarray
    unplaced: np.ndarray
    """True where the screen's size or the image's place on it is needed, and unknown."""
    degree: np.ndarray
    """Pixels of the image to one degree of visual angle, or NaN."""


def place(recording: Recording, sizes: np.ndarray, geometry: Geometry) -> Placed:
    """`sizes` is (n, 2): the width and height of each fixation's image."""
    if recording.space == "camera":
        raise UserError(HEAD_WORN)
    screen = np.array(recording.screen or geometry.screen or (np.nan, np.nan), float)
    box = np.where(
        np.isnan(recording.media_box), _box(sizes, screen, geometry), recording.media_box
    )
    corner, shown = box[:, :2], box[:, 2:]
    # The extent of the space in which the file counts, in pixels.
    media = np.where(np.isnan(recording.media_box[:, 2:]), sizes, recording.media_box[:, 2:])
    if recording.as_shown and recording.space == "media_px":
        media = shown
    frame = screen if recording.space.startswith("screen") else media
    points = np.column_stack([recording.x, recording.y]) - recording.corner
    if recording.space.endswith("norm"):
        points = points * frame
    if recording.origin == "bottom_left":
        points[:, 1] = frame[..., 1] - points[:, 1]
    if recording.space.startswith("screen"):
        points = (points - corner) * (sizes / shown)
    else:
        points = points * (sizes / frame)
    unplaced = np.isnan(points).any(1) & np.isfinite(recording.x) & np.isfinite(recording.y)
    degree = _screen_degree(screen[0], geometry) * sizes[:, 0] / shown[:, 0]
    return Placed(points[:, 0], points[:, 1], unplaced, degree)


def assumed_degree(height: int, width: int) -> float:
    return max(height, width) / ASSUMED_DEGREES


def _box(sizes: np.ndarray, screen: np.ndarray, geometry: Geometry) -> np.ndarray:
    if geometry.box:
        return np.tile(np.array(geometry.box, float), (len(sizes), 1))
    shown = {
        "fit": sizes * (screen / sizes).min(1, keepdims=True),
        "centre": sizes,
        "stretch": np.broadcast_to(screen, sizes.shape),
        # All the placements agree on an image of the screen's own size.
        "": np.where((sizes == screen).all(1, keepdims=True), sizes, np.nan),
    }[geometry.placement]
    return np.column_stack([(screen - shown) / 2, shown])


def _screen_degree(width_px: float, geometry: Geometry) -> float:
    if geometry.screen_cm is None or geometry.distance_cm is None:
        return math.nan
    return 2 * geometry.distance_cm * math.tan(math.radians(0.5)) * width_px / geometry.screen_cm
