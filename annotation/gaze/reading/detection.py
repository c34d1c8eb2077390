"""Fixations in raw samples, found by I2MC (Hessels, Niehorster, Kemner and Hooge, 2017).

It needs no viewing distance, which exports don't hold, and it bears noise and lost samples.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version

import numpy as np
import polars as pl

from annotation.gaze.reading.recording import DetectorSettings, Space
from msod_site.errors import UserError

_USUAL_SCREEN = (1920, 1080)
_WINDOW_MS = 200  # I2MC's own: at most one saccade fits in it.
_MERGE_MS = 30  # Its own too, but less than one step of a slow tracker.
_PAUSE_MS = 1000
_RATES = (25, 5000)
_FOUND = {"x": pl.Float64, "y": pl.Float64, "start": pl.Float64, "duration": pl.Float64}


def detect(
    samples: pl.DataFrame,
    showing: Sequence[str],
    space: Space,
    screen: tuple[int, int] | None,
    settings: DetectorSettings,
) -> tuple[pl.DataFrame, dict[str, object]]:
    """A row for each fixation, with the other columns of its stretch's first sample."""
    screen = settings.screen or screen or _USUAL_SCREEN
    rate = _rate(samples)
    tracked = pl.concat(_one_eye(part) for part in samples.partition_by("observer"))
    fractions = space.endswith("norm") or tracked.select(pl.col("x").abs().median() < 2).item()
    scale = screen if fractions else (1, 1)
    found = [samples.clear().drop(_FOUND, strict=False).hstack(pl.DataFrame(schema=_FOUND))]
    for stretch in _stretches(tracked, showing):
        fixations = _i2mc(stretch, scale, screen, rate, settings)
        found.append(stretch.head(1).drop(_FOUND, strict=False).join(fixations, how="cross"))
    used = {"method": "I2MC", "version": version("I2MC"), **asdict(settings)}
    return pl.concat(found), used | {"screen": list(screen), "rate_hz": rate}


def _rate(samples: pl.DataFrame) -> int:
    step = pl.col("start").diff()
    steps = samples.select(step.filter(step > 0)).to_series().to_numpy()
    if len(steps) < 2:
        raise UserError("It has too few samples, or their times are all the same.")
    # Whole milliseconds make 300 Hz steps of 3 and 4, so the mean is needed, less the pauses.
    rate = 1000 / max(steps[steps <= 2 * np.median(steps)].mean(), 1e-9)
    if not _RATES[0] <= rate <= _RATES[1]:
        raise UserError(
            f"Its times give {rate:,.3g} samples a second, and finding fixations needs "
            f"{_RATES[0]} to {_RATES[1]:,}. Check the unit of time."
        )
    return round(rate)


def _one_eye(samples: pl.DataFrame) -> pl.DataFrame:
    """The samples in which the left eye was tracked, or the right if the left never was."""

    def tracked(x: pl.Expr, y: pl.Expr) -> pl.DataFrame:
        lost = ((x == y) & x.is_in([0.0, -1.0])) | ((x < -600) & (y < -600))
        return samples.filter(~lost & x.is_not_null() & y.is_not_null()).with_columns(x=x, y=y)

    left = tracked(pl.col("x"), pl.col("y"))
    second = "x2" in samples and "y2" in samples
    return tracked(pl.col("x2"), pl.col("y2")) if left.is_empty() and second else left


def _stretches(samples: pl.DataFrame, showing: Sequence[str]) -> Iterator[pl.DataFrame]:
    for part in samples.partition_by(showing):
        paused = (pl.col("start").diff() > _PAUSE_MS).fill_null(False)
        ordered = part.unique("start", keep="first").sort("start")
        for stretch in ordered.with_columns(stretch=paused.cum_sum()).partition_by("stretch"):
            yield stretch.drop("stretch")


def _i2mc(
    samples: pl.DataFrame,
    scale: tuple[int, int],
    screen: tuple[int, int],
    rate: int,
    settings: DetectorSettings,
) -> pl.DataFrame:
    from I2MC import I2MC

    times = samples["start"].to_numpy()
    if times[-1] - times[0] < 2 * _WINDOW_MS:
        return pl.DataFrame(schema=_FOUND)
    # I2MC takes evenly spaced samples, with NaN for those that were lost.
    step = 1000 / rate
    grid = np.arange(0, times[-1] - times[0], step)
    after = np.searchsorted(times - times[0], grid, side="right").clip(1, len(times) - 1)
    lost = np.diff(times)[after - 1] > 2.5 * step
    gaze = {"time": grid}
    for axis, size in zip("xy", scale, strict=True):
        values = np.interp(grid, times - times[0], samples[axis].to_numpy() * size)
        gaze[f"L_{axis.upper()}"] = np.where(lost, np.nan, values)
    options = {
        "xres": screen[0],
        "yres": screen[1],
        "freq": rate,
        "missingx": np.nan,
        "missingy": np.nan,
        "downsamples": [level for level in (2, 5, 10) if rate % level == 0 and rate >= 25 * level],
        "downsampFilter": False,
        "windowtimeInterp": settings.max_gap_ms / 1000,
        "maxMergeDist": settings.merge_px,
        "maxMergeTime": max(_MERGE_MS, 2.5 * step),
        "minFixDur": settings.min_duration_ms,
    }
    with warnings.catch_warnings(action="ignore"):
        found, *_ = I2MC(gaze, options, logging=False)
    if not found:
        return pl.DataFrame(schema=_FOUND)
    columns = (found["xpos"] / scale[0], found["ypos"] / scale[1], found["startT"] + times[0])
    return pl.DataFrame([*columns, found["dur"]], schema=_FOUND, orient="col")
