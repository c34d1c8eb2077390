from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasets.versions.leaks import joined
from datasets.versions.split import parse_ratio, split
from msod_site.errors import UserError

PAPER = parse_ratio("5:1:4")
SITUATIONS = [213, 301, 151, 115]
any_shares = (
    st.lists(st.integers(0, 9), min_size=2, max_size=5)
    .filter(any)
    .map(lambda parts: [Fraction(part, sum(parts)) for part in parts])
)
# Each sample has two tags, and perhaps a group.
libraries = st.lists(
    st.tuples(st.sampled_from("abc"), st.sampled_from("xy"), st.none() | st.integers(0, 8)),
    min_size=1,
    max_size=40,
)


def strata_of(sizes):
    return {f"{kind}_{n}": (str(kind),) for kind, size in enumerate(sizes) for n in range(size)}


def library(rows):
    strata = {f"s{at}": row[:2] for at, row in enumerate(rows)}
    groups = [[f"s{at}" for at, row in enumerate(rows) if row[2] == group] for group in range(9)]
    return strata, groups


def furthest_from_share(strata, parts, shares):
    """Over the total, every tag and every combination of tags."""
    sizes, counts = Counter(), Counter()
    for name, stratum in strata.items():
        for key in ("all", ("each", stratum), *enumerate(stratum)):
            sizes[key] += 1
            counts[key, parts[name]] += 1
    return max(
        abs(counts[key, part] - size * share)
        for key, size in sizes.items()
        for part, share in enumerate(shares)
    )


def test_780_samples_split_as_in_the_paper():
    assert Counter(split(strata_of(SITUATIONS), PAPER, 0).values()) == {0: 390, 1: 78, 2: 312}


@settings(deadline=None, derandomize=True, max_examples=150)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=10), any_shares)
def test_every_stratum_and_every_total_is_within_one_of_its_share(sizes, shares):
    strata = strata_of(sizes)
    assert furthest_from_share(strata, split(strata, shares, 0), shares) <= 1


def test_several_facets_are_balanced_at_once():
    cells = enumerate(product("abcd", "xyz", "pq"))
    strata = {f"{cell} {n}": cell for at, cell in cells for n in range(1 + at * 7 % 13)}
    assert furthest_from_share(strata, split(strata, PAPER, 0), PAPER) <= 1


def test_groups_that_mix_situations_still_leave_each_near_its_share():
    strata = strata_of(SITUATIONS)
    groups = [list(strata)[start::200] for start in range(200)]
    assert furthest_from_share(strata, split(strata, PAPER, 0, groups=groups), PAPER) <= 1


@settings(deadline=None, derandomize=True, max_examples=60)
@given(libraries, any_shares, st.integers(0, 9))
def test_a_split_is_complete_keeps_groups_whole_and_ignores_order(rows, shares, seed):
    strata, groups = library(rows)
    parts = split(strata, shares, seed, groups=groups)
    assert parts.keys() == strata.keys()  # One part each, so the subsets are disjoint too.
    assert all(shares[part] for part in parts.values())
    assert all(len({parts[name] for name in group}) <= 1 for group in groups)
    backwards = dict(reversed(strata.items())), [group[::-1] for group in groups[::-1]]
    assert split(backwards[0], shares, seed, groups=backwards[1]) == parts


@settings(deadline=None, derandomize=True, max_examples=60)
@given(libraries, libraries, any_shares)
def test_growth_moves_no_sample_and_keeps_groups_whole(first, more, shares):
    strata, groups = library(first)
    before = split(strata, shares, 0, groups=groups)
    strata, groups = library(first + more)
    after = split(strata, shares, 0, groups=groups, placed=before)
    assert after.keys() == strata.keys() and before.items() <= after.items()
    assert all(len({after[name] for name in group}) <= 1 for group in groups)


def test_growing_one_sample_at_a_time_keeps_the_ratio():
    strata, parts = {}, {}
    for number in range(60):
        strata[str(number)] = (str(number * number % 3),)
        parts = split(strata, PAPER, 0, placed=parts)
    assert furthest_from_share(strata, parts, PAPER) <= 1


def test_three_large_groups_fill_all_three_subsets():
    strata = strata_of([34, 33, 33])
    groups = [[name for name in strata if name[0] == site] for site in "012"]
    parts = split(dict.fromkeys(strata, ()), PAPER, 0, groups=groups)
    assert set(parts.values()) == {0, 1, 2}


def test_another_seed_gives_another_split():
    strata = strata_of([20, 20])
    assert split(strata, PAPER, 1) != split(strata, PAPER, 2)


def test_groups_that_overlap_are_joined():
    assert joined([[5, 1], [7, 8], [2, 3], [3, 5], [8, 7]]) == [[1, 2, 3, 5], [7, 8]]


@pytest.mark.parametrize("text", ["", "5:1", "0:0:0", "5:-1:4", "a:b:c", "1:1:1:1"])
def test_a_bad_ratio_is_refused(text):
    with pytest.raises(UserError, match="is not a ratio"):
        parse_ratio(text)
