"""The sheets of an Excel workbook, as grids of text."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import fastexcel
import polars as pl

from annotation.gaze.reading.tables import OPENING_ROWS, Grid, text_grids
from annotation.gaze.reading.text import BLOCK
from datasets.formats import limits
from datasets.formats.archives import check_expansion
from datasets.formats.refusals import refusing_damage
from msod_site.errors import UserError

MAX_CELLS = 30_000_000


def sheet_grids(path: Path) -> list[list[Grid]]:
    with refusing_damage("workbook"):
        if zipfile.is_zipfile(path):
            _check_size(path)
        workbook = fastexcel.read_excel(path.read_bytes())
        sheets = (
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in workbook.sheet_names
        )
        return [_grids(sheet.to_polars()) for sheet in sheets if sheet.visible == "visible"]


def _grids(cells: pl.DataFrame) -> list[Grid]:
    if cells.width == 1:  # Where Excel expects semicolons, it leaves a CSV's lines uncut.
        lines = cells.to_series().fill_null("").to_list()
        return text_grids(lines, lambda skip: ["\n".join(lines[skip:])])

    def chunks(skip: int, width: int, columns: list[int]) -> Iterator[pl.DataFrame]:
        rows = cells.slice(skip)
        empty = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        yield pl.DataFrame(
            {str(at): rows.to_series(at) if at < rows.width else empty for at in columns}
        )

    opening = [[(cell or "").strip() for cell in row] for row in cells.head(OPENING_ROWS).rows()]
    return [Grid(opening, chunks, workbook=True)]


def _check_size(path: Path) -> None:
    """A sheet is read as a full rectangle, so one far-off cell would take all memory."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError("This kind of file can't be read. Save it as .xlsx or CSV.")
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_in_memory(unpacked)
        check_expansion(unpacked, path.stat().st_size)
        for name in archive.namelist():
            with archive.open(name) as member:
                rows, columns = _extent(member)
            if rows * columns > MAX_CELLS:
                raise UserError(
                    f"A sheet spans {rows:,} rows and {columns:,} columns; the limit is "
                    f"{MAX_CELLS:,} cells. Export it as TSV, which has no such limit."
                )


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    rows = columns = 0
    tail = b""
    while block := sheet.read(BLOCK):
        text = pl.Series([(tail + block).decode("ascii", "ignore")])
        cells = text.str.extract_all(r' r="[A-Z]+[0-9]+"[^>/]*>')[0]
        tail = block[-200:]
        if cells.is_empty():
            continue
        rows = max(rows, int(cells.str.extract("([0-9]+)").cast(float).sort()[-1]))
        for letters in cells.str.extract("([A-Z]{1,9})").unique():
            number = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(letters[::-1]))
            columns = max(columns, number)
    return rows, columns
