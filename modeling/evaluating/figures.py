"""Figures for a paper, as SVG or PDF. Nothing here imports Django.

    curves = [Curve(evaluation.label, evaluation.overall, evaluation.marks), ...]
    curve_figure("PR curves", curves, source, "pdf")            # bytes; kind="f" for F curves

Each names its source, and explains its marks, under the drawing. Matplotlib takes a while to load,
so import this module where it is used. `modeling.evaluating.curves` has `Curve`.
"""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from modeling.evaluating.curves import AXES, Curve, points
from modeling.evaluating.tables import Mark, Source, Table, explained, labelled
from msod_site.errors import UserError

FORMATS = ("svg", "pdf")
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "text.parse_math": False,  # A name with two dollar signs is still a name.
    "svg.fonttype": "none",
    "svg.hashsalt": "msod",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MARGIN, _TITLE, _NOTE, _NOTE_LINE, _GAP = 8, 18, 6, 8, 12  # in points, like every length here
_drawing = threading.Lock()  # Matplotlib's settings and fonts are shared by all threads.


class _Sheet:
    """A title, a body and notes. Places are in points from the body's top left."""

    def __init__(self, title: str, width: float, height: float, notes: Sequence[str]) -> None:
        width = max(width, _width(title, 9, "bold"), 300)
        lines = [line for note in notes for line in textwrap.wrap(note, int(width / 3.4))]
        self.size = width + 2 * _MARGIN, height + _TITLE + (len(lines) + 3) * _NOTE_LINE
        self.figure = Figure(figsize=(self.size[0] / 72, self.size[1] / 72))
        self.text(0, -_TITLE, title, size=9, weight="bold")
        for number, line in enumerate(lines, 1):
            self.text(0, height + number * _NOTE_LINE - 2, line, size=_NOTE, color="#444444")

    def at(self, x: float, y: float) -> tuple[float, float]:
        return (x + _MARGIN) / self.size[0], 1 - (y + _MARGIN + _TITLE) / self.size[1]

    def text(self, x: float, y: float, text: str, size: float = 8, **style: Any) -> None:
        printable = "".join(each if each.isprintable() else " " for each in text)
        self.figure.text(*self.at(x, y + size), printable, size=size, **style)

    def rule(self, left: float, right: float, y: float, weight: float) -> None:
        xs, ys = zip(self.at(left, y), self.at(right, y), strict=True)
        self.figure.add_artist(Line2D(xs, ys, color="black", linewidth=weight))

    def axes(self, x: float, y: float, width: float, height: float) -> Any:
        box = (*self.at(x, y + height), width / self.size[0], height / self.size[1])
        return self.figure.add_axes(box)

    def save(self, format: str) -> bytes:
        out = io.BytesIO()
        undated = {"Date" if format == "svg" else "CreationDate": None}
        self.figure.savefig(out, format=format, metadata=undated, dpi=300)
        return out.getvalue()


