"""A matched table's rows as one frame of plain values, with a column for each role."""

import re
from pathlib import Path

import polars as pl

from annotation.gaze.reading import cells
from annotation.gaze.reading.frames import PICTURE, check_row_count
from annotation.gaze.reading.layouts import BOX, TIMES, Match
from annotation.gaze.reading.recording import MILLISECONDS
from msod_site.errors import UserError

_NUMERIC = ("x", "y", "x2", "y2", *TIMES, *BOX, "screen_x", "screen_y")
_TEXT = ("observer", "recording", "trial", "stimulus", "scene")
_SUMMARY = r"(?i)^(grand )?(totals?|sum|mean|average)(:| |$)"
_ROUNDED = r"^\d([.,]\d{1,5})?[eE]\+?1[1-9]$"


def read_rows(match: Match, name: str) -> pl.DataFrame:
    """Times are in milliseconds, and `kept` marks the rows that are fixations or samples."""
    frame = _load(match)
    frame = frame.with_columns(cells.tidy(pl.exclude("line")))
    frame = _without_rounded_clock(_without_asides(frame, match), match).with_row_index("row")
    frame = frame.with_columns(
        pl.lit(None, pl.String).alias(role) for role in _TEXT if role not in frame
    )
    # A spreadsheet makes observer 7 into 7.0.
    frame = frame.with_columns(pl.col("observer", "trial").str.replace(r"^(\d+)[.,]00?$", "$1"))
    frame = _with_stimuli(frame, match, name).with_columns(kept=_kept(match).fill_null(False))
    _check_width(frame)
    return _in_milliseconds(_with_numbers(frame, match), match)


def _load(match: Match) -> pl.DataFrame:
    layout = match.layout
    columns = {role: at for role, at in match.columns.items() if role != "sign"}
    if layout.rows == "fixations":
        columns["label"] = 0
    if layout.message_column is not None:
        columns["message"] = min(layout.message_column, len(match.table.headers))
    if "stimulus" not in columns and (pictures := _picture_column(match)) is not None:
        columns["stimulus"] = pictures
    thin = layout.rows == "repeats" and "duration" in columns
    chunks, count = [], 0
    for chunk in match.table.chunks(columns):
        chunk = chunk.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
        chunks.append(_ends_of_runs(chunk) if thin else chunk)
        count += chunks[-1].height
        check_row_count(count)
    if not count:
        raise UserError("There are no rows under the header.")
    return pl.concat(chunks)


def _ends_of_runs(chunk: pl.DataFrame) -> pl.DataFrame:
    """Rows that differ from both neighbours only in time say nothing, and are most of a file."""
    values = pl.exclude("line", "start")
    return chunk.filter(
        pl.any_horizontal(values.ne_missing(values.shift(1)))
        | pl.any_horizontal(values.ne_missing(values.shift(-1)))
    )


def _picture_column(match: Match) -> int | None:
    """An experiment's own column of file names, if there is no doubt which it is."""
    table, picture = match.table, re.compile(rf".*{PICTURE}")
    if not match.layout.own_columns:
        return None
    found = {at for row in table.rows for at, cell in enumerate(row) if picture.fullmatch(cell)}
    found &= set(range(len(table.headers)))
    named = {at for at in found if re.search("(?i)im(a?g|age)|stim|pic|scene", table.headers[at])}
    return next((min(choice) for choice in (found, named) if len(choice) == 1), None)


def _without_asides(frame: pl.DataFrame, match: Match) -> pl.DataFrame:
    """Without blank rows, the header repeated where files were joined, or a row of totals."""
    aside = pl.all_horizontal(pl.exclude("line").is_null())
    aside |= pl.col("x").eq_missing(match.table.headers[match.columns["x"]])
    if "label" in frame:
        aside |= pl.col("label").str.contains(_SUMMARY) & (pl.col("line") > pl.max("line") - 3)
    return frame.filter(~aside.fill_null(False))


def _without_rounded_clock(frame: pl.DataFrame, match: Match) -> pl.DataFrame:
    """Excel saves numbers of 12 digits or more with only 6, which makes all times the same."""
    clock = [role for role in ("start", "end") if role in frame]
    for role in clock:
        rounded = frame.filter(pl.col(role).str.contains(_ROUNDED))
        if rounded.is_empty():
            continue
        if "duration" in frame:
            return frame.drop(clock)
        raise UserError(
            f"Line {rounded['line'][0]}: a spreadsheet has rounded its times, as in "
            f"“{rounded[role][0]}”. Give the tracker's own file."
        )
    return frame


