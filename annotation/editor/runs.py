"""How a mask travels to and from the browser: label, length, label, length… over its rows."""

import numpy as np

from msod_site.errors import UserError

Runs = list[int]


def encode(labels: np.ndarray) -> Runs:
    flat = labels.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    return np.column_stack([flat[starts], np.diff(starts, append=flat.size)]).ravel().tolist()


def check(runs: object, height: int, width: int) -> Runs:
    """Refuse anything but a whole mask of this size."""
    if not isinstance(runs, list) or len(runs) % 2 or not set(map(type, runs)) == {int}:
        raise UserError("A mask must be pairs of whole numbers: a label and a length.")
    labels, lengths = runs[::2], runs[1::2]
    if min(labels) < 0 or max(labels) > 255:
        raise UserError("A mask's labels must be from 0 to 255.")
    if min(lengths) < 1:
        raise UserError("Every run of a mask must be at least one pixel long.")
    if sum(lengths) != height * width:
        raise UserError(f"The mask does not have the {width}×{height} pixels of its image.")
    return runs


def decode(runs: Runs, height: int, width: int) -> np.ndarray:
    return np.repeat(np.array(runs[::2], np.uint8), runs[1::2]).reshape(height, width)
