"""Cells as trackers and spreadsheets write them, turned into plain text and numbers."""

import re

import polars as pl

from annotation.gaze.reading.tables import Rows
from msod_site.errors import UserError

_MISSING = ["", ".", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "undefinednull"]
_LARGEST = 1e20  # A clock in nanoseconds fits, and no sum overflows.
_NAMES = {".": "point", ",": "comma"}


def tidy(column: pl.Expr) -> pl.Expr:
    """Without invisible characters, padding or a spreadsheet's guard. Null if nothing is left."""
    plain = (
        column.str.normalize("NFC")
        .str.replace_all(r"[\x00\x1a\p{Cf}]", "")
        .str.replace_all(r"\s+", " ")
        .str.strip_chars()
        .str.replace(r'^=?"(.*)"$', "$1")
        .str.replace(r"^'([\d=+@-])", "$1")
    )
    return pl.when(~plain.is_in(["", ".", "-"])).then(plain)


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+$"


def _decimal(mark: str) -> str:
    return rf"^[-+]?[\d.,]*\{mark}\d+([eE][-+]?\d+)?$"


def decimal_mark(rows: Rows) -> str:
    """The mark that these rows use for decimals, or "" if none of them shows it."""
    cells = {cell for row in rows for cell in row if len(cell) < 30}
    counts = {}
    for mark in _NAMES:
        decimal, grouped = re.compile(_decimal(mark)), re.compile(_grouped(mark))
        once = (cell for cell in cells if cell.count(mark) == 1)
        counts[mark] = sum(bool(decimal.match(cell)) and not grouped.match(cell) for cell in once)
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ""


def numbers(cells: pl.Series, lines: pl.Series, heading: str, file_mark: str) -> pl.Series:
    """Tidy cells as floats, null where missing. Refuses what is no number, or could be two."""
    if _are_plain(cells):
        return cells.cast(pl.Float64)
    text = cells.str.normalize("NFKC").str.replace_all("[−–]", "-").str.replace_all("[ '’]", "")
    text = text.set(text.str.to_lowercase().is_in(_MISSING).fill_null(False), None)
    mark = _column_mark(text)
    if not mark and (doubtful := _doubtful(text, file_mark)).any():
        at = doubtful.arg_true()[0]
        raise UserError(
            f"Line {lines[at]}: “{cells[at]}” under “{heading}” could be a decimal or thousands. "
            "Save the table without thousands separators, and with decimal points."
        )
    mark = mark or file_mark
    other = "." if mark == "," else ","
    in_groups = text.str.contains(_grouped(other)[:-1] + rf"(\{mark or '.'}\d*)?$")
    text = text.str.replace_all(other, "", literal=True).zip_with(in_groups, text)
    values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    wrong = text.is_not_null() & ~(values.abs() < _LARGEST).fill_null(False)
    if wrong.any():
        at = wrong.arg_true()[0]
        raise UserError(f"Line {lines[at]}: “{cells[at][:40]}” under “{heading}” is not a number.")
    return values


def _are_plain(cells: pl.Series) -> bool:
    """As most trackers write them, which saves a dozen passes over millions of samples."""
    if not cells.str.contains(r"^-?[0-9]{1,19}(\.[0-9]+)?$").all():
        return False
    pointed = cells.filter(cells.str.contains(".", literal=True))
    return pointed.is_empty() or not pointed.str.contains(_grouped(".")).all()


def _column_mark(text: pl.Series) -> str:
    for mark in _NAMES:
        once = text.str.count_matches(mark, literal=True) == 1
        if (once & text.str.contains(_decimal(mark)) & ~text.str.contains(_grouped(mark))).any():
            return mark
    return ""


def _doubtful(text: pl.Series, file_mark: str) -> pl.Series:
    """1,234 is, if nothing shows the decimal mark. So is 1.234 among whole hundreds."""
    mark = file_mark or "."
    doubtful = text.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$") & (not file_mark)
    if text.str.contains(r"^\d{3}$").any() and not text.str.contains(rf"^\d{{3}}\{mark}").any():
        doubtful |= text.str.contains(_grouped(mark))
    return doubtful.fill_null(False)
