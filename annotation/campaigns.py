"""Starting a campaign, and changing its samples, people and settings."""

import random
from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest

from annotation import bulk, merging, people, priority, queue
from annotation.models import Assignment, Campaign, Item, Method
from datasets.access import role_in
from datasets.filters import SampleFilter
from datasets.models import Dataset, Role, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError

UNLABELLED = "truth=no"
MOST_RATERS = 60
BATCH = 100
GOLD_SPACING = 20
"""Gold samples come early enough to be of use: about one in this many, until they run out."""


@transaction.atomic
def create_campaign(
    dataset: Dataset,
    name: str = "",
    *,
    query: str = UNLABELLED,
    members: Iterable[User] = (),
    gold: int = 0,
    user: User | None = None,
    **settings: Any,
) -> Campaign:
    """Start labelling the samples that match `query`, a `SampleFilter`'s.

    `settings` are fields of `Campaign`. `members` label besides the dataset's annotators or, with
    `all_annotators=False`, alone. `gold` samples are drawn from the others with ground truth.
    """
    settings.setdefault("raters", default_raters(dataset))
    name = name.strip() or default_name(dataset)
    campaign = Campaign(dataset=dataset, name=name, query=query, created_by=user, **settings)
    _validate(campaign)
    campaign.save()
    if not add_samples(campaign):
        raise UserError("No sample matches, apart from any that another campaign is working on.")
    add_gold(campaign, gold)
    for member in members:
        add_person(campaign, member)
    return campaign


@transaction.atomic
def update_campaign(campaign: Campaign, **settings: Any) -> None:
    """Accepted ground truth stays. Samples that wait for review are judged by the new settings."""
    campaign = Campaign.lock(campaign.pk)
    changed = {name for name, value in settings.items() if getattr(campaign, name) != value}
    for name in changed:
        setattr(campaign, name, settings[name])
    _validate(campaign)
    campaign.save(update_fields=changed)
    if changed & {"raters", "adaptive"}:
        _resize(campaign)
    if changed & {"accept_from", "method", "min_votes"}:
        undecided = Q(state=Item.State.REVIEW, reviewed=False) | Q(due=True)
        merging.reconsider(campaign, campaign.items.filter(undecided))
    if "all_annotators" in changed:
        queue.release(campaign.assignments.exclude(user__in=people.raters_of(campaign)))


@transaction.atomic
def end_campaign(campaign: Campaign) -> int:
    """Stop early. Samples with some masks go to review. Returns how many had none: those are
    free for another campaign.
    """
    Campaign.lock(campaign.pk)
    Campaign.objects.filter(pk=campaign.pk).update(ended=True, paused=False)
    queue.release(campaign.assignments.all())
    people.lift(campaign.pk)
    short = campaign.items.filter(state=Item.State.LABELLING, taken__lt=F("wanted"))
    short.filter(gold=True).update(state=Item.State.DROPPED, edition=F("edition") + 1)
    dropped = short.filter(taken=0).update(state=Item.State.DROPPED)
    merging.reconsider(campaign, short)
    reason = "The campaign ended before all its raters were in."
    short.update(state=Item.State.REVIEW, reviewed=True, reason=reason)
    return dropped


def listed(dataset: Dataset) -> QuerySet[Campaign]:
    return reviewed(dataset).filter(for_gaze=False)


def reviewed(dataset: Dataset) -> QuerySet[Campaign]:
    """Those whose samples come to review, which include the one for masks from gaze."""
    return dataset.campaigns.filter(for_corrections=False).order_by("-pk")


def default_name(dataset: Dataset) -> str:
    return f"Campaign {listed(dataset).count() + 1}"


def default_raters(dataset: Dataset) -> int:
    """Three break a tie, if the dataset has that many annotators."""
    return 3 if dataset.memberships.filter(role=Role.ANNOTATOR)[:3].count() == 3 else 2


def candidates(dataset: Dataset, query: str, campaign: Campaign | None = None) -> QuerySet[Sample]:
    """The samples that match, less those in this campaign and those that another is working on."""
    taken = Q(gold=False, state__in=(Item.State.LABELLING, Item.State.REVIEW))
    if campaign is not None:
        taken |= Q(campaign=campaign)
    samples = SampleFilter(dataset, query).samples().filter(archived=False)
    return samples.exclude(Exists(Item.objects.filter(taken, sample=OuterRef("pk"))))


