"""Keeping every tag near its share while whole groups are dealt. No database is touched."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import ceil, floor

import numpy as np

Stratum = tuple[str, ...]
"""A sample's value on each facet that the split is stratified by."""

_SCALE = 4096  # Shares become integers, so that no machine's rounding can change a split.
_MARGIN_WEIGHT = 4  # A tag's own share matters more than that of a combination of tags.
_MOST_MOVABLE = 300
_MOST_STEPS = 400
_PATIENCE = 20


class Balance:
    """How many samples each part holds in each tally: in all, by tag, and by stratum."""

    def __init__(self, strata: Mapping[str, Stratum], shares: Sequence[Fraction]) -> None:
        self.strata, self.shares = strata, shares
        self.parts: dict[str, int] = {}
        sizes = Counter(strata.values())
        numbers: dict[object, int] = {}
        self._tallies = {
            stratum: [
                numbers.setdefault(key, len(numbers))
                for key in ("all", *enumerate(stratum), ("stratum", stratum))
            ]
            for stratum in sorted(sizes)
        }
        self._sizes = [0] * len(numbers)
        self._weights = np.full(len(numbers), _MARGIN_WEIGHT)
        for stratum, tallies in self._tallies.items():
            self._weights[tallies[-1]] = 1
            for tally in tallies:
                self._sizes[tally] += sizes[stratum]
        self._counts = [[0] * len(shares) for _ in numbers]
        self._open = {part: float(share) for part, share in enumerate(shares) if share}

    @property
    def totals(self) -> list[int]:
        return self._counts[0]

    def lacking(self, stratum: Stratum) -> list[Fraction]:
        """How far each part is below its share of a stratum."""
        tally = self._tallies[stratum][-1]
        held = zip(self.shares, self._counts[tally], strict=True)
        return [max(share * self._sizes[tally] - count, Fraction()) for share, count in held]

    def put(self, names: Sequence[str], part: int) -> None:
        """Place samples, or move ones that lie together."""
        before = self.parts.get(names[0]) if names else None
        for tally, count in self._load(names).items():
            self._counts[tally][part] += count
            if before is not None:
                self._counts[tally][before] -= count
        self.parts.update(dict.fromkeys(names, part))

    def emptiest(self, names: Sequence[str]) -> int:
        """The part that is least full in this group's tallies, by Sainte-Laguë's rule."""
        load = self._load(names).items()

        def fullness(part: int) -> float:
            filled = sum(n * (self._counts[t][part] + n / 2) / self._sizes[t] for t, n in load)
            return filled / self._open[part]

        return min(self._open, key=fullness)

    def even_out(self, groups: Sequence[Sequence[str]]) -> None:
        """Move and swap these groups until every tally is within one of its share, if it can be.

        Each step is the one that most lowers the weighted squared error. Where none does, the
        tallies that are still off gain weight, which lets the search leave a local minimum.
        """
        quotas = [[size * share for share in self.shares] for size in self._sizes]
        least = np.array([[ceil(quota) - 1 for quota in row] for row in quotas])
        most = np.array([[floor(quota) + 1 for quota in row] for row in quotas])
        counts = np.array(self._counts)

        def excess() -> np.ndarray:
            return ((counts - counts.clip(least, most)) ** 2).sum(axis=1)

        if not groups or not excess().any():
            return
        from scipy.sparse import csr_array

        movable = self._movable(groups, set(np.flatnonzero(excess()).tolist()) - {0})
        cells = [(n, at, t) for at, one in enumerate(movable) for t, n in self._load(one).items()]
        values, *where = np.array(cells).T
        loads = csr_array((values, where), shape=(len(movable), len(counts)))
        wanted = np.array([[round(quota * _SCALE) for quota in row] for row in quotas])
        parts = np.array([self.parts[names[0]] for names in movable])
        weights, best, lowest, stuck = self._weights, parts.copy(), excess() @ self._weights, 0
        overlap = ((loads * weights) @ loads.T).toarray() * _SCALE
        for _ in range(_MOST_STEPS):
            pull = loads @ (weights[:, None] * (counts * _SCALE - wanted))
            step = _best_step(pull, overlap, parts, list(self._open))
            for at, part in step:
                span = slice(loads.indptr[at], loads.indptr[at + 1])
                counts[loads.indices[span], parts[at]] -= loads.data[span]
                counts[loads.indices[span], part] += loads.data[span]
                parts[at] = part
            if (score := excess() @ self._weights) < lowest:
                best, lowest, stuck = parts.copy(), score, 0
            if not lowest or stuck == _PATIENCE:
                break
            if not step:
                weights, stuck = weights + self._weights * (excess() > 0), stuck + 1
                overlap = ((loads * weights) @ loads.T).toarray() * _SCALE
        for names, part in zip(movable, best.tolist(), strict=True):
            self.put(names, part)

    def fill_empty(self, groups: Sequence[Sequence[str]]) -> None:
        """A few large groups can fit the ratio best with a part left empty, which nobody wants."""
        for part, share in enumerate(self.shares):
            if not self.totals[part] and share * len(self.strata) >= 1:
                spare = [one for one in groups if len(one) < self.totals[self.parts[one[0]]]]
                self.put(min(spare, key=len, default=[]), part)

    def _movable(self, groups: Sequence[Sequence[str]], off: set[int]) -> list[Sequence[str]]:
        """A few of each kind, with small ones and those in a tally that is off first."""
        alike = defaultdict(list)
        for names in groups:
            alike[self.parts[names[0]], *sorted(self.strata[name] for name in names)].append(names)
        chosen = [names for kind in alike.values() for names in kind[:3]]
        chosen.sort(key=lambda names: (off.isdisjoint(self._load(names)), len(names)))
        return chosen[:_MOST_MOVABLE]

    def _load(self, names: Sequence[str]) -> Counter[int]:
        return Counter(tally for name in names for tally in self._tallies[self.strata[name]])


def _best_step(
    pull: np.ndarray, overlap: np.ndarray, parts: np.ndarray, allowed: list[int]
) -> list[tuple[int, int]]:
    """The (group, new part) pairs of the best move or swap. Empty if none lowers the error."""
    moves = pull - pull[np.arange(len(parts)), parts, None] + overlap.diagonal()[:, None]
    swaps = moves[:, parts] + moves[:, parts].T - 2 * overlap
    moves = moves[:, allowed]
    if min(moves.min(), swaps.min()) >= 0:
        return []
    if moves.min() <= swaps.min():
        at, choice = divmod(int(moves.argmin()), len(allowed))
        return [(at, allowed[choice])]
    one, other = divmod(int(swaps.argmin()), len(parts))
    return [(one, int(parts[other])), (other, int(parts[one]))]
