"""The masks that a reviewer chooses among, as outlines that stay crisp at any zoom."""

import json
from typing import Any

from annotation import assessment
from annotation.consensus import agreement, pictures
from annotation.consensus.votes import count_votes
from annotation.models import Assignment, Campaign, Method
from datasets.models import GroundTruth
from msod_site.storage import cache

Candidate = dict[str, Any]
COLOURS = 8
"""As many as `review.css` has."""


def of_raters(campaign: Campaign, raters: list[Assignment]) -> dict[str, list[Any]]:
    """`raters` and `merges`, each a list of candidates."""
    named = [f"{rater.mask.sha256} {rater.left_out}" for rater in raters]
    key = f"candidates {campaign.min_votes} {' '.join(named)}"
    drawn = json.loads(cache.fetch(key, lambda: json.dumps(_draw(campaign, raters)).encode()))
    for index, (rater, candidate) in enumerate(zip(raters, drawn["raters"], strict=True)):
        candidate |= {"value": f"rater-{rater.pk}", "name": str(rater.user), "rater": rater}
        candidate["colour"] = index % COLOURS + 1
    return drawn


def of_truth(truth: GroundTruth) -> Candidate:
    path = cache.fetch(
        f"outline {truth.mask.sha256}", lambda: pictures.outline_path(truth.mask.labels()).encode()
    )
    return {"value": "truth", "name": "Ground truth", "path": path.decode(), "truth": truth}


def _draw(campaign: Campaign, raters: list[Assignment]) -> dict[str, list[Any]]:
    masks = [rater.mask.labels() for rater in raters]
    kept = [mask for mask, rater in zip(masks, raters, strict=True) if not rater.left_out]
    everyone = count_votes(masks)
    votes = count_votes(kept) if 0 < len(kept) < len(masks) else everyone
    merges = {method: assessment.merge_by(campaign, method, votes) for method in Method.values}
    merged = {method: merge.salient() for method, (_, merge) in merges.items()}
    figures = zip(agreement.leave_one_out(everyone), agreement.pairwise_iou(everyone), strict=True)
    return {
        "raters": [
            {
                "path": pictures.outline_path(mask),
                "spot": pictures.worst_spot(mask, merged[Method.MAJORITY]),
                "agreement": float(with_others) if len(masks) > 1 else None,
                "pairs": pairs.tolist(),
            }
            for mask, (with_others, pairs) in zip(masks, figures, strict=True)
        ],
        "merges": [
            {"value": method, "name": merges[method][0], "path": pictures.outline_path(mask)}
            for method, mask in merged.items()
            if len(kept) > 1
        ],
    }
