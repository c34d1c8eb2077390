"""Telling what each file is, and making one recording of a folder's."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from annotation.gaze.matching import spelling
from annotation.gaze.reading import eyelink, published
from annotation.gaze.reading.detection import Detector
from annotation.gaze.reading.events import read_table
from annotation.gaze.reading.layouts import Match, heading_key, match_layout, match_map
from annotation.gaze.reading.recording import (
    HEAD_WORN,
    HEADINGS,
    ColumnMap,
    DetectorSettings,
    NoExportError,
    Recording,
    TablePreview,
    UnknownTableError,
)
from annotation.gaze.reading.tables import Grid, Table, any_table, table_at, text_grids
from annotation.gaze.reading.text import TextFile
from annotation.gaze.reading.vendors import LAYOUTS, PLAIN
from datasets.formats import archives
from datasets.formats.listing import list_files
from datasets.formats.refusals import refusing_damage
from msod_site.errors import UserError
from msod_site.reporting import Reporter
from msod_site.storage.hashes import hash_file

_NATIVE = {
    ".edf": "Convert it with SR Research's edf2asc, and give the .asc file.",
    ".idf": "Export its events from BeGaze, and give the text file.",
}
_PREVIEW_ROWS = 8


@dataclass(frozen=True)
class _Source:
    name: str
    read: Callable[[Detector], Recording]
    head_worn: bool = False
    raw: bool = False


def read_path(
    path: Path,
    columns: ColumnMap | None,
    settings: DetectorSettings,
    reporter: Reporter,
    *,
    head_worn: bool,
) -> Recording:
    with _files(path) as files:
        sources, notices = _best_sources(files, columns)
        recordings = []
        for done, source in enumerate(sources):
            reporter.progress(done, len(sources), "Reading")
            with _naming(source.name):
                if source.head_worn and not head_worn:
                    raise UserError(HEAD_WORN)
                recordings.append(source.read(Detector(settings, reporter, done, len(sources))))
                if recordings[-1].space == "camera" and not head_worn:
                    raise UserError(HEAD_WORN)
    with _naming(path.name):
        recording = _joined(recordings)
        if not len(recording):
            raise UserError(" ".join(["It holds no fixations.", *recording.notices[:1]]))
    if recording.space == "camera":
        notices.append(HEAD_WORN)
    return replace(recording, notices=(*recording.notices, *notices))


def preview_path(path: Path) -> TablePreview:
    with _files(path) as files, _naming(path.name):
        for file in files.values():
            try:
                sheets = _sheets(file)
            except NoExportError:
                continue
            for grids in sheets:
                if table := _table(grids):
                    width = len(table.headers)
                    rows = [(row + [""] * width)[:width] for row in table.rows[:_PREVIEW_ROWS]]
                    return TablePreview(table.headers, rows, _guess(table))
    raise UserError(f"{path.name}: It holds no table with columns of numbers.")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Say which file a refusal is about, and keep its class."""
    try:
        yield
    except UserError as error:
        raise type(error)(f"{name}: {error}") from error


@contextmanager
def _files(path: Path) -> Iterator[dict[str, Path]]:
    if path.is_dir():
        yield {name: path / name for name in list_files(path, confined=True)[0]}
    elif archives.is_archive(path.name):
        with tempfile.TemporaryDirectory() as scratch:
            archives.unpack(path, Path(scratch, "files"), Reporter())
            with _files(Path(scratch, "files")) as files:
                yield files
    else:
        yield {path.name: path}


def _best_sources(
    files: dict[str, Path], columns: ColumnMap | None
) -> tuple[list[_Source], list[str]]:
    """An export folder says the same thing several times. Fixations on a stimulus say it best."""
    sources: list[_Source] = []
    refusals: list[UserError] = []
    for name, path in files.items():
        try:
            with _naming(name):
                sources += _sources(path, name, columns)
        except (NoExportError, UnknownTableError) as error:
            refusals.append(error)
    if not sources:
        refusals.sort(key=lambda error: not isinstance(error, UnknownTableError))
        raise refusals[0] if refusals else UserError("There are no files in it.")
    best = min((source.head_worn, source.raw) for source in sources)
    sources = [source for source in sources if (source.head_worn, source.raw) == best]
    unused = sorted(set(files) - {source.name for source in sources})
    listed = ", ".join(unused[:10]) + f" and {len(unused) - 10} more" * (len(unused) > 10)
    return sources, [f"Not used: {listed}."] if unused else []


def _sources(path: Path, name: str, columns: ColumnMap | None) -> list[_Source]:
    start = _start(path)
    if start.startswith(b"MATLAB"):
        return [_Source(name, lambda _: published.read_matlab(path))]
    if re.match(rb'(\xef\xbb\xbf)?\s*\[\s*\{[^}]*"(subject|X)"', start):
        return [_Source(name, lambda _: published.read_json(path))]
    observer = _unnamed_observer(path, name)
    if not _is_workbook(start) and eyelink.is_asc(text := _text(path)):
        return [_Source(name, partial(eyelink.read_asc, text, observer))]
    sheets = _sheets(path)
    if columns:
        tables = [table for grids in sheets if (table := _table(grids))]
        fitting = [table for table in tables if columns.x in table.headers]
        if tables and not fitting:
            raise NoExportError(f"No column is headed “{columns.x}”.")
        matches = [match_map(columns, table) for table in fitting]
    else:
        matches = [match for grids in sheets if (match := _known(grids))]
    if not matches and any(map(any_table, sheets)):
        raise UnknownTableError("Its columns are no known tracker's. Say which of them hold what.")
    if not matches:
        raise NoExportError("It is no known tracker's export, and holds no table of numbers.")
    return [
        _Source(
            name,
            partial(read_table, match, path.name.removesuffix(".gz"), observer),
            head_worn=match.layout.space == "camera",
            raw=match.layout.rows == "samples",
        )
        for match in matches
    ]


