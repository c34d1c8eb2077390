"""Recognising fixations that come again in a file that was edited or saved with fewer digits."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

_COMPARED = [0, 1, 3]  # Not the start, which a spreadsheet may have lost.
_WITHIN = 0.99  # Pixels and milliseconds.


class Looks:
    """Looks at one image, each as rows of x, y, start and duration."""

    def __init__(self, looks: Sequence[np.ndarray]) -> None:
        from scipy.spatial import KDTree

        self._sizes = [len(look) for look in looks]
        self._look_of = np.repeat(np.arange(len(looks)), self._sizes)
        self._tree = KDTree(np.concatenate(looks)[:, _COMPARED])

    def like(self, look: np.ndarray) -> Iterator[tuple[int, int]]:
        """The index of each that shares most fixations of the shorter of the two, and how many."""
        near = self._tree.query_ball_point(look[:, _COMPARED], _WITHIN, p=np.inf)
        shared = Counter(at for rows in near for at in {*self._look_of[rows].tolist()})
        for at, count in sorted(shared.items()):
            if 2 * count > min(len(look), self._sizes[at]):
                yield at, count
