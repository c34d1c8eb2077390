"""Tags from a spreadsheet: one column names the sample and each other column is a facet."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from datasets.formats.images import IMAGE_SUFFIXES
from datasets.formats.table_rows import Line, read_lines
from datasets.names import unpadded
from msod_site.errors import UserError

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx"})
# Most telling first: beside a file column, "name" may be the object's and "id" a row counter.
_NAME_HEADINGS = [
    thing + detail
    for thing in ("file", "sample", "image", "img", "photo", "picture", "pair", "rgb", "nir", "")
    for detail in ("path", "name", "file", "filename", "", "id")
    if thing + detail
]
_FILE_SUFFIXES = IMAGE_SUFFIXES | {".hdr", ".mat", ".npy", ".npz", ".raw", ".img", ".dat"}
# What pandas, readr and R call the row numbers of a table that they saved and then read again.
_ROW_NUMBERS = re.compile(r"(unnamed: \d+|\.\.\.\d+|x)(\.\d+)?")
# An export's table calls these facets so, since its own columns have their names.
_EXPORTED = {"tag.name": "name", "tag.subset": "subset"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|(ref|value|div/0|num|null|spill)!|name\?)")


@dataclass(frozen=True)
class TagRow:
    line: int
    name: str
    tags: dict[str, str]


@dataclass(frozen=True)
class TableMatch:
    tags: dict[str, dict[str, str]]
    """Facet and value, by sample name."""
    problems: list[str]


@dataclass(frozen=True)
class TagTable:
    facets: list[str]
    rows: list[TagRow]

    def match(self, *choices: Mapping[str, Sequence[str]]) -> TableMatch:
        """Give rows to samples, each listed by name with its file names and relative paths.

        A row is looked for in each set of samples in turn. A facet on which rows contradict each
        other is left unset.
        """
        indices = [_Names(samples) for samples in choices]
        problems = []
        said: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
        for row in self.rows:
            found = next(filter(None, (index.find(row.name) for index in indices)), [])
            if len(found) != 1:
                problems.append(_unmatched(row, found))
                continue
            for facet, value in row.tags.items():
                if _SPREADSHEET_ERROR.fullmatch(value):
                    problems.append(f"Line {row.line}: {facet} is the error {value.upper()}.")
                else:
                    said[found[0], facet].setdefault(value, row.line)
        tags: dict[str, dict[str, str]] = {}
        for (sample, facet), values in said.items():
            if len(values) == 1:
                tags.setdefault(sample, {})[facet] = next(iter(values))
                continue
            claims = " but ".join(f"line {line} says “{value}”" for value, line in values.items())
            problems.append(f"The {facet} of “{sample}” was not set: {claims}.")
        return TableMatch(tags, problems)


def _unmatched(row: TagRow, found: list[str]) -> str:
    if not row.name:
        return f"Line {row.line} names no sample."
    if not found:
        return f"Line {row.line}: “{row.name}” matches no sample."
    examples = ", ".join(f"“{name}”" for name in found[:3])
    return (
        f"Line {row.line}: “{row.name}” matches {len(found)} samples. Use a full name: {examples}."
    )


def read_tag_table(path: Path) -> TagTable:
    lines = read_lines(path, lambda line: line.filled > 1 and _name_column(line) is not None)
    if not lines or (name_column := _name_column(lines[0])) is None:
        raise UserError(
            "It has no header. Start with a line that has “name” for the samples' column and a "
            "facet for each other column, such as: name,situation,scene"
        )
    header, *body = lines
    headings = [cell.lower() for cell in header.cells]
    for heading in filter(None, headings):
        if headings.count(heading) > 1:
            raise UserError(f"Line {header.number} has two “{heading}” columns. Rename one.")
    # A second column of names or ids would be a facet with a value for every sample.
    facets = {
        at: _EXPORTED.get(heading, heading)
        for at, heading in enumerate(headings)
        if heading
        and _bare(heading) not in _NAME_HEADINGS
        and f"tag.{heading}" not in headings
        and not (at < name_column and _ROW_NUMBERS.fullmatch(heading))
    }
    rows = []
    for line in body:
        cells = line.cells + [""] * (len(headings) - len(line.cells))
        tags = {facet: value for at, facet in facets.items() if (value := _value(cells[at]))}
        if cells[name_column].lower() == headings[name_column]:
            _check_repeated_header(line, header, tags)
        elif tags or cells[name_column]:
            rows.append(TagRow(line.number, cells[name_column], tags))
    if not facets:
        raise UserError(f"Line {header.number} has no facet. Add a column such as “situation”.")
    return TagTable(list(facets.values()), rows)


def _value(cell: str) -> str:
    """R writes NA in an empty cell, and pandas 2.0 for the 2 in a column that has empty ones."""
    if cell == "NA" or cell.lower() in ("n/a", "nan", "null"):
        return ""
    return re.sub(r"^(\d+)\.0$", r"\1", cell.lower())


def _check_repeated_header(line: Line, header: Line, tags: dict[str, str]) -> None:
    if any(facet != value for facet, value in tags.items()):
        raise UserError(
            f"Line {line.number} starts a second table, with other columns than line "
            f"{header.number}. Join the two, or save them as separate files."
        )


def _bare(heading: str) -> str:
    return re.sub(r"\W|_", "", heading.lower()).removesuffix("s")


def _name_column(line: Line) -> int | None:
    headings = [_bare(cell) for cell in line.cells]
    return next((headings.index(name) for name in _NAME_HEADINGS if name in headings), None)


def _fold(name: str) -> tuple[str, ...]:
    """A name's folders and last part, whatever its case, slashes and Unicode form."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    parts = (" ".join(part.split()) for part in re.split(r"[\\/]", folded))
    return tuple(part for part in parts if part not in ("", ".")) or ("",)


def _stem(part: str) -> str:
    stem, dot, suffix = part.rpartition(".")
    return stem if dot + suffix in _FILE_SUFFIXES else part


class _Names:
    """Finds samples by ever looser spellings, stopping at the first that matches any."""

    def __init__(self, samples: Mapping[str, Sequence[str]]) -> None:
        self._samples = samples
        self._index: dict[object, set[str]] = defaultdict(set)
        self._folders: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for sample, spellings in samples.items():
            for spelling in {sample, *spellings}:
                parts = _fold(spelling)
                for key in self._keys(spelling, parts):
                    self._index[key].add(sample)
                if parts[:-1]:
                    self._folders[sample].add(parts[:-1])

    @staticmethod
    def _keys(spelling: str, parts: tuple[str, ...]) -> list[object]:
        stem = _stem(parts[-1])
        return [spelling, parts, (0, *parts[:-1], stem), (1, stem), (2, unpadded(stem))]

    def find(self, name: str) -> list[str]:
        if name in self._samples:
            return [name]
        parts = _fold(name)
        for key in self._keys(name, parts):
            found = [one for one in self._index.get(key, ()) if self._may_be_in(one, parts[:-1])]
            if found:
                return sorted(found)
        return []

    def _may_be_in(self, sample: str, folders: tuple[str, ...]) -> bool:
        """Either path may leave folders out, but forest/01 is not field/01."""
        known = self._folders.get(sample)
        return not known or any({*own} <= {*folders} or {*folders} <= {*own} for own in known)
