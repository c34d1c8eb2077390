"""The image work on one sample's masks. None of it touches the database, so it runs in threads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annotation.consensus import agreement, methods
from annotation.consensus.staple import staple
from annotation.consensus.votes import Votes
from annotation.models import Assignment, Campaign, Item, Method
from datasets import truth
from datasets.formats.images import encode_png
from datasets.models import Mask, Sample
from msod_site.storage import blobs

ITEM_FIGURES = ["agreement", "boundary_f", "kappa"]
RATER_FIGURES = ["agreement", "sensitivity", "specificity", "gold_iou"]


class Merged(NamedTuple):
    """A merge whose files are in the store, ready to become ground truth."""

    mask: Mask
    method: str
    soft_map: str


def measure(
    item: Item, raters: Sequence[Assignment], masks: Sequence[np.ndarray], votes: Votes
) -> None:
    """Set the figures on the item and its raters, unsaved. Takes two raters or more."""
    item.agreement = agreement.mean_of_pairs(agreement.pairwise_iou(votes))
    item.boundary_f = agreement.mean_of_pairs(agreement.boundary_f(masks))
    item.kappa = agreement.fleiss_kappa(votes)
    _, sensitivity, specificity = staple(votes)
    figures = zip(raters, agreement.leave_one_out(votes), sensitivity, specificity, strict=True)
    for rater, with_others, found, spared in figures:
        rater.agreement = float(with_others)
        # Where nobody saw an object there was nothing to find, which says nothing of a rater.
        rater.sensitivity = float(found) if votes.patterns.any() else None
        rater.specificity = None if votes.patterns.all() else float(spared)


def clear_figures(item: Item, raters: Sequence[Assignment]) -> None:
    """Fewer than two masks have no agreement, whatever was measured while there were more."""
    item.agreement = item.boundary_f = item.kappa = None
    for rater in raters:
        rater.agreement = rater.sensitivity = rater.specificity = None


def merge_by(campaign: Campaign, method: str, votes: Votes) -> tuple[str, methods.Merge]:
    """The merge and its name. A k above the number of masks asks for them all."""
    k = min(campaign.min_votes, votes.raters)
    name = f"at least {k} of {votes.raters}" if method == Method.AT_LEAST else method
    return "STAPLE" if method == Method.STAPLE else name, methods.merge(votes, method, k=k)


def store_merge(
    campaign: Campaign, sample: Sample, method: str, masks: Sequence[np.ndarray], votes: Votes
) -> Merged:
    """A lone mask keeps its object numbers."""
    name, merged = merge_by(campaign, method, votes)
    labels = masks[0] if len(masks) == 1 else merged.labels()
    soft_map = blobs.put_bytes(encode_png(merged.soft_map(np.uint8)))
    return Merged(truth.store_mask(sample, labels, Mask.Origin.MERGED), name, soft_map)
