"""The one reader of tables: from a layout's rows to each fixation once, timed from its stimulus."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from annotation.gaze.reading.detection import Detector
from annotation.gaze.reading.frames import to_recording
from annotation.gaze.reading.layouts import Match
from annotation.gaze.reading.recording import BOTH_EYES, Recording, Space, UnknownTableError
from annotation.gaze.reading.rows import read_rows
from annotation.gaze.reading.vendors import PLAIN
from msod_site.errors import UserError

_SESSION = ("observer", "recording", "trial")
_SHOWING = (*_SESSION, "stimulus", "showing")
_BREAK_MS = 100  # A stimulus that is away for longer is shown anew.
_PROMPT_MS = 1500  # Trials whose first fixations come sooner are timed from their own start.
_ROUNDED = "A spreadsheet has rounded its times. The tracker's own file has them whole."


def read_table(match: Match, name: str, unnamed: str, detector: Detector) -> Recording:
    """`name` is the file's, and `unnamed` what to call an observer whom it doesn't name."""
    layout = match.layout
    rows = read_rows(match, name)
    stated = _stated_observer(match, name)
    facts: dict[str, Any] = {
        "space": _space(match),
        "origin": layout.origin,
        "as_shown": layout.as_shown,
        "screen": _screen(rows, match),
        "names_observers": bool(stated) or rows["observer"].is_not_null().any(),
        "notices": _notices(rows, match),
    }
    rows = rows.with_columns(pl.col("observer").fill_null(stated or unnamed))
    rows = _with_onsets(rows, match).filter("kept")
    if "eye" in rows:
        rows, notices = _one_eye(rows, _SHOWING if layout.trials_restart else _SESSION)
        facts["notices"] += notices
    if layout.rows == "samples":
        rows, facts["detector"] = detector.detect(rows, _SHOWING, facts["space"], facts["screen"])
    elif layout.rows != "fixations":
        rows = _once_each(rows, match)
    elif layout.format == PLAIN.format:
        rows, notices = _without_repeats(rows)
        facts["notices"] += notices
    if layout is PLAIN:
        facts["notices"] += (_check_pixels(rows),)
    container = "xlsx" if match.table.grid.workbook else "tsv"
    return to_recording(_finished(rows), layout.format.format(container=container), **facts)


def _notices(rows: pl.DataFrame, match: Match) -> tuple[str, ...]:
    if "kind" in rows and not rows["kept"].any():
        heading = match.table.headers[match.columns["kind"]]
        kinds = ", ".join(rows["kind"].drop_nulls().unique(maintain_order=True).head(5))
        return (f"Under “{heading}” it has only: {kinds[:200] or 'empty cells'}.",)
    return (_ROUNDED,) * ("start" in match.columns and "start" not in rows)


def _stated_observer(match: Match, name: str) -> str:
    if pattern := match.layout.observer_in_name:
        found = re.match(pattern, name)
        return found[1] if found else Path(name).stem
    return match.table.stated("subject|participant")


def _space(match: Match) -> Space:
    unit = match.table.stated("coordinate unit").lower()
    if not unit or unit.startswith("pixel"):
        return match.layout.space
    if not unit.startswith("norm"):
        raise UserError(f"Its positions are in {unit}. Export them in pixels.")
    return "media_norm" if match.layout.space == "media_px" else "screen_norm"


def _screen(rows: pl.DataFrame, match: Match) -> tuple[int, int] | None:
    sizes = [match.table.stated("screen resolution|calibration area")]
    if "screen" in rows:
        sizes = rows["screen"].drop_nulls().unique().to_list()
    if "screen_x" in rows and "screen_y" in rows:
        pairs = rows.select("screen_x", "screen_y").drop_nulls().unique().rows()
        sizes = [f"{width:.0f} {height:.0f}" for width, height in pairs]
    found = re.fullmatch(r"([1-9]\d{1,4})\D+([1-9]\d{1,4})", sizes[0]) if len(sizes) == 1 else None
    return (int(found[1]), int(found[2])) if found else None


def _with_onsets(rows: pl.DataFrame, match: Match) -> pl.DataFrame:
    """Number the showings of each stimulus, and note when each began."""
    rows = rows.with_columns(showing=0, onset=0.0)
    if "start" not in rows:
        return rows
    start = pl.col("start")
    every_sample = match.layout.rows in ("repeats", "samples")
    if every_sample:
        rows = rows.with_columns(place=pl.int_range(pl.len()).over(_SESSION))
        anew = (pl.col("place").diff() > 1) & (start.diff() > _BREAK_MS)
    else:
        anew = (start.diff() < 0) & (match.layout.trials_restart and "trial" not in match.columns)
    showing = anew.fill_null(False).cum_sum().over(*_SESSION, "stimulus")
    rows = rows.with_columns(showing=showing)
    firsts = rows.group_by(_SHOWING).agg(start.min()).select(start.abs().median()).item()
    several = every_sample and rows["stimulus"].n_unique() > 1
    if match.layout.trials_restart or (not several and (firsts or 0) < _PROMPT_MS):
        return rows
    return rows.with_columns(onset=start.min().over(_SHOWING))


def _one_eye(rows: pl.DataFrame, trial: tuple[str, ...]) -> tuple[pl.DataFrame, tuple[str, ...]]:
    right = pl.col("eye").str.contains(r"(?i)(^| )r(ight)?$").fill_null(False)
    chosen = rows.filter(~right | right.all().over(trial))
    return chosen, (BOTH_EYES,) * (chosen.height < rows.height)


def _once_each(rows: pl.DataFrame, match: Match) -> pl.DataFrame:
    if "index" not in rows:
        alike = [role for role in ("duration", "x", "y") if role in rows]
        if "duration" not in rows:
            apart = pl.col("row").cast(int).diff().fill_null(1) != 1
            rows = rows.with_columns(run=apart.cum_sum())
            alike = ["run"]
        rows = rows.with_columns(index=pl.struct(alike).rle_id())
    key = [*_SESSION, "index"]
    if match.layout.rows == "growing":
        return rows.unique(key, keep="last", maintain_order=True)
    if "duration" not in rows and "end" not in rows:
        return _from_samples(rows, key)
    if "duration" in rows:
        # With the duration, an index that starts again in an unnamed recording still differs.
        timed = pl.col("duration").is_not_null()
        rows = rows.filter(timed | ~timed.any().over(key))
        key.append("duration")
    if match.layout.averaged:
        rows = rows.with_columns(pl.mean("x", "y").over(key))
    if "start" in rows:
        rows = rows.with_columns(pl.min("start").over(key))
    # A fixation that began on a blank screen belongs to the first stimulus that it met.
    telling = rows.sort(pl.col("stimulus").is_null(), pl.col("x").is_null(), "line")
    return telling.unique(key, keep="first", maintain_order=True).sort("line")


def _without_repeats(rows: pl.DataFrame) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Someone's own table may have a row for each sample, with no index that says so."""
    alike = [role for role in (*_SHOWING, "x", "y", "duration", "end") if role in rows]
    again = (pl.struct(alike).rle_id().cast(int).diff() == 0).fill_null(False)
    if "start" not in rows:
        again &= again.mean() > 0.5  # A few may be alike by chance.
    elif "duration" in rows:
        again &= (pl.col("start").diff().abs() < pl.col("duration")).fill_null(False)
    once = rows.filter(~again)
    notice = f"{rows.height - once.height:,} rows only repeat a fixation, which counts once."
    return once, (notice,) * (once.height < rows.height)


