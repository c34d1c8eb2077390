"""What describes a tracker's table, and how a header is matched against a description."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, cast

from annotation.gaze.reading.recording import HEADINGS, ColumnMap, Origin, Space, TimeUnit
from annotation.gaze.reading.tables import Table
from msod_site.errors import UserError

TIMES = ("start", "end", "duration")
BOX = ("left", "top", "width", "height")


@dataclass(frozen=True)
class Layout:
    """One kind of table. Patterns match headings in lower case, with only letters and digits.

    The roles of columns:
    - `x`, `y`, and `x2`, `y2` for a second eye; `start`, `end`, `duration`, which may end in a unit
    - `observer`, `recording`, `trial`, `stimulus`; `scene`, which may name a calibration
    - `kind`, which `keep` must match; `eye`; `index`, shared by the rows of one fixation
    - `left`, `top`, `width`, `height` of the stimulus; `screen`, or `screen_x` and `screen_y`
    - `sign`, which only tells this layout from another
    """

    format: str
    needs: dict[str, str]
    may_have: dict[str, str] = field(default_factory=dict)
    space: Space = "screen_px"
    origin: Origin = "top_left"
    rows: Literal["fixations", "repeats", "growing", "samples"] = "fixations"
    """One per fixation; many that repeat it; many of which the last counts; or raw samples."""
    averaged: bool = False
    """Whether the rows of a fixation give each sample's position, so that it lies at their mean."""
    as_shown: bool = False
    """See `Recording.as_shown`."""
    keep: str = ""
    unit: TimeUnit | None = "ms"
    """Of `start` and `end` where the heading has none. None: milliseconds or microseconds."""
    duration_unit: TimeUnit = "ms"
    unless: str = ""
    """A heading that rules this layout out."""
    observer_in_name: str = ""
    stimulus_in_name: str = ""
    """Patterns that find these in the file's name."""
    message_column: int | None = None
    """Where rows of messages name the picture that is shown from then on."""
    trials_restart: bool = False
    """Whether the clock starts again in each trial."""
    own_columns: bool = False
    """Whether the experiment adds columns, one of which may name the stimulus."""
    snapshots: bool = False
    """Whether there is an `x` and a `y` for each stimulus, which the heading names."""


@dataclass(frozen=True)
class Match:
    layout: Layout
    table: Table
    columns: dict[str, int]
    units: dict[str, TimeUnit]
    """Of the times whose heading states one."""


def heading_key(heading: str) -> str:
    plain = unicodedata.normalize("NFKC", heading).lower().replace("μ", "u")
    # In a Windows code page the μ is lost, and what is left must not read as seconds.
    return re.sub(r"[^a-z0-9]", "", re.sub(r"\[[^\[\]m]{1,2}(?<!n)s\]$", "us", plain))


def match_layout(layout: Layout, table: Table, keys: list[str]) -> Match | None:
    if layout.unless and _find(layout.unless, keys):
        return None
    if not all(_find(_with_unit(role, names), keys) for role, names in layout.needs.items()):
        return None
    columns: dict[str, int] = {}
    units: dict[str, TimeUnit] = {}
    for role, names in (layout.may_have | layout.needs).items():
        found = _find(_with_unit(role, names), keys)
        if not found:
            continue
        columns[role] = found[0]
        if layout.snapshots and role in ("x", "y"):
            columns |= {f"{role}:{number}": at for number, at in enumerate(found)}
        elif role != "sign":
            _check_single(table, [at for at in found if keys[at] == keys[found[0]]])
        if role in TIMES and not re.fullmatch(names, keys[found[0]]):
            units[role] = cast(TimeUnit, re.findall("[mun]?s$", keys[found[0]])[0])
    return Match(layout, table, columns, units)


def _with_unit(role: str, names: str) -> str:
    return "|".join(f"{name}(?:[mun]?s)?" for name in _choices(names)) if role in TIMES else names


def _choices(names: str) -> list[str]:
    return re.split(r"\|(?![^(]*\))", names)


def _find(names: str, keys: list[str]) -> list[int]:
    """The columns that match the first of these alternatives that any does."""
    for name in _choices(names):
        pattern = re.compile(name)
        if found := [at for at, key in enumerate(keys) if pattern.fullmatch(key)]:
            return found
    return []


def _check_single(table: Table, columns: list[int]) -> None:
    cells = ({row[at] for at in columns if at < len(row)} for row in table.rows)
    if len(columns) > 1 and any(len(values) > 1 for values in cells):
        heading = table.headers[columns[0]]
        raise UserError(f"Several columns are headed “{heading}”. Rename or delete all but one.")


def match_map(chosen: ColumnMap, table: Table) -> Match:
    """A person's own description of a table."""
    columns = {}
    for role in HEADINGS:
        if not (heading := getattr(chosen, role)):
            continue
        found = [at for at, header in enumerate(table.headers) if header == heading]
        if not found:
            listed = ", ".join(table.headers[:40])
            raise UserError(f"No column is headed “{heading}”. The headings are: {listed}.")
        _check_single(table, found)
        columns[role] = found[0]
    timed = chosen.duration or chosen.end
    layout = Layout(
        "table",
        {},
        space=chosen.space,
        origin=chosen.origin,
        rows="repeats" if chosen.index else "fixations" if timed else "samples",
        unit=chosen.time_unit,
        duration_unit=chosen.time_unit,
    )
    return Match(layout, table, columns, {})
