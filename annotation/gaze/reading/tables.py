"""Tables in text files and workbooks: where the header is, and chosen columns as text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from msod_site.errors import UserError

OPENING_ROWS = 200
_SEPARATORS = ("\t", ";", ",", "|", " ")
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?")

Rows = list[list[str]]
_Blocks = Callable[[int], Iterable[str]]
"""Text in blocks of whole lines, after skipping so many."""


@dataclass(frozen=True)
class Grid:
    """One way to cut a file into cells: a sheet, or text at one separator."""

    opening: Rows
    chunks: Callable[[int, int, list[int]], Iterator[pl.DataFrame]]
    """Given the rows to skip, a width and columns within it: frames headed by those numbers."""
    workbook: bool = False


@dataclass(frozen=True)
class Table:
    grid: Grid
    first_row: int
    """Of the data, counted from 0."""
    headers: list[str]

    @property
    def rows(self) -> Rows:
        return [row for row in self.grid.opening[self.first_row :] if any(row)]

    def stated(self, names: str) -> str:
        """The value of a line such as "Subject: P1" above the header."""
        pattern = re.compile(rf"[#\s]*(?:{names})\s*:[\s,;]*(.*?)[\s,;]*", re.IGNORECASE)
        lines = (" ".join(row) for row in self.grid.opening[: self.first_row])
        found = (pattern.fullmatch(" ".join(line.split())[:500]) for line in lines)
        return next((match[1] for match in found if match), "")

    def chunks(self, columns: dict[str, int]) -> Iterator[pl.DataFrame]:
        """The named columns, each row's `line`, and any `surplus` cell beyond the header."""
        wanted = columns | {"surplus": len(self.headers)}
        line = self.first_row + 1
        numbers = sorted(set(wanted.values()))
        for chunk in self.grid.chunks(self.first_row, len(self.headers) + 1, numbers):
            named = chunk.select(pl.col(str(at)).alias(name) for name, at in wanted.items())
            yield named.with_row_index("line", line)
            line += chunk.height


def table_at(grid: Grid, row: int) -> Table:
    """The table whose header is this row."""
    return Table(grid, row + 1, _headings(grid.opening[row]))


def _headings(cells: list[str]) -> list[str]:
    width = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
    return [cell or f"column {at}" for at, cell in enumerate(cells[:width], 1)]


def any_table(grids: list[Grid]) -> Table | None:
    """The table of an unknown layout: its header is the last line of words above the numbers."""
    tables = [table for grid in grids if (table := _above_numbers(grid))]
    return max(tables, key=_fit, default=None)


def _fit(table: Table) -> tuple[bool, bool]:
    """Commas also cut decimals, and spaces titles, but then no header is as wide as the rows."""
    widths = {len(_headings(row)) for row in table.rows[:20]}
    return table.headers[-1] != f"column {len(table.headers)}", max(widths) <= len(table.headers)


def _above_numbers(grid: Grid) -> Table | None:
    header = None
    for at, row in enumerate(grid.opening):
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in row)
        if numbers >= 3:
            if header is not None:
                return table_at(grid, header)
            return Table(grid, at, [f"column {number + 1}" for number in range(len(row))])
        if not numbers and sum(map(bool, row)) >= 3:
            header = at
    return None


def text_grids(opening: list[str], blocks: _Blocks) -> list[Grid]:
    lines = opening[:OPENING_ROWS]
    used = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    return [_text_grid(blocks, lines, separator) for separator in used]


def _text_grid(blocks: _Blocks, lines: list[str], separator: str) -> Grid:
    def chunks(skip: int, width: int, columns: list[int]) -> Iterator[pl.DataFrame]:
        header = separator.join(map(str, range(width)))
        for block in blocks(skip):
            text = re.sub(r"(?m)^ +| +(?= )", "", block) if separator == " " else block
            yield _parse(f"{header}\n{text}".encode(), separator, columns)

    return Grid([_cells(line, separator) for line in lines], chunks)


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _parse(data: bytes, separator: str, columns: list[int]) -> pl.DataFrame:
    # Trackers don't quote between tabs, so a quotation mark there may be a typed character.
    for quote in ('"', None) if separator == "\t" else ('"',):
        try:
            frame = pl.read_csv(
                io.BytesIO(data),
                separator=separator,
                columns=[str(column) for column in columns],
                infer_schema=False,
                truncate_ragged_lines=True,
                quote_char=quote,
            )
        except pl.exceptions.PolarsError:
            continue
        if separator != "\t" or quote is None or b'"' not in data or _whole(frame, data):
            return frame
    raise UserError("A quotation mark is opened and not closed. Close or remove it.")


def _whole(frame: pl.DataFrame, data: bytes) -> bool:
    """Whether no rows were swallowed between two stray quotation marks."""
    return frame.height == data.count(b"\n") - data.endswith(b"\n") or not re.search(
        rb'(?m)(?:^|\t)"(?:[^"\n]|"")*+\n[^"\n]*\t', data
    )
