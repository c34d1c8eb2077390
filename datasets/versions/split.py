"""Dealing samples into train, validation and test. Nothing here touches the database."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from msod_site.errors import UserError

SUBSETS = ("train", "val", "test")
_NUMBER = r"\s*(\d{0,9}\.?\d{1,9})\s*"


def parse_ratio(text: str) -> list[Fraction]:
    """The share of each subset, from text such as "5:1:4" or "0.8/0.1/0.1"."""
    match = re.fullmatch("[:/]".join([_NUMBER] * 3), text, re.ASCII)
    parts = [Fraction(part) for part in match.groups()] if match else []
    if not sum(parts):
        raise UserError(
            f'"{text}" is not a ratio. Give train:validation:test, such as 5:1:4; a part may be 0.'
        )
    return [part / sum(parts) for part in parts]


def split(strata: Mapping[str, str], shares: Sequence[Fraction], seed: int) -> dict[str, str]:
    """The subset of each sample, given the stratum of each by name.

    Every stratum is within one sample of its share. The result depends only on the names, the
    strata and the seed, never on their order.
    """
    members = defaultdict(list)
    for name, stratum in strata.items():
        members[stratum].append(name)
    sizes = {stratum: len(members[stratum]) for stratum in sorted(members)}
    subsets: dict[str, str] = {}
    for stratum, counts in _apportion(sizes, shares).items():
        names = sorted(members[stratum], key=lambda name: _shuffled(name, seed))
        places = (subset for subset, n in zip(SUBSETS, counts, strict=True) for _ in range(n))
        subsets.update(zip(names, places, strict=True))
    return subsets


def _shuffled(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()


def _apportion(sizes: dict[str, int], shares: Sequence[Fraction]) -> dict[str, list[int]]:
    """Round every quota down, then give what is left to the subsets furthest below their total.

    Rounding each stratum alone would starve a small subset when the strata are small.
    """
    counts = {stratum: [int(size * share) for share in shares] for stratum, size in sizes.items()}
    total = sum(sizes.values())
    owed = {
        index: total * share - sum(row[index] for row in counts.values())
        for index, share in enumerate(shares)
        if share
    }
    for stratum, row in counts.items():
        neediest = sorted(owed, key=owed.__getitem__, reverse=True)
        for index in neediest[: sizes[stratum] - sum(row)]:
            row[index] += 1
            owed[index] -= 1
    return counts
