"""Fixations in raw samples, found by I2MC (Hessels, Niehorster, Kemner and Hooge, 2017).

It needs no viewing distance, which exports don't hold, and it bears noise and lost samples.
"""

import hashlib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version

import numpy as np
import polars as pl

from annotation.gaze.reading.recording import DetectorSettings, Space
from msod_site.errors import UserError
from msod_site.reporting import Reporter

_USUAL_SCREEN = (1920, 1080)
_WINDOW_MS = 200  # I2MC's own: at most one saccade fits in it.
_MERGE_MS = 30  # Its own too, but less than one step of a slow tracker.
_PAUSE_MS = 1000
_RATES = (25, 5000)
_SLOT_MS = 20_000
_WORTH_PROCESSES_MS = 120_000
_MOST_PROCESSES = 8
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
        stretches = list(_stretches(tracked, showing))
        find = partial(_i2mc, scale=scale, screen=screen, rate=rate, settings=self.settings)
        others = samples.clear().drop(_FOUND, strict=False).with_columns(checksum=0.0)
        found, done = [others.hstack(pl.DataFrame(schema=_FOUND))], 0
        long = tracked.height * 1000 / rate * self.files > _WORTH_PROCESSES_MS
        arrays = (each.select("start", "x", "y").to_numpy() for each in stretches)
        with _mapped(find, arrays, in_processes=long) as results:
            for stretch, rows in zip(stretches, results, strict=True):
                fixations = pl.DataFrame(rows, schema=_FOUND, orient="row")
                found.append(stretch.head(1).select(others.columns).join(fixations, how="cross"))
                done += stretch.height
                at = self.file + done / tracked.height
                self.reporter.progress(at, self.files, "Finding fixations in raw samples")
        used = {"method": "I2MC", "version": version("I2MC"), **asdict(self.settings)}
        return pl.concat(found), used | {"screen": list(screen), "rate_hz": rate}


@contextmanager
def _mapped(
    find: partial[np.ndarray], stretches: Iterable[np.ndarray], *, in_processes: bool
) -> Iterator[Iterator[np.ndarray]]:
    """I2MC is Python throughout, so threads would not help it."""
    if not in_processes:
        yield map(find, stretches)
        return
    from joblib import Parallel, cpu_count, delayed

    processes = min(cpu_count(), _MOST_PROCESSES)
    pool = Parallel(processes, return_as="generator", max_nbytes=None, idle_worker_timeout=10)
    # Stopping early draws a warning about the work that was dropped.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        results = pool(map(delayed(find), stretches))
        with closing(results):
            yield results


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


def _i2mc(
    samples: np.ndarray,
    scale: tuple[int, int],
    screen: tuple[int, int],
    rate: int,
    settings: DetectorSettings,
) -> np.ndarray:
    """From rows of time, x and y to rows of x, y, start and duration."""
    from I2MC import I2MC

    times, *positions = samples.T
    if times[-1] - times[0] < 2 * _WINDOW_MS:
        return np.empty((0, 4))
    # I2MC takes evenly spaced samples, with NaN for those that were lost.
    step = 1000 / rate
    grid = np.arange(0, times[-1] - times[0], step)
    after = np.searchsorted(times - times[0], grid, side="right").clip(1, len(times) - 1)
    lost = np.diff(times)[after - 1] > 2.5 * step
    gaze = {"time": grid}
    for axis, position, size in zip("XY", positions, scale, strict=True):
        values = np.interp(grid, times - times[0], position * size)
        gaze[f"L_{axis}"] = np.where(lost, np.nan, values)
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
    # Its clustering draws on NumPy's global generator, and one file must give one answer.
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        found, *_ = I2MC(gaze, options, logging=False)
    if not found:
        return np.empty((0, 4))
    columns = (found["xpos"] / scale[0], found["ypos"] / scale[1], found["startT"] + times[0])
    return np.column_stack([*columns, found["dur"]])
