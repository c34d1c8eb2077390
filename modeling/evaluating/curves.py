"""PR and F curves, for pages. `modeling.evaluating.figures` draws the same ones for a paper.

In a page: `<div class="chart" data-chart="{{ chart|as_json }}">`, with `chart = curve_chart(...)`.
Nothing here imports Django.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from modeling.evaluating.tables import Cell, Column, Mark, Row, Source, Table, labelled

AXES = {"pr": ("Recall", "Precision", 1), "f": ("Threshold", "F", 255)}
"""For each kind of curve: its x, its y, and the largest x."""


class Curve(NamedTuple):
    label: str
    summary: Mapping[str, Any]
    """An evaluation's `overall`, or a part of its `by_tag`."""
    marks: Sequence[Mark] = ()


def points(curve: Curve, kind: str) -> tuple[list[float], list[float]]:
    """By ascending x."""
    if kind == "f":
        return list(range(256)), [round(f, 4) for f in reversed(curve.summary["f"])]
    # Of thresholds with the same recall, the highest is the one worth drawing.
    found: dict[float, float] = {}
    for recall, precision in zip(curve.summary["recall"], curve.summary["precision"], strict=True):
        found.setdefault(round(recall, 4), round(precision, 4))
    return list(found), list(found.values())


def curve_chart(curves: Sequence[Curve], kind: str = "pr") -> dict[str, Any]:
    x, y, top = AXES[kind]
    drawn = [points(curve, kind) for curve in curves]
    # Confident maps never have a low recall, and their curves would crowd into one corner.
    lowest = min(int(min(xs[0] for xs, _ in drawn) * 10) / 10, 0.8)
    lines = [
        {"label": labelled(curve.label, curve.marks), "x": xs, "y": ys}
        for curve, (xs, ys) in zip(curves, drawn, strict=True)
    ]
    ranges = {"xRange": [lowest, top], "yRange": [0, 1]}
    return {"x": x, "y": y, **ranges, "height": 280, "lines": lines}


def curve_table(title: str, curves: Sequence[Curve], source: Source) -> Table:
    """The numbers behind both kinds of curve."""
    names = ("precision", "recall", "f")
    rows = [
        Row(
            curve.label, [Cell(255 - at), *(Cell(curve.summary[n][at]) for n in names)], curve.marks
        )
        for curve in curves
        for at in range(256)
    ]
    columns = [Column(name.capitalize()) for name in ("threshold", *names)]
    return Table(title, columns, rows, source)
