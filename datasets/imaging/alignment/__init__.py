"""Checking and estimating how one view of a scene lies over another.

Views are uint8 arrays, grey or RGB, of any sizes. Matrices take reference x, y to moving x, y.
"""

from datasets.imaging.alignment.estimation import estimate
from datasets.imaging.alignment.geometry import (
    Alignment,
    combine,
    corner_distances,
    from_points,
    largest_shift,
    stretch,
    transform,
)
from datasets.imaging.alignment.orientation import best_orientation, orientation_matrix
from datasets.imaging.alignment.screening import check

__all__ = [
    "Alignment",
    "best_orientation",
    "check",
    "combine",
    "corner_distances",
    "estimate",
    "from_points",
    "largest_shift",
    "orientation_matrix",
    "stretch",
    "transform",
]
