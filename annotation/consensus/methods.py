"""The ways to turn votes into one mask."""

from dataclasses import dataclass

import cv2
import numpy as np

from annotation.consensus.staple import staple
from annotation.consensus.votes import Votes
from msod_site.errors import UserError

METHODS = ("majority", "staple", "at-least", "union", "intersection")
_TIE = 0.5 + 1e-9  # Rounding must not break an exact tie.


@dataclass(frozen=True)
class Merge:
    votes: Votes
    chosen: np.ndarray  # (patterns,) bool
    support: np.ndarray  # (patterns,) STAPLE's probability, or else the share of the votes

    def salient(self) -> np.ndarray:
        """uint8 (rows, columns), 0 or 1."""
        return self.votes.paint(self.chosen.astype(np.uint8))

    def labels(self) -> np.ndarray:
        """uint8 (rows, columns). Raters' object numbers don't correspond, so each 8-connected
        region gets a new one. Past 255 regions, the rest share the last number.
        """
        return np.minimum(cv2.connectedComponents(self.salient())[1], 255).astype(np.uint8)

    def soft_map(self, dtype: type[np.generic] = np.float32) -> np.ndarray:
        """(rows, columns): 0 to 1 as floats, or over the whole range of an unsigned integer."""
        if issubclass(dtype, np.unsignedinteger):
            return self.votes.paint(np.rint(self.support * np.iinfo(dtype).max).astype(dtype))
        return self.votes.paint(self.support.astype(dtype))


def merge(votes: Votes, method: str = "majority", *, k: int | None = None) -> Merge:
    """A tie is background. `k` is how many votes "at-least" asks for.

    >>> merge(count_votes([first, second, third]), "staple").labels()
    """
    if method == "staple":
        probability = staple(votes).probability
        return Merge(votes, probability > _TIE, probability)
    raters = votes.raters
    needed = {"majority": raters // 2 + 1, "at-least": k or 0, "union": 1, "intersection": raters}
    if method not in needed:
        raise UserError(f'There is no method "{method}". Choose from: {", ".join(METHODS)}.')
    if not 1 <= needed[method] <= raters:
        raise UserError(f"At least k of {raters} masks needs a k from 1 to {raters}.")
    return Merge(votes, votes.tally >= needed[method], votes.tally / raters)
