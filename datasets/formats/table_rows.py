"""The header and rows of a table, as spreadsheets and people save one."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice, pairwise
from pathlib import Path

from datasets.formats.text import text_of
from msod_site.errors import UserError

MAX_TABLE_BYTES = 200 * 2**20  # a text file, or a workbook once unpacked
_TITLE_ROWS = 50
_SEPARATORS = ("\t", ";", ",", "|")
_NO_WESTERN_WORD = re.compile(r"[\xa1-\xff]{4,20}")  # Another script's bytes, read as Windows-1252

_PLAIN: dict[int, int | None] = {
    **dict.fromkeys(map(ord, "\0\x1a\xad\u200b\u200e\u200f\u202a\u202c\u2060\ufeff")),
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},  # letters typed in full width
}


@dataclass(frozen=True)
class Line:
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


IsHeader = Callable[[Line], bool]


def read_lines(path: Path, is_header: IsHeader) -> list[Line]:
    """The header and each later row that is not empty, tidied. Nothing if there is no header."""
    _check_size(path.stat().st_size)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError("This kind of spreadsheet can't be read. Save it as .xlsx or CSV.")
    if path.suffix.lower() == ".xlsx" or zipfile.is_zipfile(path):
        return _from_workbook(path, is_header)
    data = path.read_bytes()
    text = text_of(data)
    if len(text) == len(data) and (garbled := _NO_WESTERN_WORD.search(text)):
        raise UserError(f"“{garbled[0]}” is garbled text. Save the table as CSV UTF-8 or .xlsx.")
    return text_lines(text, is_header)


def _check_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise UserError(
            f"The table takes {size >> 20:,} MiB; the limit is {MAX_TABLE_BYTES >> 20}."
        )


def tidy(cell: str) -> str:
    """Without invisible characters, odd spaces, or a guard against being read as a number."""
    cell = " ".join(unicodedata.normalize("NFC", cell.translate(_PLAIN)).split())
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell[1:] if re.match(r"'[\d=+@-]", cell) else cell


def _from_header(lines: list[Line], is_header: IsHeader) -> list[Line]:
    """Drop the titles above the header. One such as "File, tags.csv" looks like a header itself."""
    lines = [line for line in lines if line.filled]
    headers = [at for at, line in enumerate(lines[:_TITLE_ROWS]) if is_header(line)]
    if not headers:
        return []
    for at, later in pairwise(headers):
        if not _is_title(lines[at:later], lines[later]):
            return lines[at:]
    return lines[headers[-1] :]


def _is_title(block: list[Line], later: Line) -> bool:
    """Whether these lines open with a label and a value, not with two headings."""
    first = block[0]
    label = next(filter(None, first.cells))
    caption = label.endswith(":") or any(re.search(r"[\d.]", cell) for cell in first.cells)
    set_apart = len(block) == 1 and later.number > first.number + 1
    return first.filled == 2 and (caption or set_apart) and first.cells != later.cells


def text_lines(text: str, is_header: IsHeader) -> list[Line]:
    """`read_lines`, for text with any usual separator."""
    stated = re.match(r'"?sep=(.)"?\s*?[\r\n]', text, re.IGNORECASE)
    separator = stated[1] if stated else _separator(text, is_header)
    lines = _from_header(list(_split(text, separator)), is_header)
    # R's write.table numbers the rows, in quotation marks, and gives that column no heading.
    wider = {len(line.cells) - len(lines[0].cells) for line in lines[1:]} == {1}
    if wider and len(re.findall(r'(?m)^"\d+"', text)) == len(lines) - 1:
        lines[0].cells.insert(0, "")
    return _checked(lines, separator)


def _separator(text: str, is_header: IsHeader) -> str:
    """The one that gives the widest header. Spaces are a last resort, since titles have them."""
    opening = list(islice(io.StringIO(text, newline=None), 2 * _TITLE_ROWS))

    def width(separator: str) -> int:
        lines = (
            Line(0, [tidy(cell).strip('"') for cell in line.split(separator)]) for line in opening
        )
        return max((line.filled for line in lines if is_header(line)), default=0)

    best = max(_SEPARATORS, key=width)
    return best if width(best) or not width(" ") else " "


def _split(text: str, separator: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if reader.line_num > number and _swallowed_rows(cells, separator):
                raise csv.Error
            yield Line(number, [tidy(cell) for cell in cells])
            number = reader.line_num + 1
    except csv.Error:
        raise UserError(f"Line {number} opens a quotation mark. Close or remove it.") from None


def _swallowed_rows(cells: list[str], separator: str) -> bool:
    """A cell may have line breaks, but not lines that are rows of the table."""
    later = (line for cell in cells for line in cell.split("\n")[1:])
    return any(line.count(separator) >= max(1, len(cells) - 1) for line in later)


def _checked(lines: list[Line], separator: str) -> list[Line]:
    for line in lines[1:]:
        if any(line.cells[len(lines[0].cells) :]):
            raise UserError(
                f"Line {line.number} has more cells than the header on line {lines[0].number}. "
                f"Give each column a heading, and put quotation marks around a value that "
                f"contains “{separator}”."
            )
    return lines


def _from_workbook(path: Path, is_header: IsHeader) -> list[Line]:
    try:
        sheets = dict(_sheets(path))
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise UserError(
            "It is damaged, locked or not a workbook. Save it again as .xlsx."
        ) from error
    tables = {name: found for name in sheets if (found := _from_header(sheets[name], is_header))}
    if len(tables) > 1:
        names = ", ".join(f"“{name}”" for name in tables)
        raise UserError(f"Several sheets hold a table: {names}. Hide or delete all but one.")
    return next(iter(tables.values()), [])


def _sheets(path: Path) -> Iterator[tuple[str, list[Line]]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        workbook = load_workbook(file, data_only=True)
    for sheet in workbook.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Only the cells that exist: formatting can stretch a sheet to a million empty rows.
        rows: dict[int, dict[int, str]] = {}
        for (row, column), cell in sheet._cells.items():
            if cell.value is not None:
                rows.setdefault(row, {})[column] = tidy(_as_text(cell.value))
        for merged in sheet.merged_cells.ranges:
            value = rows.get(merged.min_row, {}).get(merged.min_col, "")
            for row in range(merged.min_row + 1, merged.max_row + 1):
                rows.get(row, {})[merged.min_col] = value
        yield (
            sheet.title,
            [
                Line(row, [cells.get(column + 1, "") for column in range(max(cells))])
                for row, cells in sorted(rows.items())
            ],
        )


def _as_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
