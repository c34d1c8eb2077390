"""Simulated gaze, small enough to check by hand."""

import numpy as np

from datasets.formats.fixations import Fixations


def fixations(*rows):
    """Each row is observer, x, y and duration. They follow one another."""
    observer, x, y, duration = map(np.array, zip(*rows, strict=True))
    start = np.cumsum(duration) - duration
    return Fixations(observer, *(values.astype(float) for values in (x, y, start, duration)))


def write_export(path, rows):
    """A plain table. Each row is observer, image, x, y and duration."""
    lines = ["observer,image,x,y,duration_ms", *(",".join(map(str, row)) for row in rows)]
    path.write_text("\n".join(lines) + "\n")
    return path