@transaction.atomic
def add_samples(campaign: Campaign) -> int:
    """Add the samples that match the campaign's filter now, and return how many."""
    campaign = _running(campaign)
    ids = list(candidates(campaign.dataset, campaign.query, campaign).values_list("pk", flat=True))
    first = campaign.items.aggregate(last=Max("batch", default=-1))["last"] + 1
    batches = [first + index // BATCH for index in range(len(ids))]
    random.shuffle(batches)
    template = Item(campaign=campaign, wanted=campaign.first_raters)
    bulk.insert_like(template, ["sample_id", "batch"], zip(sorted(ids), batches, strict=True))
    for seat in campaign.seats.filter(active=True, blindfolded=True):
        people.blindfold(seat, from_batch=first)
    priority.least_certain_first(campaign)
    return len(ids)


@transaction.atomic
def add_gold(campaign: Campaign, count: int) -> None:
    """Hide samples with ground truth among the rest. Every annotator labels each of them."""
    if not count:
        return
    known = candidates(campaign.dataset, "truth=yes", _running(campaign))
    # Someone who has drawn a sample before would know it, and be scored against their own mask.
    drawn = Assignment.objects.filter(sample=OuterRef("pk"), item__isnull=False).exclude(
        latest=None
    )
    ids = list(known.order_by(Exists(drawn), "?").values_list("pk", flat=True))
    if not 0 < count <= len(ids):
        raise UserError(
            f"Gold samples need ground truth and must not be among the samples to label. "
            f"There are {len(ids):,} such, not {count:,}."
        )
    unfinished = campaign.items.filter(state=Item.State.LABELLING, gold=False).order_by("batch")
    batches = list(unfinished.values_list("batch", flat=True)[: count * GOLD_SPACING]) or [0]
    Item.objects.bulk_create(
        Item(
            campaign=campaign,
            sample_id=pk,
            batch=batches[index * len(batches) // count],
            gold=True,
            wanted=Item.EVERYONE,
        )
        for index, pk in enumerate(ids[:count])
    )


@transaction.atomic
def add_person(campaign: Campaign, user: User) -> None:
    Campaign.lock(campaign.pk)
    role = role_in(campaign.dataset, user)
    if role is None:
        raise UserError(f"{user} is not a member of {campaign.dataset}. Invite them first.")
    seat, _ = campaign.seats.update_or_create(user=user, defaults={"active": True})
    if role > Role.ANNOTATOR and not seat.blindfolded:
        people.blindfold(seat)


@transaction.atomic
def remove_person(campaign: Campaign, user: User) -> None:
    """What they submitted stays and counts. What they held returns to the pool."""
    Campaign.lock(campaign.pk)
    campaign.seats.update_or_create(user=user, defaults={"active": False, "blindfolded": False})
    queue.release(campaign.assignments.filter(user=user))
    people.lift(campaign.pk, user_id=user.pk)


def _running(campaign: Campaign) -> Campaign:
    campaign = Campaign.lock(campaign.pk)
    if campaign.ended:
        raise UserError(f"{campaign} has ended. Start a new campaign.")
    return campaign


def _resize(campaign: Campaign) -> None:
    """Give the samples still being labelled the new number of raters. Begun work is kept."""
    queue.release(campaign.assignments.filter(status=Assignment.Status.OPEN, started_at=None))
    unfinished = campaign.items.filter(state=Item.State.LABELLING, gold=False)
    unfinished.update(wanted=Greatest("taken", campaign.first_raters), edition=F("edition") + 1)
    merging.reconsider(campaign, unfinished.filter(taken=F("wanted")))


def _validate(campaign: Campaign) -> None:
    if not campaign.name or len(campaign.name) > 80 or not campaign.name.isprintable():
        raise UserError("A campaign's name needs 1 to 80 printable characters.")
    if not 1 <= campaign.raters <= MOST_RATERS:
        raise UserError(f"A sample can have 1 to {MOST_RATERS} raters, not {campaign.raters}.")
    if campaign.method not in Method.values:
        raise UserError(f"The method must be one of: {', '.join(Method.values)}.")
    if campaign.method == Method.AT_LEAST and not 1 <= campaign.min_votes <= campaign.raters:
        raise UserError(f"At least k of {campaign.raters} needs a k from 1 to {campaign.raters}.")
    if not (0 <= (campaign.accept_from or 0) <= 1 and 0 <= campaign.adaptive_iou <= 1):
        raise UserError("Agreement is an IoU, from 0 to 1.")
