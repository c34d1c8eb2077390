"""Scores as a plain-text table."""

from collections.abc import Mapping, Sequence
from typing import Any

from modeling.metrics.catalogue import HEADLINE


def score_table(rows: Mapping[str, Mapping[str, Any]], keys: Sequence[str] = HEADLINE) -> str:
    """A line for each label, under the names that the JSON output uses."""
    lines = [["", "images", *keys]]
    for label, scores in rows.items():
        numbers = ("-" if scores[key] is None else f"{scores[key]:.4f}" for key in keys)
        lines.append([label, f"{scores['images']:,}", *numbers])
    return aligned(lines)


def aligned(lines: Sequence[Sequence[str]]) -> str:
    """Each line's label to the left, and its cells to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in lines
    )
