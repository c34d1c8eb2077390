import numpy as np
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from annotation.consensus.methods import METHODS, merge
from annotation.consensus.staple import staple
from annotation.consensus.votes import count_votes
from datasets.imaging.synthetic import simulate_rater
from msod_site.errors import UserError
from tests.factories import box

EMPTY, FULL = np.zeros((48, 64), np.uint8), np.ones((48, 64), np.uint8)
stacks = arrays(
    np.uint8, st.tuples(*(st.integers(1, n) for n in (21, 5, 6))), elements=st.integers(0, 2)
)


@given(stacks)
@settings(deadline=None, max_examples=60)
def test_voting_on_patterns_equals_voting_on_pixels(masks):
    votes, tally, raters = count_votes(list(masks)), (masks > 0).sum(axis=0), len(masks)
    assert (merge(votes, "majority").salient() == (2 * tally > raters)).all()
    assert (merge(votes, "union").salient() == (tally > 0)).all()
    assert (merge(votes, "intersection").salient() == (tally == raters)).all()
    for k in range(1, raters + 1):
        assert (merge(votes, "at-least", k=k).salient() == (tally >= k)).all()
    assert np.allclose(merge(votes).soft_map(), tally / raters)


@given(stacks)
@settings(deadline=None, max_examples=40)
def test_staple_is_a_probability_whatever_the_masks(masks):
    for values in staple(count_votes(list(masks))):
        assert ((values >= 0) & (values <= 1)).all()


@pytest.mark.parametrize("raters", [2, 3, 5, 9, 20])
@pytest.mark.parametrize("with_empty", [False, True])
def test_staple_agrees_with_simpleitk(raters, with_empty):
    true = box(120, 160, 30, 40, 60)
    masks = [simulate_rater(true, seed, care=seed % 4 / 5) for seed in range(raters)]
    masks += [np.zeros_like(true)] * with_empty
    reference = SimpleITK.STAPLEImageFilter()
    expected = reference.Execute([SimpleITK.GetImageFromArray(mask) for mask in masks])
    votes = count_votes(masks)
    found = staple(votes)
    assert (
        np.abs(votes.paint(found.probability) - SimpleITK.GetArrayFromImage(expected)).max() < 1e-6
    )
    assert np.allclose(found.sensitivity, reference.GetSensitivity(), atol=1e-6)
    assert np.allclose(found.specificity, reference.GetSpecificity(), atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("mask", [EMPTY, FULL, box(), box() * 255])
@pytest.mark.parametrize("raters", [1, 2, 5, 70])
def test_identical_masks_merge_to_themselves(method, mask, raters):
    merged = merge(count_votes([mask] * raters), method, k=1)
    assert (merged.labels() == (mask > 0)).all()
    assert (merged.soft_map() == (mask > 0)).all()


@pytest.mark.parametrize("method", ["majority", "staple"])
def test_a_tie_is_background(method):
    merged = merge(count_votes([EMPTY, FULL]), method)
    assert not merged.labels().any()
    assert np.allclose(merged.soft_map(), 0.5)


def test_object_numbers_are_ignored_and_given_anew():
    left, right = box(left=2), box(left=40)
    labels = merge(count_votes([left * 7 + right * 3, left + right, left * 3 + right * 9])).labels()
    assert (labels == left + 2 * right).all()


def test_no_pixel_is_lost_past_255_regions():
    specks = np.zeros((60, 60), np.uint8)
    specks[::2, ::2] = 1
    labels = merge(count_votes([specks, specks])).labels()
    assert ((labels > 0) == specks).all()
    assert labels.max() == 255


@pytest.mark.parametrize(
    ("masks", "options", "cause"),
    [
        ([], {}, "no masks"),
        ([EMPTY, EMPTY.T], {}, "different sizes"),
        ([EMPTY], {"method": "mean"}, "no method"),
        ([EMPTY, FULL], {"method": "at-least", "k": 3}, "from 1 to 2"),
    ],
)
def test_what_cannot_be_merged_is_refused(masks, options, cause):
    with pytest.raises(UserError, match=cause):
        merge(count_votes(masks), **options)
