"""A table of results, and its exports. Nothing here imports Django.

    table = Table(
        title="Unsupervised results",
        columns=[Column("MAE"), Column("Max-F", group="RGBN")],
        rows=[Row("FT", [Cell(0.2, interval=(0.1, 0.3)), Cell(0.4, best=True)], marks=e.marks)],
        source=Source.of([version], ["mae", "max_f"]),
    )
    write_table(table, "tex")        # bytes; the formats are in CONTENT_TYPES

In a page: `{% include "modeling/_table.html" with table=table %}`.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, Protocol, Self

from modeling.metrics.catalogue import METRICS, conventions_of
from msod_site.errors import UserError
from msod_site.tables import csv_text

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tex": "application/x-tex; charset=utf-8",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
}


class Mark(NamedTuple):
    """A reason not to take a result at face value. It goes wherever the result goes."""

    label: str
    meaning: str
    disqualifies: bool = False
    """The score is too good, so it is ranked last and never shown as the best."""

    def __str__(self) -> str:
        return self.label


class Hashed(Protocol):
    hash: str
    dataset: Any


class Source(NamedTuple):
    """What every export must name."""

    versions: Sequence[tuple[str, str]]
    """Name and hash."""
    conventions: str

    @classmethod
    def of(cls, versions: Iterable[Hashed], metrics: Iterable[str]) -> Self:
        named = [(f"{v} (synthetic)" if v.dataset.synthetic else str(v), v.hash) for v in versions]
        return cls(named, conventions_of(metrics))

    def lines(self) -> list[str]:
        named = [f"Version {name}, hash {digest}." for name, digest in self.versions]
        return [*named, self.conventions]


class Column(NamedTuple):
    label: str
    meaning: str = ""
    group: str = ""
    """Neighbours with the same group share a heading above their own."""
    url: str = ""
    chosen: bool = False
    """The page's rows are ordered by it."""

    @classmethod
    def of(cls, key: str) -> Self:
        return cls(METRICS[key].label, METRICS[key].meaning)

    @property
    def name(self) -> str:
        """Where there is only one row of headings."""
        return f"{self.group} {self.label}".strip()


@dataclass(frozen=True)
class Cell:
    value: float | str | None
    """None is undefined."""
    interval: Sequence[float] | None = None
    deviation: float | None = None
    best: bool = False
    format: str = ".3f"
    """Such as "+.1%" or ",d". CSV always holds the plain number."""

    @property
    def text(self) -> str:
        if self.value is None or isinstance(self.value, str):
            return "–" if self.value is None else self.value
        spread = "" if self.deviation is None else f" ({self.deviation:.3f})"
        return f"{self.value:{self.format}}{spread}"

    @property
    def range(self) -> str:
        ends = (f"{end:{self.format}}" for end in self.interval or ())
        return f"[{', '.join(ends)}]" if self.interval else ""


class Row(NamedTuple):
    label: str
    cells: Sequence[Cell]
    marks: Sequence[Mark] = ()
    url: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    source: Source
    heading: str = "Method"
    """Of the rows' labels."""
    notes: Sequence[str] = ()

    def groups(self) -> list[tuple[str, int]]:
        """Each upper heading with its number of columns. Empty if there is none."""
        spans = [(name, len(list(run))) for name, run in groupby(c.group for c in self.columns)]
        return spans if any(name for name, _ in spans) else []

    def remarks(self) -> list[str]:
        """The notes, and what each mark means."""
        return [*self.notes, *explained(mark for row in self.rows for mark in row.marks)]

    def with_best(self, lower_is_better: Sequence[bool | None]) -> Self:
        """Mark each column's best as printed. None leaves a column alone."""
        rivals = [row for row in self.rows if not any(mark.disqualifies for mark in row.marks)]
        best = {}
        for at, lower in enumerate(lower_is_better):
            found = [row.cells[at] for row in rivals if row.cells[at].value is not None]
            if lower is not None and len(found) > 1:
                best[at] = (min if lower else max)(map(_printed, found))

        def marked(row: Row) -> Row:
            cells = [
                replace(cell, best=at in best and _printed(cell) == best[at])
                for at, cell in enumerate(row.cells)
            ]
            return row._replace(cells=cells) if row in rivals else row

        return replace(self, rows=[marked(row) for row in self.rows])


