"""Handing out samples: in a different order to each person, and never to too many."""

import hashlib
from collections import Counter
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation import merging, people
from annotation.models import Assignment, Campaign, Item
from datasets.access import role_in
from datasets.models import Blindfold, Dataset, Role, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError

Status = Assignment.Status
UNFINISHED = (Status.OPEN, Status.RETURNED)

IDLE = timedelta(minutes=30)
"""After this long untouched, a sample goes to a colleague who has nothing else to do."""
ABANDONED = timedelta(hours=24)
"""After this long it goes back to the pool in any case."""
UNANSWERED = timedelta(days=7)
"""After this long, returned work goes back to review as it was."""


@transaction.atomic
def upcoming(campaign: Campaign, user: User, count: int) -> list[Assignment]:
    """Reserve and return the person's current assignment, then up to `count - 1` to follow it.

    Only the first is theirs for sure: a colleague who runs out of work takes the others.
    """
    campaign = Campaign.lock(campaign.pk)
    pool = _pool(campaign, user)
    if pool is None:
        return []
    release(_lapsed(campaign.dataset).filter(campaign=campaign))
    mine = list(in_hand(user.pk).filter(campaign=campaign)[:count])
    while len(mine) < count and (batch := _next_batch(pool, user)):
        mine += _reserve(batch[: count - len(mine)], user)
    if not mine and (item := _take_over(campaign, pool)):
        mine = _reserve([item], user)
    if mine:
        _start(mine[0])
    return mine


def touch(assignment: Assignment) -> None:
    """The person is still working on it. If it had lapsed, they get it back where there is room."""
    with transaction.atomic():
        campaign = Campaign.lock(assignment.campaign_id)
        assignment.refresh_from_db(fields=["status", "started_at"])
        if assignment.status == Status.RELEASED:
            retake(campaign, assignment)
        if assignment.status in UNFINISHED:
            _start(assignment)


@transaction.atomic
def skip(assignment: Assignment, reason: str) -> None:
    """Give the sample up for good. It goes to someone else, and reviewers see the reason."""
    Campaign.lock(assignment.campaign_id)
    assignment.refresh_from_db(fields=["status"])
    if assignment.status == Status.SUBMITTED:
        raise UserError("You have submitted this sample, so it can't be skipped.")
    if assignment.item_id and assignment.status in UNFINISHED:
        Item.objects.filter(pk=assignment.item_id).update(taken=F("taken") - 1)
    assignment.status, assignment.skip_reason = Status.SKIPPED, reason.strip()[:300]
    assignment.touched_at = timezone.now()
    assignment.save(update_fields=["status", "skip_reason", "touched_at"])
    if not assignment.is_correction:
        move_on(assignment)


@transaction.atomic
def give_up(sample: Sample, user: User) -> None:
    """Let a reviewer see a sample's masks, by making sure that they never label it."""
    for item in sample.items.filter(state=Item.State.LABELLING, gold=False):
        Campaign.lock(item.campaign_id)
        fields = {"campaign_id": item.campaign_id, "sample": sample, "status": Status.RELEASED}
        item.assignments.get_or_create(user=user, defaults=fields)
    unfinished = (Status.OPEN, Status.RELEASED)
    for assignment in sample.assignments.filter(user=user, status__in=unfinished).exclude(
        item=None
    ):
        skip(assignment, Assignment.LOOKED)
    Blindfold.objects.filter(user=user, sample=sample).delete()


def left_for(user: User, role: Role, campaigns: list[Campaign]) -> Counter[int]:
    """By campaign, how many samples the person holds or could be given, gold included."""
    # As `_pool`, but with lists to check against, which is quicker when every row is read.
    archived = Sample.objects.filter(
        dataset__in={c.dataset_id for c in campaigns}, archived__in=[True]
    )
    pool = people.open_to(role).filter(campaign__in=campaigns).exclude(sample__in=archived)
    pool = pool.exclude(pk__in=people.turns_had(user.pk).values("item"))
    unused = _unused().filter(campaign__in=campaigns).values("item")
    to_be_had = pool.filter(Q(taken__lt=F("wanted")) | Q(pk__in=unused))
    left: Counter[int] = Counter()
    for rows in (to_be_had, in_hand(user.pk).filter(campaign__in=campaigns)):
        left.update(dict(rows.order_by().values_list("campaign").annotate(Count("pk"))))
    return left


def move_on(finished: Assignment) -> None:
    """The editor shows the next sample at once, so from now on no colleague may take that one."""
    people.lift(finished.campaign_id, user=finished.user_id, sample=finished.sample_id)
    following = in_hand(finished.user_id).filter(campaign=finished.campaign_id).first()
    if following and following.started_at is None:
        _start(following)


def retake(campaign: Campaign, assignment: Assignment) -> None:
    """Open a released assignment again, unless its places have gone to people who are at work."""
    pool = _pool(campaign, assignment.user)
    if pool is None or assignment.item_id is None:
        return
    pool = pool.filter(pk=assignment.item_id)
    if item := _vacant(pool).first() or _take_over(campaign, pool):
        assignment.status = _reserve([item], assignment.user)[0].status