def _start(path: Path) -> bytes:
    with refusing_damage("file"), path.open("rb") as file:
        return file.read(4096)


def _is_workbook(start: bytes) -> bool:
    """By content: Data Viewer's .xls files are text."""
    return start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def _text(path: Path) -> TextFile:
    if advice := _NATIVE.get(path.suffix.lower()):
        raise NoExportError(f"This is the tracker's own binary format. {advice}")
    return TextFile(path)


def _sheets(path: Path) -> list[list[Grid]]:
    """For each sheet, the ways in which it might be cut into cells."""
    if not _is_workbook(_start(path)):
        text = _text(path)
        return [text_grids(text.opening, text.blocks)]
    from annotation.gaze.reading.workbooks import sheet_grids

    return sheet_grids(path)


def _unnamed_observer(file: Path, name: str) -> str:
    """The file's path without its endings. Pupil's files have fixed names, so there the folder."""
    path = PurePosixPath(name.removesuffix(".gz"))
    fixed = re.match(r"(fixations|gaze_positions)(_on_surface_.*)?$", path.stem)
    folder = re.sub(r"(^|/)(exports(/.*)?|surfaces)$|^\.$", "", str(path.parent))
    if not fixed:
        return str(path.parent / path.stem)
    # Without a folder only the content tells this participant's file from the next one's.
    return folder or f"{path.stem} ({hash_file(file)[:8]})"


def _known(grids: list[Grid]) -> Match | None:
    for grid in grids:
        for at, row in enumerate(grid.opening):
            words = [cell for cell in row if cell[:1].isalpha() or not cell[:1].isascii()]
            if len(words) < 3 or not any(cell and re.search("[xX]", cell) for cell in words):
                continue
            table = table_at(grid, at)
            keys = [heading_key(header) for header in table.headers]
            for layout in LAYOUTS:
                if match := match_layout(layout, table, keys):
                    return match
    return None


def _table(grids: list[Grid]) -> Table | None:
    match = _known(grids)
    return match.table if match else any_table(grids)


def _guess(table: Table) -> dict[str, str]:
    keys = [heading_key(header) for header in table.headers]
    loose = PLAIN.may_have | PLAIN.needs | {"duration": "duration|dur", "start": "start|onset|time"}
    layouts = (*LAYOUTS, replace(PLAIN, needs={}, may_have=loose))
    match = next(filter(None, (match_layout(layout, table, keys) for layout in layouts)))
    guess = {role: table.headers[at] for role, at in match.columns.items() if role in HEADINGS}
    if match.layout.needs:
        guess |= {"space": match.layout.space, "origin": match.layout.origin}
    return guess


def _joined(recordings: list[Recording]) -> Recording:
    first = recordings[0]
    if len(recordings) == 1:
        return first
    if len({(each.space, each.origin, each.corner, each.as_shown) for each in recordings}) > 1:
        formats = ", ".join(sorted({each.format for each in recordings}))
        raise UserError(f"Its files ({formats}) measure positions differently. Give them apart.")
    screens = {each.screen for each in recordings}
    unplaced = any(np.isnan(each.media_box).all() for each in recordings)
    if first.space == "screen_px" and len(screens - {None}) > 1 and unplaced:
        raise UserError("Its files were recorded on screens of different sizes. Give them apart.")
    arrays = {
        field.name: np.concatenate([getattr(each, field.name) for each in recordings])
        for field in fields(Recording)
        if isinstance(getattr(first, field.name), np.ndarray)
    }
    # Gazepoint writes the same fixations into two files, and people keep a spreadsheet's copy of
    # an export beside it. That may have lost digits, leading zeros and the clock.
    same = ("observer", "stimulus", "x", "y", "duration_ms")
    file = np.repeat(np.arange(len(recordings)), [len(each) for each in recordings])
    frame = pl.DataFrame({name: arrays[name] for name in same} | {"file": file})
    spelled = {name: spelling(name) for role in same[:2] for name in frame[role].unique()}
    frame = frame.with_columns(pl.col(same[:2]).replace(spelled), pl.col(same[2:]).round(3))
    new = frame.select(pl.col("file") == pl.min("file").over(same)).to_series().to_numpy()
    return replace(
        first,
        **{name: array[new] for name, array in arrays.items()},
        screen=first.screen if len(screens) == 1 else None,
        names_observers=any(each.names_observers for each in recordings),
        notices=tuple(dict.fromkeys(notice for each in recordings for notice in each.notices)),
    )
