"""How far campaigns have come, and how long the rest will take."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import CharField, Count, F, Q, QuerySet, Sum
from django.db.models.functions import Cast, Substr
from django.utils import timezone

from annotation.models import Assignment, Campaign, Item, Submission
from annotation.queue import UNFINISHED
from datasets.models import Dataset

RECENT = 200
"""The pace is taken from this many of the latest masks."""


@dataclass
class Progress:
    """Samples by state. Gold and archived samples are not counted."""

    labelling: int = 0
    review: int = 0
    done: int = 0
    masks_left: int = 0

    @property
    def total(self) -> int:
        return self.labelling + self.review + self.done


class TimeLeft(NamedTuple):
    work_seconds: float
    finish: datetime


def counted_items(dataset: Dataset) -> QuerySet[Item]:
    """Few samples are archived, so listing those is quicker than looking up every item's."""
    archived = dataset.samples.filter(archived__in=[True])
    return Item.objects.filter(~Q(state=Item.State.DROPPED), gold=False).exclude(
        sample__in=archived
    )


def of_campaigns(dataset: Dataset, campaigns: list[Campaign]) -> dict[int, Progress]:
    progress: dict[int, Progress] = defaultdict(Progress)
    items = counted_items(dataset).filter(campaign__in=campaigns).values_list("campaign", "state")
    for pk, state, count, vacant in items.annotate(Count("pk"), n=Sum(F("wanted") - F("taken"))):
        setattr(progress[pk], state, count)
        progress[pk].masks_left += vacant if state == Item.State.LABELLING else 0
    held = Assignment.objects.filter(
        campaign__in=campaigns, status__in=UNFINISHED, item__gold=False, sample__archived=False
    )
    for pk, count in held.values_list("campaign").annotate(Count("pk")):
        progress[pk].masks_left += count
    return progress


def time_left(campaign: Campaign, masks_left: int) -> TimeLeft | None:
    """At the recent pace, breaks included. None until there is a pace to go by."""
    latest = _submissions(campaign).order_by("-pk")[:RECENT]
    recent = list(latest.values_list("created_at", "active_seconds"))
    if not masks_left or len(recent) < 3:
        return None
    now, times = timezone.now(), masks_left / len(recent)
    remaining = min((now - recent[-1][0]).total_seconds() * times, 100 * 365 * 86_400)
    work = sum(seconds for _, seconds in recent) * times
    return TimeLeft(work, now + timedelta(seconds=remaining))


def masks_over_time(campaign: Campaign) -> dict[str, object] | None:
    """A chart of the masks submitted since the start, if there are any."""
    age = timezone.now() - campaign.created_at
    unit, step = "Days", timedelta(days=1)
    if age < timedelta(days=2):
        unit, step = "Hours", timedelta(hours=1)
    if age < timedelta(hours=2):
        unit, step = "Minutes", timedelta(minutes=1)
    # Grouped by the start of the time's text: SQLite would call Python for each row's Trunc.
    length = {"Days": 13, "Hours": 16, "Minutes": 19}[unit]
    period = Substr(Cast("created_at", CharField()), 1, length)
    counts = _submissions(campaign).values_list(period).annotate(Count("pk"))
    if not counts:
        return None
    x, y = [0.0], [0]
    for text, count in sorted(counts):
        moment = datetime.fromisoformat(text).replace(tzinfo=UTC)
        x.append(max((moment - campaign.created_at) / step, 1e-3))
        y.append(y[-1] + count)
    line = {"label": "Masks", "x": [*x, age / step], "y": [*y, y[-1]]}
    return {"title": "Masks submitted", "x": f"{unit} since the start", "lines": [line]}


def _submissions(campaign: Campaign) -> QuerySet[Submission]:
    return Submission.objects.filter(assignment__campaign=campaign, assignment__is_correction=False)