def recover(dataset: Dataset) -> None:
    """Release lapsed work. Pages call this, since near the end nobody may ask the queue again."""
    lapsed = _lapsed(dataset).filter(campaign__in=dataset.campaigns.filter(paused=False))
    for campaign_id in set(lapsed.values_list("campaign", flat=True)):
        with transaction.atomic():
            release(lapsed.filter(campaign=Campaign.lock(campaign_id)))


def release(assignments: QuerySet[Assignment]) -> None:
    """Open work returns to the pool. Returned work stands as it was, and goes back to review."""
    for assignment in list(assignments.filter(is_correction=False, status__in=UNFINISHED)):
        assert assignment.item_id is not None
        row = Assignment.objects.filter(pk=assignment.pk)
        if row.filter(status=Status.OPEN).update(status=Status.RELEASED, started_at=None):
            item = Item.objects.filter(pk=assignment.item_id)
            item.update(taken=F("taken") - 1)
            if item.exclude(state=Item.State.LABELLING).exists():
                people.lift_all(assignment.campaign_id, [assignment.sample_id])
        elif row.filter(status=Status.RETURNED).update(status=Status.SUBMITTED):
            merging.votes_changed(assignment.campaign, assignment.item_id)


def _pool(campaign: Campaign, user: User) -> QuerySet[Item] | None:
    """The samples that the person may label, full ones included. None if they may not at all."""
    role, seat = role_in(campaign.dataset, user), people.seat_of(campaign, user)
    if role is None or campaign.paused or not people.takes_part(campaign, role, seat):
        return None
    if role > Role.ANNOTATOR and seat and not seat.blindfolded:  # Promoted after they joined.
        people.blindfold(seat)
    had = people.turns_had(user.pk).filter(item=OuterRef("pk"))
    return people.open_to(role).filter(~Exists(had), campaign=campaign, sample__archived=False)


def _vacant(pool: QuerySet[Item]) -> QuerySet[Item]:
    return pool.filter(taken__lt=F("wanted"))


def in_hand(user_id: int) -> QuerySet[Assignment]:
    """What they have begun comes first, then returned work, then the look-ahead."""
    return Assignment.objects.filter(
        user=user_id,
        status__in=UNFINISHED,
        is_correction=False,
        sample__archived=False,
    ).order_by(F("started_at").asc(nulls_last=True), "-status", "reserved_at", "pk")


def _next_batch(pool: QuerySet[Item], user: User) -> list[Item]:
    """Everyone works on the same batch, each in their own order, so samples finish steadily."""
    vacant = _vacant(pool)
    batch = vacant.order_by("batch").values_list("batch", flat=True).first()
    if batch is None:
        return []
    items = vacant.filter(batch=batch).only("campaign", "sample")
    return sorted(items, key=lambda item: hashlib.sha256(f"{user.pk} {item.pk}".encode()).digest())


def _reserve(items: list[Item], user: User) -> list[Assignment]:
    """A released assignment is used again, since the person's draft belongs to it."""
    Item.objects.filter(pk__in=[item.pk for item in items]).update(taken=F("taken") + 1)
    withheld = [Blindfold(user=user, sample_id=i.sample_id, scope=i.campaign_id) for i in items]
    Blindfold.objects.bulk_create(withheld, ignore_conflicts=True)
    now = timezone.now()
    fields = {"status": Status.OPEN, "reserved_at": now, "touched_at": now}
    earlier, turns = Assignment.objects.filter(item__in=items, user=user), {}
    if earlier.update(**fields):
        turns = {turn.item_id: turn for turn in earlier}
    fresh = [
        Assignment(campaign_id=i.campaign_id, sample_id=i.sample_id, item=i, user=user, **fields)
        for i in items
        if i.pk not in turns
    ]
    turns |= {turn.item_id: turn for turn in Assignment.objects.bulk_create(fresh)}
    return [turns[item.pk] for item in items]


def _start(assignment: Assignment) -> None:
    assignment.touched_at = timezone.now()
    assignment.started_at = assignment.started_at or assignment.touched_at
    assignment.save(update_fields=["touched_at", "started_at"])


def _take_over(campaign: Campaign, pool: QuerySet[Item]) -> Item | None:
    """Free a place that a colleague has not begun, or else has left idle."""
    held = _unused().filter(Exists(pool.filter(pk=OuterRef("item"))), campaign=campaign)
    found = held.order_by(F("started_at").asc(nulls_first=True), "-reserved_at", "-pk").first()
    if found is None:
        return None
    release(Assignment.objects.filter(pk=found.pk))
    return found.item


def _unused() -> QuerySet[Assignment]:
    unused = Q(started_at=None) | Q(touched_at__lt=timezone.now() - IDLE)
    return Assignment.objects.filter(unused, status=Status.OPEN, is_correction=False)


def _lapsed(dataset: Dataset) -> QuerySet[Assignment]:
    """What was abandoned, and what is held by people who have left the dataset."""
    now = timezone.now()
    gone = ~Q(user__in=dataset.memberships.values("user")) & Q(user__is_superuser=False)
    lapsed = Q(status=Status.OPEN, touched_at__lt=now - ABANDONED)
    lapsed |= Q(touched_at__lt=now - UNANSWERED) | gone
    return Assignment.objects.filter(lapsed, status__in=UNFINISHED, is_correction=False)
