from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from datasets.versions.split import SUBSETS, parse_ratio, split
from msod_site.errors import UserError


def strata_of(sizes):
    return {
        f"{stratum}_{n}": str(stratum) for stratum, size in enumerate(sizes) for n in range(size)
    }


def test_780_samples_split_as_in_the_paper():
    subsets = split(strata_of([213, 301, 151, 115]), parse_ratio("5:1:4"), 0)
    assert Counter(subsets.values()) == {"train": 390, "val": 78, "test": 312}


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=10),
    st.tuples(*[st.integers(0, 9)] * 3).filter(any),
)
def test_every_stratum_and_every_total_is_within_one_of_its_share(sizes, parts):
    strata, shares = strata_of(sizes), parse_ratio(":".join(map(str, parts)))
    subsets = split(strata, shares, 0)
    assert subsets.keys() == strata.keys()
    counts = Counter((strata[name], subset) for name, subset in subsets.items())
    for subset, share in zip(SUBSETS, shares, strict=True):
        assert share or subset not in subsets.values()
        assert abs(list(subsets.values()).count(subset) - sum(sizes) * share) <= 1
        for stratum, size in enumerate(sizes):
            assert abs(counts[str(stratum), subset] - size * share) <= 1


def test_the_seed_decides_and_the_order_does_not():
    strata, shares = strata_of([20, 20]), parse_ratio("0.5/0.1/0.4")
    assert split(strata, shares, 1) == split(dict(reversed(strata.items())), shares, 1)
    assert split(strata, shares, 1) != split(strata, shares, 2)


@pytest.mark.parametrize("text", ["", "5:1", "0:0:0", "5:-1:4", "a:b:c", "1:1:1:1"])
def test_a_bad_ratio_is_refused(text):
    with pytest.raises(UserError, match="is not a ratio"):
        parse_ratio(text)
