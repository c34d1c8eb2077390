"""A campaign's agreement figures, by sample, annotator and situation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Avg, Count, F, IntegerField, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Cast, Coalesce

from annotation.assessment import ITEM_FIGURES, RATER_FIGURES
from annotation.models import Assignment, Campaign, Item
from annotation.progress import counted_items
from datasets import tags
from datasets.models import TagSet

Row = dict[str, Any]
Status = Assignment.Status
BINS = 20

SAMPLE_COLUMNS = ["sample", "situation", "state", "raters", "iou", "boundary_f", "kappa", "method"]
ANNOTATOR_COLUMNS = ["annotator", "masks", *RATER_FIGURES, "gold_masks", "skipped"]
ANNOTATOR_COLUMNS += ["active_seconds", "seconds_per_mask"]
SITUATION_COLUMNS = ["situation", "samples", "iou", "boundary_f", "kappa"]


def compared(campaign: Campaign) -> QuerySet[Item]:
    """The samples whose raters' masks have been compared."""
    return counted_items(campaign.dataset).filter(campaign=campaign, agreement__isnull=False)


def by_sample(campaign: Campaign) -> Iterator[Row]:
    return described(sample_rows(campaign).iterator())


def sample_rows(campaign: Campaign) -> QuerySet[Item, tuple[Any, ...]]:
    """Worst agreement first. `described` makes them readable."""
    handed_in = Assignment.objects.filter(item=OuterRef("pk"), status=Status.SUBMITTED)
    raters = Coalesce(Subquery(handed_in.values("item").annotate(n=Count("pk")).values("n")), 0)
    items = counted_items(campaign.dataset).filter(campaign=campaign)
    rows = items.order_by(F("agreement").asc(nulls_last=True), "sample__key")
    return rows.values_list(
        "sample__name", "sample__tagset__text", "state", raters, *ITEM_FIGURES, "truth__method"
    )


def described(rows: Iterable[tuple[Any, ...]]) -> Iterator[Row]:
    for name, text, *rest in rows:
        values = [name, TagSet.decode(text).get("situation", ""), *rest]
        yield dict(zip(SAMPLE_COLUMNS, values, strict=True))


def by_annotator(campaign: Campaign) -> list[Row]:
    """Best agreement first. Each figure is a mean over samples, and None where there are none."""
    work = campaign.assignments.filter(is_correction=False).exclude(status=Status.RELEASED)
    rows = work.values(annotator=F("user__username")).annotate(
        masks=Count("latest"),
        gold_masks=Count("gold_iou"),
        skipped=Count("pk", filter=Q(status=Status.SKIPPED) & ~Q(skip_reason=Assignment.LOOKED)),
        seconds=Sum("active_seconds"),
        **{f"mean_{name}": Avg(name) for name in RATER_FIGURES},
    )
    people = [
        {name.removeprefix("mean_"): value for name, value in row.items()}
        | {"active_seconds": row["seconds"]}
        | {"seconds_per_mask": row["seconds"] / row["masks"] if row["masks"] else None}
        for row in rows
        if row["masks"] or row["skipped"]
    ]
    return sorted(people, key=lambda row: (row["agreement"] is None, -(row["agreement"] or 0)))


def by_situation(campaign: Campaign) -> list[Row]:
    """In the dataset's order of situations, then "all"."""
    groups = compared(campaign).values_list("sample__tagset")
    totals: list[Sum] = [Sum(name) for name in ITEM_FIGURES]
    sums = {pk: row for pk, *row in groups.annotate(Count("pk"), *totals)}
    parts = defaultdict(list)
    for pk, tagset in TagSet.objects.in_bulk(sums).items():
        parts[tagset.tags.get("situation", "untagged")].append(sums[pk])
    known = tags.vocabulary(campaign.dataset).get("situation", [])
    rows = [_means(name, parts[name]) for name in dict.fromkeys([*known, *parts]) if name in parts]
    return [*rows, _means("all", list(sums.values()))] if rows else []


def histogram(campaign: Campaign) -> list[Row]:
    """How many samples fall in each twentieth of the agreement's range."""
    # Casting floors in SQLite and rounds elsewhere, so only whole thousandths are left to it.
    thousandths = Cast(F("agreement") * 1000, IntegerField())
    counts = [0] * BINS
    for value, count in compared(campaign).values_list(thousandths).annotate(Count("pk")):
        counts[min(value * BINS // 1000, BINS - 1)] += count
    return [
        {
            "low": index / BINS,
            "high": (index + 1) / BINS,
            "count": count,
            "height": count / max(*counts, 1),
        }
        for index, count in enumerate(counts)
    ]


def work_saved(campaign: Campaign) -> float | None:
    """The share of masks that adaptive raters spared, over the samples whose raters are in."""
    if not campaign.adaptive:
        return None
    mean = compared(campaign).exclude(state=Item.State.LABELLING).aggregate(n=Avg("wanted"))["n"]
    return max(1 - mean / campaign.raters, 0) if mean else None


def _means(situation: str, sums: list[list[float]]) -> Row:
    count, *totals = map(sum, zip(*sums, strict=True))
    values = [situation, count, *(total / count for total in totals)]
    return dict(zip(SITUATION_COLUMNS, values, strict=True))