def _with_stimuli(frame: pl.DataFrame, match: Match, name: str) -> pl.DataFrame:
    layout, table = match.layout, match.table
    if layout.snapshots:
        return _on_snapshots(frame, match)
    stated = table.stated("stimulus")
    if layout.stimulus_in_name and (found := re.search(layout.stimulus_in_name, Path(name).stem)):
        stated = found[1]
    if "message" in frame:
        shown = frame["message"].str.extract(rf"# Message: (.*{PICTURE})$")
        if shown.drop_nulls().n_unique() > bool(stated):
            return frame.with_columns(stimulus=shown.forward_fill())
    if stated and "stimulus" not in match.columns:
        return frame.with_columns(stimulus=pl.lit(stated))
    return frame.with_columns(pl.col("stimulus").replace("No media", None))


def _on_snapshots(frame: pl.DataFrame, match: Match) -> pl.DataFrame:
    """Each row takes the position and name of the snapshot that it was mapped onto."""
    numbers = [role[2:] for role in match.columns if role[:2] == "x:" and f"y{role[1:]}" in frame]
    choices: dict[str, list[pl.Expr]] = {"x": [], "y": [], "stimulus": []}
    for number in numbers:
        heading = match.table.headers[match.columns[f"x:{number}"]]
        names = re.findall(r"\[(?!(?:MCS )?px\])([^\[\]]+)\]", heading)
        mapped = pl.when(pl.col(f"x:{number}").is_not_null())
        choices["stimulus"].append(mapped.then(pl.lit(names[0] if names else "")))
        for axis in "xy":
            choices[axis].append(mapped.then(f"{axis}:{number}"))
    return frame.with_columns(pl.coalesce(found).alias(role) for role, found in choices.items())


def _kept(match: Match) -> pl.Expr:
    measured = [role for role in ("x", "y", "duration", "end") if role in match.columns]
    kept = pl.any_horizontal(pl.col(measured).is_not_null())
    if match.layout.rows == "samples":
        kept = pl.col("start").is_not_null()
    if "kind" in match.columns:
        kept = pl.col("kind").str.contains(f"(?i)^(?:{match.layout.keep})$")
    if "index" in match.columns:
        kept &= pl.col("index").is_not_null()
    return kept


def _check_width(frame: pl.DataFrame) -> None:
    wide = frame.filter(pl.col("kept") & pl.col("surplus").is_not_null())
    if wide.height:
        raise UserError(
            f"Line {wide['line'][0]} has more cells than the header. If commas both separate "
            "cells and mark decimals, export the table again with tabs or semicolons."
        )


def _with_numbers(frame: pl.DataFrame, match: Match) -> pl.DataFrame:
    """Other rows, such as messages, hold anything. Only their time is of use."""
    mark = cells.decimal_mark(match.table.rows)
    for role in _NUMERIC:
        if role not in frame:
            continue
        usable = pl.col("kept")
        if role == "start":
            usable |= pl.col(role).str.contains(r"^-?\d[\d.,' ]*([eE][-+]?\d+)?$")
        text = frame.select(pl.when(usable).then(role)).to_series()
        heading = match.table.headers[match.columns[role]]
        frame = frame.with_columns(cells.numbers(text, frame["line"], heading, mark).alias(role))
    return frame


def _in_milliseconds(frame: pl.DataFrame, match: Match) -> pl.DataFrame:
    if "duration" in frame:
        unit = match.units.get("duration", match.layout.duration_unit)
        frame = frame.with_columns(pl.col("duration") * MILLISECONDS[unit])
    for role in ("start", "end"):
        if role in frame:
            stated = match.units.get(role, match.layout.unit)
            scale = MILLISECONDS[stated or ("us" if _counts_microseconds(frame, match) else "ms")]
            frame = frame.with_columns(pl.col(role) * scale)
    return frame


def _counts_microseconds(frame: pl.DataFrame, match: Match) -> bool:
    """Tobii writes either unit without saying which. They are a thousandfold apart."""
    step = pl.col("start").diff()
    if "duration" not in frame or match.layout.averaged:
        return bool(frame.select(step.filter(step > 0).median() > 200).item())
    within = pl.col("kept") & (pl.col("duration").diff() == 0) & (step > 0)
    return bool(frame.select((step / pl.col("duration")).filter(within).median() > 3).item())