@contextmanager
def _style(format: str) -> Iterator[None]:
    if format not in FORMATS:
        raise UserError(f'A figure can be SVG or PDF, not "{format}".')
    with _drawing, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def _width(text: str, size: float = 8, weight: Any = "normal") -> float:
    font = FontProperties(size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def curve_figure(
    title: str, curves: Sequence[Curve], source: Source, format: str, *, kind: str = "pr"
) -> bytes:
    """Precision against recall or, with kind "f", F against the threshold."""
    labels = [labelled(curve.label, curve.marks) for curve in curves]
    notes = [*explained(mark for curve in curves for mark in curve.marks), *source.lines()]
    with _style(format):
        width = 335 + max(_width(label, 7) for label in labels)
        sheet = _Sheet(title, width, max(240, 11 * len(curves)), notes)
        axes = sheet.axes(32, 4, 260, 208)
        lines = []
        for number, curve in enumerate(curves):
            turn, colour = divmod(number, len(_COLOURS))
            look = {"color": _COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}
            lines += axes.plot(*points(curve, kind), linewidth=1.2, **look)
        x, y, top = AXES[kind]
        axes.set(xlabel=x, ylabel=y, xlim=(0, top), ylim=(0, 1))
        axes.grid(color="#dddddd", linewidth=0.5)
        axes.legend(
            lines, labels, loc="upper left", bbox_to_anchor=(1.01, 1.02), frameon=False, fontsize=7
        )
        return sheet.save(format)


class Panel(NamedTuple):
    """One column of a picture figure."""

    label: str
    pictures: Sequence[np.ndarray | None]
    """uint8, grey or RGB, one for each row."""
    marks: Sequence[Mark] = ()


def picture_figure(
    title: str, names: Sequence[str], panels: Sequence[Panel], source: Source, format: str
) -> bytes:
    """Samples down and views or methods across, as in Figure 6 of Song et al."""
    side, gap = 72, 3
    heads = [textwrap.wrap(labelled(panel.label, panel.marks), 17) for panel in panels]
    notes = [*explained(mark for panel in panels for mark in panel.marks), *source.lines()]
    shapes = [picture.shape for picture in panels[0].pictures if picture is not None]
    heights = [min(side * shape[0] / shape[1], 1.5 * side) for shape in shapes]
    tops = list(accumulate((h + gap for h in heights), initial=9 * max(map(len, heads)) + 3))
    with _style(format):
        left = max(_width(name, 6) for name in names) + 6
        sheet = _Sheet(title, left + len(panels) * (side + gap), tops[-1], notes)
        for name, top, height in zip(names, tops, heights, strict=False):
            sheet.text(0, top + height / 2 - 4, name, size=6)
        for number, (panel, head) in enumerate(zip(panels, heads, strict=True)):
            x = left + number * (side + gap)
            for line, text in enumerate(head):
                sheet.text(x + side / 2, 9 * line, text, size=7, ha="center")
            for picture, top, height in zip(panel.pictures, tops, heights, strict=False):
                if picture is not None:
                    axes = sheet.axes(x, top, side, height)
                    axes.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="none")
                    axes.set_axis_off()
        return sheet.save(format)


def table_figure(table: Table, format: str) -> bytes:
    """Ruled as booktabs would."""
    labels = [labelled(row.label, row.marks) for row in table.rows]
    head = 28 if table.groups() else 15
    heights = [21 if any(cell.interval for cell in row.cells) else 13 for row in table.rows]
    tops = list(accumulate(heights, initial=head + 2))
    with _style(format):
        edges = list(accumulate(_column_widths(table, [table.heading, *labels])))
        notes = [*table.remarks(), *table.source.lines()]
        sheet = _Sheet(table.title, edges[-1], tops[-1] + 2, notes)
        for y, weight in ((0, 0.9), (head, 0.5), (tops[-1], 0.9)):
            sheet.rule(0, edges[-1], y, weight)
        first = 0
        for name, span in table.groups():
            left, right, first = edges[first] + _GAP, edges[first + span], first + span
            if name:
                sheet.text((left + right) / 2, 2, name, ha="center")
                sheet.rule(left, right, 13.5, 0.3)
        sheet.text(0, head - 13, table.heading)
        for column, edge in zip(table.columns, edges[1:], strict=True):
            sheet.text(edge, head - 13, column.label, ha="right")
        for row, label, top in zip(table.rows, labels, tops, strict=False):
            sheet.text(0, top, label)
            for cell, edge in zip(row.cells, edges[1:], strict=True):
                sheet.text(edge, top, cell.text, ha="right", weight="bold" if cell.best else None)
                if cell.interval:
                    sheet.text(edge, top + 10, cell.range, size=5.5, ha="right", color="#555555")
        return sheet.save(format)


def _column_widths(table: Table, labels: Sequence[str]) -> list[float]:
    shares = [_width(name) / span for name, span in table.groups() for _ in range(span)]
    widths = [max(map(_width, labels))]
    for at, column in enumerate(table.columns):
        cells = [row.cells[at] for row in table.rows]
        needs = [
            _width(column.label),
            *shares[at : at + 1],
            _width(max((cell.text for cell in cells), key=len, default=""), weight="bold"),
            _width(max((cell.range for cell in cells), key=len, default=""), 5.5),
        ]
        widths.append(max(needs) + _GAP)
    return widths