def _from_samples(rows: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """Samples that the tracker has classed: a fixation is their mean, and lasts while they do."""
    if "start" not in rows:
        raise UserError("It has neither durations nor timestamps. Export it with one of them.")
    step = pl.col("start").diff().over(key)
    interval = rows.select(step.filter(step > 0).median()).item() or 0
    return rows.with_columns(
        pl.mean("x", "y").over(key),
        duration=(pl.max("start") - pl.min("start")).over(key) + interval,
    ).unique(key, keep="first", maintain_order=True)


def _check_pixels(rows: pl.DataFrame) -> str:
    if rows.select(pl.max_horizontal(pl.col("x", "y").abs().median()) < 2).item():
        raise UnknownTableError("Its positions are not pixels. Say what its columns hold.")
    return "Positions are taken as pixels of the image. If they are not, map the columns."


def _finished(rows: pl.DataFrame) -> pl.DataFrame:
    if "end" in rows and "start" in rows and "duration" not in rows:
        rows = rows.with_columns(duration=pl.col("end") - pl.col("start"))
    if "duration" not in rows:
        raise UserError("It has no durations. Export it with them.")
    for role in ("duration", "start"):
        if role in rows:
            faulty = pl.col(role).is_null() | ((pl.col(role) < 0) & (role == "duration"))
            if lines := rows.filter(faulty)["line"].head(1).to_list():
                raise UserError(f"Line {lines[0]}: the fixation's {role} is missing or negative.")
    if "start" in rows:
        rows = rows.with_columns(pl.col("start") - pl.col("onset"))
    # Recordings are often named after the participant, so they are numbered instead.
    take = (pl.col("recording").rank("dense").over("observer")).fill_null(1)
    parts = (take, pl.col("trial"), pl.col("showing") + 1)
    return rows.with_columns(
        trial=pl.concat_str(parts, separator="/", ignore_nulls=True),
        calibration=pl.col("scene").str.contains("(?i)^eye ?tracker (calibration|validation)"),
    )
