"""How far campaigns have come, and how long the rest will take."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import CharField, Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Cast, Substr
from django.utils import timezone

from annotation import people
from annotation.models import Assignment, Campaign, Item, Submission
from annotation.queue import UNFINISHED
from datasets.models import Dataset, Role
from msod_site.accounts.models import User

RECENT = 200
"""The pace is taken from this many of the latest masks."""


@dataclass
class Progress:
    """Samples by state. Gold and archived samples are not counted."""

    labelling: int = 0
    review: int = 0
    done: int = 0
    masks_left: int = 0
    short: int = 0
    """Of those being labelled, how many are short of raters."""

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
    short = short_of_raters(dataset, [one for one in campaigns if progress[one.pk].labelling])
    for pk, count in short.values_list("campaign").annotate(Count("pk")):
        progress[pk].short = count
    return progress


def short_of_raters(dataset: Dataset, campaigns: list[Campaign]) -> QuerySet[Item]:
    """Samples that lack masks when everyone has had their turn, as after a skip in a small team.

    They stay in the queue, since someone may yet join.
    """
    turns = Assignment.objects.filter(campaign__in=campaigns, item__isnull=False)
    had = turns.exclude(status=Assignment.Status.RELEASED).filter(
        item=OuterRef(OuterRef("pk")), user=OuterRef("pk")
    )
    annotators = dataset.memberships.filter(role=Role.ANNOTATOR).values("user")
    skipped = turns.filter(status=Assignment.Status.SKIPPED).values("item")
    nobody_left = Q(pk__in=[])
    for pk, team in people.teams(dataset, campaigns).items():
        free = User.objects.filter(~Exists(had), pk__in=team)
        only_reviewers = Q(reopened=True) & ~Exists(free.filter(pk__in=annotators))
        # This rules most samples out before anyone's turns are looked up.
        enough_turns = Q(taken__gte=max(len(team), 1)) | Q(pk__in=skipped)
        nobody_left |= Q(campaign=pk) & (only_reviewers | enough_turns & ~Exists(free))
    waiting = counted_items(dataset).filter(
        campaign__in=campaigns, state=Item.State.LABELLING, taken__lt=F("wanted")
    )
    in_hand = turns.filter(status__in=UNFINISHED).values("item")
    return waiting.exclude(pk__in=in_hand).filter(nobody_left)


def time_left(campaign: Campaign, masks_left: int) -> TimeLeft | None:
    """At the recent pace, breaks included. None until there is a pace to go by."""
    # With Exists the database reads back from the newest, and sorts nothing.
    ours = Exists(_turns(campaign).filter(pk=OuterRef("assignment")))
    latest = Submission.objects.filter(ours).order_by("-pk")[:RECENT]
    recent = list(latest.values_list("created_at", "active_seconds")) if masks_left else []
    if len(recent) < 3:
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
    masks = Submission.objects.filter(assignment__in=_turns(campaign))
    counts = masks.values_list(period).annotate(Count("pk"))
    if not counts:
        return None
    x, y = [0.0], [0]
    for text, count in sorted(counts):
        moment = datetime.fromisoformat(text).replace(tzinfo=UTC)
        x.append(max((moment - campaign.created_at) / step, 1e-3))
        y.append(y[-1] + count)
    line = {"label": "Masks", "x": [*x, age / step], "y": [*y, y[-1]]}
    return {"title": "Masks submitted", "x": f"{unit} since the start", "lines": [line]}


def _turns(campaign: Campaign) -> QuerySet[Assignment]:
    return campaign.assignments.filter(is_correction=False, from_gaze=False)
