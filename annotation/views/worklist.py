"""The lists of the Review page, and moving through them."""

from dataclasses import dataclass, replace
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from annotation import campaigns, queue
from annotation.gaze.dwell import MOSTLY_BACKGROUND
from annotation.models import Assignment, Campaign, Item
from annotation.progress import counted_items, short_of_raters
from annotation.views.campaigns import whole_number
from datasets.access import MemberRequest, dataset_view, withheld_among, withheld_from
from datasets.models import Dataset, Role
from datasets.tiles import SIDE, Tile, sample_tiles
from datasets.views.browse import PAGE_SIZE
from msod_site.errors import UserError
from msod_site.jobs.models import Status as JobStatus

State, Status = Item.State, Assignment.Status
LISTS = {
    "review": "To review",
    "short": "Short of raters",
    "skipped": "Skipped",
    "begun": "In progress",
    "done": "Accepted",
}


@dataclass(frozen=True)
class Worklist:
    """One of `LISTS`, for a campaign or the whole dataset. A query string names it."""

    request: MemberRequest
    show: str
    campaign: Campaign | None

    @classmethod
    def of(cls, request: MemberRequest) -> Worklist:
        show, chosen = request.GET.get("show", "review"), request.GET.get("campaign")
        if show not in LISTS:
            raise UserError(f"show must be one of {', '.join(LISTS)}.")
        return cls.named(request, show, whole_number(chosen) if chosen else None)

    @classmethod
    def named(cls, request: MemberRequest, show: str, campaign_id: int | None) -> Worklist:
        known = campaigns.reviewed(request.dataset)
        campaign = None if campaign_id is None else get_object_or_404(known, pk=campaign_id)
        return cls(request, show, campaign)

    @property
    def query(self) -> str:
        return urlencode({"show": self.show, "campaign": self.campaign.pk if self.campaign else ""})

    def items(self) -> QuerySet[Item]:
        """Worst agreement first, after any that have none. Withheld samples are left out."""
        dataset = self.request.dataset
        scope = [self.campaign] if self.campaign else campaigns.reviewed(dataset)
        items = counted_items(dataset).filter(campaign__in=scope)
        if self.show in ("review", "done"):
            items = items.filter(state=self.show)
        elif self.show == "short":
            items = short_of_raters(dataset, list(scope))
        else:
            turns = Assignment.objects.filter(campaign__in=scope)
            skipped = turns.filter(status=Status.SKIPPED).exclude(skip_reason=Assignment.LOOKED)
            begun = turns.filter(item=OuterRef("pk"), latest__isnull=False)
            wanted = Q(pk__in=skipped.values("item")) if self.show == "skipped" else Exists(begun)
            items = items.filter(wanted, state=State.LABELLING)
        withheld = withheld_from(self.request.user).filter(pk=OuterRef("sample"))
        return items.exclude(Exists(withheld)).order_by(F("agreement").asc(nulls_first=True), "pk")

    def after(self, item: Item) -> QuerySet[Item]:
        return self.items().filter(_later_than(item))

    def before(self, item: Item) -> QuerySet[Item]:
        return self.items().exclude(_later_than(item)).exclude(pk=item.pk)

    def url(self, sample_id: int | None = None) -> str:
        """Of a sample within this list or, without one, of the list."""
        pk = self.request.dataset.pk
        if sample_id is None:
            return f"{reverse('annotation:review', args=[pk])}?{self.query}"
        return f"{reverse('annotation:review_sample', args=[pk, sample_id])}?{self.query}"


@dataset_view(Role.REVIEWER)
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    queue.recover(dataset)
    worklist = Worklist.of(request)
    page = Paginator(worklist.items(), PAGE_SIZE).get_page(request.GET.get("page"))
    listed = list(campaigns.reviewed(dataset).select_related("merge_job"))
    jobs = [campaign.merge_job for campaign in listed if campaign.merge_job]
    context = {
        "worklist": worklist,
        "lists": LISTS,
        "campaigns": listed,
        "page": page,
        "short": worklist.show == "review" and replace(worklist, show="short").items().count(),
        "tiles": item_tiles(request, list(page), worklist.query),
        "merging": any(job.active for job in jobs),
        "stopped": [job for job in jobs if not job.active and job.status != JobStatus.DONE],
        "labels_too": request.user.blindfolds.filter(scope__in=[c.pk for c in listed]).exists(),
    }
    return render(request, "annotation/review.html", context)


def item_tiles(request: MemberRequest, items: list[Item], query: str = "") -> list[Tile]:
    """Each opens its review. While it waits for that, it shows where its raters disagree."""
    pk, ids = request.dataset.pk, [item.sample_id for item in items]
    withheld, tiles = withheld_among(request.user, ids), []
    alone = Assignment.objects.filter(item__in=items, campaign__for_gaze=True)
    from_gaze = dict(alone.values_list("item", "latest__mask"))
    for item, tile in zip(items, sample_tiles(request, ids), strict=True):
        if item.state == State.REVIEW and item.pk in from_gaze and tile.pk not in withheld:
            mask = reverse("datasets:overlay", args=[pk, from_gaze[item.pk]])
            tile = tile._replace(overlay=f"{mask}?side={SIDE}")
        if item.state == State.REVIEW and item.agreement is not None and tile.pk not in withheld:
            heat = reverse("annotation:heat_map", args=[pk, item.pk])
            tile = tile._replace(overlay=f"{heat}?side={SIDE}")
        url = reverse("annotation:review_sample", args=[pk, tile.pk]) + (query and f"?{query}")
        flag = "" if item.agreement is None else f"{item.agreement:.2f}"
        if item.state == State.REVIEW and item.reason == MOSTLY_BACKGROUND:
            flag = "Mostly background"
        tiles.append(tile._replace(url=url, flag=flag))
    return tiles


def _later_than(item: Item) -> Q:
    if item.agreement is None:
        return Q(agreement__isnull=False) | Q(pk__gt=item.pk)
    return Q(agreement__gt=item.agreement) | Q(agreement=item.agreement, pk__gt=item.pk)
