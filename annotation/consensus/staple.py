"""STAPLE: the likely truth, and each rater's reliability, by expectation-maximisation.

Warfield, Zou and Wells, "Simultaneous truth and performance level estimation", IEEE Transactions
on Medical Imaging 23(7), 2004. The start, the fixed prior and the stopping rule are SimpleITK's.
"""

from typing import NamedTuple

import numpy as np

from annotation.consensus.votes import Votes

TOLERANCE = 1e-7
MOST_PASSES = 100_000
_TINY = 1e-300


class Staple(NamedTuple):
    probability: np.ndarray  # (patterns,) that a pixel is salient
    sensitivity: np.ndarray  # (raters,)
    specificity: np.ndarray  # (raters,)


def staple(votes: Votes) -> Staple:
    """Raters who all agree are taken to be right, even if their masks are all empty or all full."""
    yes = votes.patterns.astype(np.float64)
    probability = yes.mean(axis=1)
    if not (votes.tally % votes.raters).any():
        return Staple(probability, np.ones(votes.raters), np.ones(votes.raters))
    no = 1 - yes
    prior = np.average(probability, weights=votes.counts)
    prior_odds = np.log(prior / (1 - prior))
    last = np.full((2, votes.raters), np.inf)
    for _ in range(MOST_PASSES):
        salient = probability * votes.counts
        background = votes.counts - salient
        rates = np.array(
            [
                salient @ yes / max(salient.sum(), _TINY),
                background @ no / max(background.sum(), _TINY),
            ]
        )
        # In logarithms, since a product over many raters underflows.
        right, wrong = np.log(np.maximum([rates, 1 - rates], _TINY))
        odds = prior_odds + yes @ (right[0] - wrong[1]) + no @ (wrong[0] - right[1])
        probability = 0.5 + 0.5 * np.tanh(odds / 2)
        if np.abs(rates - last).max() <= TOLERANCE:
            break
        last = rates
    return Staple(probability, *rates.clip(0, 1))
