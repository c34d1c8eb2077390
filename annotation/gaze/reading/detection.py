"""Fixations in raw samples, found by I2MC (Hessels, Niehorster, Kemner and Hooge, 2017).

It needs no viewing distance, which exports don't hold, and it bears noise and lost samples.
"""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version

import numpy as np
import polars as pl

from annotation.gaze.reading.recording import DetectorSettings, Space
from annotation.gaze.reading.two_means import WINDOW_MS, saccade_weights
from msod_site.errors import UserError
from msod_site.reporting import Reporter

_USUAL_SCREEN = (1920, 1080)
_MERGE_MS = 30  # I2MC's own, but less than one step of a slow tracker.
_EDGE_SAMPLES = 2  # On either side of a gap, to bridge it from.
_WIDEST_BRIDGE = 0.2 * 2**0.5  # Of the screen's width.
_PAUSE_MS = 1000
_RATES = (25, 5000)
_SLOT_MS = 20_000
_FOUND = {"x": pl.Float64, "y": pl.Float64, "start": pl.Float64, "duration": pl.Float64}


@dataclass(frozen=True)
class Detector:
    settings: DetectorSettings
    reporter: Reporter
    file: int = 0
    files: int = 1
    """Which of how many it is at, for the progress."""

    def detect(
        self,
        samples: pl.DataFrame,
        showing: Sequence[str],
        space: Space,
        screen: tuple[int, int] | None,
    ) -> tuple[pl.DataFrame, dict[str, object]]:
        """A row for each fixation, with the other columns of its stretch's first sample."""
        screen = self.settings.screen or screen or _USUAL_SCREEN
        rate = _rate(samples)
        tracked = pl.concat(_one_eye(part) for part in samples.partition_by("observer"))
        small = tracked.select(pl.col("x").abs().median() < 2).item()
        scale = screen if space.endswith("norm") or small else (1, 1)
        others = samples.clear().drop(_FOUND, strict=False).with_columns(checksum=0.0)
        found, done = [others.hstack(pl.DataFrame(schema=_FOUND))], 0
        for stretch in _stretches(tracked, showing):
            gaze = stretch.select("start", "x", "y").to_numpy() * (1, *scale)
            rows = _i2mc(gaze, screen[0], rate, self.settings) / (*scale, 1, 1)
            fixations = pl.DataFrame(rows, schema=_FOUND, orient="row")
            found.append(stretch.head(1).select(others.columns).join(fixations, how="cross"))
            done += stretch.height
            at = self.file + done / tracked.height
            self.reporter.progress(at, self.files, "Finding fixations in raw samples")
        used = {"method": "I2MC", "version": version("I2MC"), **asdict(self.settings)}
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
        ordered = part.unique("start", keep="first").sort("start")
        positions = ordered.select("x", "y").to_numpy().round(3).tobytes()
        checksum = float(int.from_bytes(hashlib.blake2b(positions, digest_size=6).digest()))
        numbered = ordered.with_columns(checksum=checksum, stretch=_breaks(ordered).cum_sum())
        yield from numbered.partition_by("stretch", include_key=False)


def _breaks(samples: pl.DataFrame) -> pl.Series:
    """At a pause, and about once a minute at the widest saccade, so that no stretch takes long."""
    time = pl.col("start") - pl.min("start")
    slot = time // _SLOT_MS
    jump = (pl.col("x").diff().abs() + pl.col("y").diff().abs()).fill_null(0)
    widest = pl.col("jump").rank("ordinal", descending=True).over(slot) == 1
    long = widest & (slot % 3 == 2) & (slot < slot.max() - 1)
    paused = (time.diff() > _PAUSE_MS).fill_null(False)
    return samples.select("start", jump=jump).select(paused | long).to_series()


def _i2mc(samples: np.ndarray, width: int, rate: int, settings: DetectorSettings) -> np.ndarray:
    """From rows of time, x and y in pixels to rows of x, y, start and duration."""
    from I2MC.I2MC import find_interp_wins, get_fixations, windowed_interpolate

    if samples[-1, 0] - samples[0, 0] < 2 * WINDOW_MS:
        return np.empty((0, 4))
    times, x, y = _evenly_spaced(samples, 1000 / rate)
    lost, longest = np.isnan(x), settings.max_gap_ms / 1000
    options = {
        "cutoffstd": 2,
        "onoffsetThresh": 3,
        "maxMergeDist": settings.merge_px,
        "maxMergeTime": max(_MERGE_MS, 2500 / rate),
        "minFixDur": settings.min_duration_ms,
    }
    with warnings.catch_warnings(action="ignore"):  # Of medians of no samples.
        gaps = find_interp_wins(x, y, lost, longest, _EDGE_SAMPLES, rate, _WIDEST_BRIDGE * width)
        x, y, _ = windowed_interpolate(x, y, lost, *gaps, _EDGE_SAMPLES)
        # A fixation weighs less than the mean plus two deviations, so still gaze needs some spread.
        weights = saccade_weights(x, y, rate) + 1e-9 * (np.arange(len(x)) % 2)
        found = get_fixations(weights, times, x, y, lost, options)
    starts = found["startT"] + samples[0, 0]
    return np.column_stack([found["xpos"], found["ypos"], starts, found["dur"]])


def _evenly_spaced(samples: np.ndarray, step: float) -> tuple[np.ndarray, ...]:
    """Times from 0, x and y, with NaN for the samples that were lost."""
    times = samples[:, 0] - samples[0, 0]
    grid = np.arange(0, times[-1], step)
    after = np.searchsorted(times, grid, side="right").clip(1, len(times) - 1)
    lost = np.diff(times)[after - 1] > 2.5 * step
    return grid, *(np.where(lost, np.nan, np.interp(grid, times, axis)) for axis in samples.T[1:])
