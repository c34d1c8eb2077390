import numpy as np

from datasets.formats.fixations import Fixations
from modeling.evaluating.methods import Method
from tests.factories import set_fixations

FT = Method(detector="ft")


def gaze_at(sample, mask):
    """Simulated fixations on some of the mask's pixels."""
    rows, columns = np.random.default_rng(0).permutation(np.argwhere(mask))[:12].T + 0.5
    times = np.full(len(rows), 200.0)
    return set_fixations(
        sample, Fixations(np.full(len(rows), "p1"), columns, rows, times, times), 3
    )


def marks_of(evaluation):
    return [mark.label for mark in evaluation.marks]
