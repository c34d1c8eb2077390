"""What reading a tracker's export gives, and the choices that a person can make about it."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from msod_site.errors import UserError

# Pixels, or fractions from 0 to 1, of the screen or of the stimulus. "camera" moves with the head.
Space = Literal["screen_px", "screen_norm", "media_px", "media_norm", "camera"]
Origin = Literal["top_left", "bottom_left"]
TimeUnit = Literal["ms", "s", "us", "ns"]
MILLISECONDS: dict[TimeUnit, float] = {"ms": 1, "s": 1e3, "us": 1e-3, "ns": 1e-6}
HEADINGS = ("x", "y", "duration", "start", "end", "observer", "stimulus", "trial", "index")
"""The fields of `ColumnMap` that name a column."""
HEAD_WORN = (
    "Its positions are in the picture of a head-worn camera, which moves with the head, so they "
    "say nothing about an image. Map the gaze onto a surface, snapshot or reference image in the "
    "tracker's software, and export that."
)
BOTH_EYES = "Both eyes were recorded; the left is used."


class UnknownTableError(UserError):
    """The table is no known tracker's. Read it again with a `ColumnMap`."""


class NoExportError(UserError):
    """The file is of another kind, such as a folder may hold beside the exports."""


@dataclass(frozen=True)
class ColumnMap:
    """Which headings of any table hold what. "" means that the table has no such column.

    With `duration` or `end`, a row is a fixation, or with `index` one of the rows that repeat it.
    With neither, rows are raw samples timed by `start`, and a detector finds the fixations.
    """

    x: str
    y: str
    duration: str = ""
    start: str = ""
    end: str = ""
    observer: str = ""
    stimulus: str = ""
    trial: str = ""
    index: str = ""
    space: Space = "media_px"
    origin: Origin = "top_left"
    time_unit: TimeUnit = "ms"

    def __post_init__(self) -> None:
        if not (self.x and self.y):
            raise UserError("Choose the columns of x and y.")
        if not (self.duration or self.start):
            raise UserError("Choose the column of durations, or of each row's time.")
        for value, kind in ((self.space, Space), (self.origin, Origin), (self.time_unit, TimeUnit)):
            if value not in get_args(kind):
                raise UserError(f"“{value}” is not one of {', '.join(get_args(kind))}.")


@dataclass(frozen=True)
class DetectorSettings:
    """For I2MC (Hessels et al. 2017), which finds fixations in raw samples."""

    min_duration_ms: float = 60
    merge_px: float = 30
    """Successive fixations closer than this become one."""
    max_gap_ms: float = 100
    """Losses of tracking up to this long are bridged."""
    screen: tuple[int, int] | None = None
    """Width and height in pixels. Without it, the file's own, or else 1920 × 1080."""

    def __post_init__(self) -> None:
        sizes = (self.min_duration_ms, self.merge_px, self.max_gap_ms, *(self.screen or ()))
        if not all(0 < size < math.inf for size in sizes):
            raise UserError("The detector's times, distance and screen size must be above 0.")


@dataclass(frozen=True)
class Recording:
    """Each fixation once, from one eye, in the file's own coordinates. The arrays are parallel."""

    format: str
    observer: np.ndarray
    """Text. The file's or folder's name where the table names nobody (see `names_observers`)."""
    stimulus: np.ndarray
    """Text, as the file has it: a name, a path or a URL. "" where it names none."""
    trial: np.ndarray
    """Text that tells an observer's presentations apart, even of one stimulus. May be ""."""
    x: np.ndarray
    """NaN where a fixation has no position."""
    y: np.ndarray
    start_ms: np.ndarray
    """From the onset of the stimulus. Negative if the eye was already at rest then."""
    duration_ms: np.ndarray
    """Whole, not clipped where the stimulus changes."""
    calibration: np.ndarray
    """True for a fixation made while the tracker was calibrated or validated."""
    media_box: np.ndarray
    """(n, 4): left, top, width and height of the stimulus as shown, in screen pixels, or NaN.

    In the space "media_px" positions count from that corner, so only the size matters: it is the
    scale of x and y. Where it is NaN they are pixels of the image itself, unless `as_shown`.
    """
    checksum: np.ndarray
    """Of the raw samples in which a fixation was detected, whatever the settings. Otherwise 0."""
    space: Space
    as_shown: bool = False
    """Whether "media_px" always means pixels of the stimulus at the size that it was shown."""
    origin: Origin = "top_left"
    corner: float = 0
    """The x and y of the origin's corner, to subtract: 0.5 where pixel centres count from 1."""
    screen: tuple[int, int] | None = None
    """Width and height in pixels, if the file gives one size."""
    names_observers: bool = True
    detector: dict[str, object] | None = None
    """The library, method and settings that found the fixations, if the file had raw samples."""
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.x)


@dataclass(frozen=True)
class TablePreview:
    """For the form that maps columns."""

    headers: list[str]
    rows: list[list[str]]
    """The first few, as text."""
    guess: dict[str, str]
    """Fields of `ColumnMap` whose column is evident from its heading."""
