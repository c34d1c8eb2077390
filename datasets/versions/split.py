"""Dealing samples into subsets or folds. Nothing here touches the database."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from datasets.versions.balance import Balance, Stratum
from msod_site.errors import UserError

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


def fold_subsets(folds: int, fold: int) -> list[str]:
    """What each part is in a fold, counted from 1: its own tests, and the next one validates."""
    subsets = ["train"] * folds
    subsets[fold - 1] = "test"
    if folds > 2:
        subsets[fold % folds] = "val"
    return subsets


def split(
    strata: Mapping[str, Stratum],
    shares: Sequence[Fraction],
    seed: int,
    *,
    groups: Iterable[Sequence[str]] = (),
    placed: Mapping[str, int] | None = None,
) -> dict[str, int]:
    """The part of each sample, as an index into `shares`, given the stratum of each by name.

    Samples in `placed` stay, and draw the rest of their group to them. Groups are disjoint, and
    may name placed samples that are not being split now. The result never depends on any order.
    """
    placed = placed or {}
    balance = Balance(strata, shares)
    for part in set(placed.values()):
        balance.put([name for name in strata if placed.get(name) == part], part)
    shuffled = {name: _shuffled(name, seed) for name in strata if name not in placed}
    free = []
    for group in groups:
        names = sorted((name for name in group if name in shuffled), key=shuffled.__getitem__)
        if anchors := [(name not in strata, placed[name]) for name in group if name in placed]:
            balance.put(names, min(anchors)[1])
        elif len(names) > 1:
            free.append(names)
    # Large ones first, so that small ones can fill the gaps. Among the like, the seed decides.
    free.sort(key=lambda names: (-len(names).bit_length(), shuffled[names[0]]))
    for names in free:
        balance.put(names, balance.emptiest(names))
    single = sorted(shuffled.keys() - balance.parts.keys(), key=shuffled.__getitem__)
    _deal(balance, single)
    free += [[name] for name in single]
    balance.even_out(free)
    balance.fill_empty(free)
    return balance.parts


def _shuffled(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}:{name}".encode()).digest()


def _deal(balance: Balance, names: list[str]) -> None:
    """Round every quota down, then give what is left to the parts furthest below their total.

    Rounding each stratum alone would starve a small part when the strata are small.
    """
    members = defaultdict(list)
    for name in names:
        members[balance.strata[name]].append(name)
    lacking = {stratum: balance.lacking(stratum) for stratum in sorted(members)}
    counts = {
        stratum: [len(members[stratum]) * lack // sum(row) for lack in row]
        for stratum, row in lacking.items()
    }
    owed = [
        len(balance.strata) * share - balance.totals[part] - sum(n[part] for n in counts.values())
        for part, share in enumerate(balance.shares)
    ]
    for stratum, row in counts.items():
        short = [part for part, lack in enumerate(lacking[stratum]) if lack]
        neediest = sorted(short, key=owed.__getitem__, reverse=True)
        for part in neediest[: len(members[stratum]) - sum(row)]:
            row[part] += 1
            owed[part] -= 1
        for part, count in enumerate(row):
            balance.put(members[stratum][sum(row[:part]) :][:count], part)
