"""Several raters' masks, reduced to the few patterns of votes that occur in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from msod_site.errors import UserError


@dataclass(frozen=True)
class Votes:
    """Masks are constant over long runs of pixels, and the runs repeat a few patterns of votes.

    So a merge or a score is worked out once per pattern, and painted onto the pixels at the end.
    """

    shape: tuple[int, ...]
    patterns: np.ndarray  # (patterns, raters) bool
    counts: np.ndarray  # (patterns,) float64: how many pixels have each
    run_patterns: np.ndarray  # (runs,) in row-major order
    run_lengths: np.ndarray  # (runs,)

    @property
    def raters(self) -> int:
        return self.patterns.shape[1]

    @property
    def tally(self) -> np.ndarray:
        """(patterns,): how many raters say salient."""
        return self.patterns.sum(axis=1)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """One value per pattern, as a (rows, columns) image of the same dtype."""
        return np.repeat(values[self.run_patterns], self.run_lengths).reshape(self.shape)


def count_votes(masks: Sequence[np.ndarray]) -> Votes:
    """Any number of (rows, columns) masks of one size. Anything but 0 is a vote for salient."""
    if not masks:
        raise UserError("There are no masks to merge.")
    if any(mask.shape != masks[0].shape for mask in masks):
        raise UserError("Masks of different sizes can't be merged.")
    flat = [mask.ravel() for mask in masks]
    begins = np.zeros(flat[0].size, bool)
    begins[0] = True
    for values in flat:
        begins[1:] |= values[1:] != values[:-1]
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=begins.size)
    runs = np.stack([values[starts] != 0 for values in flat], axis=1)
    packed = np.packbits(runs, axis=1)
    # One byte sorts far faster as a number than as an opaque key.
    keys = packed if len(masks) <= 8 else packed.view(f"V{packed.shape[1]}")
    _, first, run_patterns = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    counts = np.bincount(run_patterns, weights=lengths)
    return Votes(masks[0].shape, runs[first], counts, run_patterns, lengths)
