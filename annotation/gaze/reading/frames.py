"""What every reader ends with: a frame of fixations, made into a `Recording`."""

from typing import Any

import numpy as np
import polars as pl

from annotation.gaze.reading.layouts import BOX
from annotation.gaze.reading.recording import Recording
from msod_site.errors import UserError

MAX_ROWS = 5_000_000
PICTURE = r"\.(?i:png|jpe?g|bmp|tiff?|gif|webp)"


def check_row_count(count: int) -> None:
    if count > MAX_ROWS:
        raise UserError(
            f"It has over {MAX_ROWS:,} fixations or distinct samples. Export it in parts."
        )


def to_recording(frame: pl.DataFrame, format: str, **facts: Any) -> Recording:
    """Needs `x`, `y` and `duration`. Without `start`, fixations are laid end to end."""
    texts = ("observer", "stimulus", "trial")
    absent = dict.fromkeys(texts, pl.lit("")) | dict.fromkeys(BOX, pl.lit(None, pl.Float64))
    absent |= {"calibration": pl.lit(False), "checksum": pl.lit(0.0)}
    frame = frame.with_columns(
        value.alias(name) for name, value in absent.items() if name not in frame
    )
    if "start" not in frame:
        duration = pl.col("duration")
        frame = frame.with_columns(start=(duration.cum_sum() - duration).over(texts))
        facts["notices"] = (
            *facts.get("notices", ()),
            "For want of start times, fixations are laid end to end.",
        )
    x, y, start, duration_ms = (
        frame[name].cast(pl.Float64).to_numpy(writable=True)
        for name in ("x", "y", "start", "duration")
    )
    if not (np.isfinite(start) & (duration_ms >= 0) & (duration_ms < 1e12)).all():
        raise UserError("A fixation's start or duration is missing, negative or far too large.")
    lost = ~(np.isfinite(x) & np.isfinite(y))
    x[lost] = y[lost] = np.nan
    box = frame.select(pl.col(BOX).cast(pl.Float64)).to_numpy(writable=True).reshape(-1, 4)
    box[~(box[:, 2:] > 0).all(axis=1)] = np.nan
    observer, stimulus, trial = (_text(frame[name]) for name in texts)
    return Recording(
        format,
        observer=observer,
        stimulus=stimulus,
        trial=trial,
        x=x,
        y=y,
        start_ms=start,
        duration_ms=duration_ms,
        calibration=frame["calibration"].fill_null(False).to_numpy(),
        media_box=box,
        checksum=frame["checksum"].to_numpy(),
        **facts,
    )


def _text(column: pl.Series) -> np.ndarray:
    """NumPy pads every name to the longest, so one long URL must not set the width."""
    return column.fill_null("").str.slice(-255).to_numpy().astype(str)