def _printed(cell: Cell) -> float:
    return round(cell.value, 3) if isinstance(cell.value, int | float) else float("nan")


def labelled(label: str, marks: Iterable[Mark]) -> str:
    """A name with its marks, for plain text."""
    return label + "".join(f" [{mark}]" for mark in marks)


def explained(marks: Iterable[Mark]) -> list[str]:
    return [f"{mark.label.capitalize()}: {mark.meaning}" for mark in dict.fromkeys(marks)]


def write_table(table: Table, format: str) -> bytes:
    if format == "csv":
        return _csv(table).encode("utf-8-sig")
    if format == "tex":
        return _latex(table).encode()
    if format in CONTENT_TYPES:
        from modeling.evaluating.figures import table_figure

        return table_figure(table, format)
    raise UserError(f'There is no format "{format}". Choose from {", ".join(CONTENT_TYPES)}.')


def _csv(table: Table) -> str:
    """One rectangle, so that any row can be copied out with its version and conventions."""
    heads = [table.heading]
    lines: list[list[object]] = [[row.label] for row in table.rows]
    for at, column in enumerate(table.columns):
        cells = [row.cells[at] for row in table.rows]
        parts: dict[str, Sequence[object]] = {"": [cell.value for cell in cells]}
        if any(cell.interval for cell in cells):
            parts["low"], parts["high"] = zip(*(c.interval or ("", "") for c in cells), strict=True)
        if any(cell.deviation is not None for cell in cells):
            parts["SD"] = [cell.deviation for cell in cells]
        for suffix, values in parts.items():
            heads.append(f"{column.name} {suffix}".strip())
            for line, value in zip(lines, values, strict=True):
                line.append(value)
    names, hashes = (" ".join(each) for each in zip(*table.source.versions, strict=True))
    conventions = " ".join([table.source.conventions, *table.notes])
    for line, row in zip(lines, table.rows, strict=True):
        line += ["; ".join(map(str, row.marks)), table.title, names, hashes, conventions]
    return csv_text([[*heads, "Marks", "Table", "Version", "Version hash", "Conventions"], *lines])


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # After \\, they would be options.
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "β": r"$\beta$",
        "²": r"\textsuperscript{2}",
        "⁺": r"\textsuperscript{+}",
        "→": r"$\rightarrow$",
        "−": "$-$",
    }
)


def _tex(text: str) -> str:
    return text.translate(_LATEX)


def _tex_numbers(text: str) -> str:
    return _tex(re.sub(r"(?<![\w.])-(?=\d)", "−", text))


def _tex_cell(cell: Cell) -> str:
    return rf"\textbf{{{_tex_numbers(cell.text)}}}" if cell.best else _tex_numbers(cell.text)


def _tex_line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _tex_groups(table: Table) -> list[str]:
    heads, rules, first = [""], "", 2
    for name, span in table.groups():
        heads.append(rf"\multicolumn{{{span}}}{{c}}{{{_tex(name)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if name else ""
        first += span
    return [_tex_line(heads), rules] if rules else []


def _latex(table: Table) -> str:
    body = []
    for row in table.rows:
        label = _tex(labelled(row.label, row.marks))
        body.append(_tex_line([label, *map(_tex_cell, row.cells)]))
        if any(cell.interval for cell in row.cells):
            ranges = (rf"{{\tiny {_tex_numbers(cell.range)}}}" for cell in row.cells)
            body[-1] += "[-1ex]"
            body.append(_tex_line(["", *ranges]))
    notes = _tex(" ".join([*table.remarks(), *table.source.lines()]))
    caption = re.sub(r"^Table \d+\. ", "", table.title)  # LaTeX gives it a number of its own.
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage{graphicx}.",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{_tex(caption)}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\toprule",
        *_tex_groups(table),
        _tex_line(map(_tex, [table.heading, *(column.label for column in table.columns)])),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\par\smallskip",
        rf"\parbox{{\linewidth}}{{\raggedright\scriptsize {notes}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
