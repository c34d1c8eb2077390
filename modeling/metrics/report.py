"""Scores as a plain-text table."""

from collections.abc import Mapping

KEYS = ("mae", "max_f", "max_f_pr", "adaptive_f", "weighted_f", "s_measure", "mean_e")


def score_table(rows: Mapping[str, Mapping[str, float]]) -> str:
    """A line for each label, under the names that the JSON output uses."""
    lines = [["", "images", *KEYS]]
    for label, scores in rows.items():
        lines.append([label, f"{scores['images']:,}", *(f"{scores[key]:.4f}" for key in KEYS)])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in lines
    )
