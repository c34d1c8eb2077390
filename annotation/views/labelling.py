"""The Labelling page: what each person can label, and how far they and the team have come."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Count, Sum
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotation import campaigns, people, progress, queue
from annotation.models import Assignment, Campaign
from annotation.views.worklist import item_tiles
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from datasets.tiles import SIDE, Tile, sample_tiles

Status = Assignment.Status
ROW = 7


@dataset_view(Role.ANNOTATOR)
def labelling(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    queue.recover(dataset)
    listed = list(campaigns.listed(dataset))
    own = Assignment.objects.filter(user=request.user, campaign__in=listed, is_correction=False)
    own = own.filter(sample__archived=False).order_by("-touched_at").select_related("latest")
    returned = list(own.filter(status=Status.RETURNED).prefetch_related("comments")[:50])
    # Chosen by id first, since sorting thousands of whole rows is slow.
    latest = own.filter(status=Status.SUBMITTED).values_list("pk", flat=True)[: 2 * ROW]
    recent = Assignment.objects.filter(pk__in=latest).select_related("latest")
    context: dict[str, Any] = {
        "cards": cards_of(request, listed),
        "returned": list(zip(returned, _own_tiles(request, returned), strict=True)),
        "recent": _own_tiles(request, list(recent.order_by("-touched_at"))),
    }
    if request.is_reviewer:
        accepted = progress.counted_items(dataset).filter(campaign__dataset=dataset, state="done")
        context["accepted"] = item_tiles(request, list(accepted.order_by("-truth")[: 2 * ROW]))
    if request.is_admin:
        waiting = campaigns.candidates(dataset, campaigns.UNLABELLED).values_list("pk", flat=True)
        count = waiting.count()
        context |= {
            "waiting": count,
            "tiles": sample_tiles(request, waiting[: min(count, ROW)]),
            "raters": campaigns.default_raters(dataset),
        }
    return render(request, "annotation/labelling.html", context)


def cards_of(request: MemberRequest, listed: list[Campaign]) -> list[dict[str, Any]]:
    """An annotator's cards hold only their own figures, in which gold counts like any sample."""
    teams = people.teams(request.dataset, listed)
    mine = [campaign for campaign in listed if request.user.pk in teams[campaign.pk]]
    left = queue.left_for(request.user, request.role, mine)
    own = request.user.assignments.filter(campaign__in=listed, is_correction=False)
    sums = own.values("campaign").annotate(masks=Count("latest"), seconds=Sum("active_seconds"))
    done = {row["campaign"]: row for row in sums}
    shown = listed if request.is_reviewer else mine
    whole = progress.of_campaigns(request.dataset, listed) if request.is_reviewer else None
    return [
        {
            "campaign": campaign,
            "mine": campaign in mine,
            "left": left[campaign.pk],
            "done": done.get(campaign.pk, {"masks": 0, "seconds": 0}),
            "progress": None if whole is None else whole[campaign.pk],
            "team": len(teams[campaign.pk]),
        }
        for campaign in shown
    ]


def _own_tiles(request: MemberRequest, assignments: Sequence[Assignment]) -> list[Tile]:
    """Each shows the person's own mask, and opens it in the editor."""
    pk, tiles = request.dataset.pk, sample_tiles(request, [one.sample_id for one in assignments])
    return [
        tile._replace(
            url=reverse("annotation:edit", args=[pk, one.pk]),
            overlay=reverse("datasets:overlay", args=[pk, one.latest.mask_id]) + f"?side={SIDE}",
        )
        for one, tile in zip(assignments, tiles, strict=True)
        if one.latest
    ]
