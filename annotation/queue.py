"""Handing out samples: in a different order to each person, and never to too many."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import In
from django.utils import timezone

from annotation import bulk, merging, people
from annotation.models import Assignment, Campaign, Item
from annotation.writing import in_turn
from datasets.access import role_in
from datasets.models import Blindfold, Dataset, Membership, Role, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.prepared import first, prepared

Status = Assignment.Status
UNFINISHED = (Status.OPEN, Status.RETURNED)
Place = tuple[int, int]
"""The ids of an item and its sample."""

IDLE = timedelta(minutes=30)
"""After this long untouched, a sample goes to a colleague who has nothing else to do."""
ABANDONED = timedelta(hours=24)
"""After this long it goes back to the pool in any case."""
UNANSWERED = timedelta(days=7)
"""After this long, returned work goes back to review as it was."""
_VACANT = Q(taken__lt=F("wanted"))


@in_turn()
def upcoming(campaign: Campaign, user: User, count: int) -> list[Assignment]:
    """Reserve and return the person's current assignment, then up to `count - 1` to follow it.

    Only the first is theirs for sure: a colleague who runs out of work takes the others.
    """
    campaign = Campaign.lock(campaign.pk)
    role = _labelling_role(campaign, user)
    if role is None:
        return []
    _release_each(_lapsed(campaign.pk, *_deadlines()))
    mine = _next_in_hand(user.pk, campaign.pk, count=count)
    while len(mine) < count and (batch := _next_batch(campaign.pk, user.pk, role=role)):
        batch.sort(key=lambda place: hashlib.sha256(f"{user.pk} {place[0]}".encode()).digest())
        mine += _reserve(campaign, user, batch[: count - len(mine)])
    if not mine and (place := _take_over(campaign, _pool(campaign.pk, user.pk, role))):
        mine = _reserve(campaign, user, [place])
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


def left_for(user: User, role: Role, campaigns: Sequence[Campaign]) -> Counter[int]:
    """By campaign, how many samples the person holds or could be given, gold included."""
    if not campaigns:
        return Counter()
    ids, idle = [campaign.pk for campaign in campaigns], timezone.now() - IDLE
    left: Counter[int] = Counter()
    for pk, count in _left(user.pk, campaigns[0].dataset_id, idle, *ids, role=role):
        left[pk] += count
    return left


@prepared
def _left(
    user_id: int, dataset_id: int, idle: datetime, *campaigns: int, role: Role
) -> QuerySet[Any, tuple[int, int]]:
    # As `_pool`, but with lists to check against, which is quicker when every row is read.
    archived = Sample.objects.filter(dataset=dataset_id, archived__in=[True])
    listed = In(F("campaign"), campaigns)
    pool = people.open_to(role).filter(listed).exclude(sample__in=archived)
    pool = pool.exclude(pk__in=people.turns_had(user_id).values("item"))
    unused = _unused(idle).filter(listed).values("item")
    to_be_had, held = (
        rows.order_by().values_list("campaign").annotate(Count("pk"))
        for rows in (
            pool.filter(_VACANT | Q(pk__in=unused)),
            in_hand(user_id).filter(listed),
        )
    )
    return to_be_had.union(held, all=True)


def move_on(finished: Assignment) -> None:
    """The editor shows the next sample at once, so from now on no colleague may take that one."""
    people.lift(finished.campaign_id, user_id=finished.user_id, sample_id=finished.sample_id)
    following = first(_next_in_hand(finished.user_id, finished.campaign_id, count=1))
    if following and following.started_at is None:
        _start(following)


def retake(campaign: Campaign, assignment: Assignment) -> None:
    """Open a released assignment again, unless its places have gone to people who are at work."""
    role = _labelling_role(campaign, assignment.user)
    if role is None or assignment.item_id is None:
        return
    pool = _pool(campaign.pk, assignment.user_id, role).filter(pk=assignment.item_id)
    if pool.filter(_VACANT).exists() or _take_over(campaign, pool):
        place = assignment.item_id, assignment.sample_id
        assignment.status = _reserve(campaign, assignment.user, [place])[0].status


def recover(dataset: Dataset) -> None:
    """Release lapsed work. Pages call this, since near the end nobody may ask the queue again."""
    running = dataset.campaigns.filter(paused=False)
    lapsed = _lapsing(*_deadlines()).filter(campaign__in=running)
    if lapsed.exists():
        with transaction.atomic():
            release(lapsed)


def release(assignments: QuerySet[Assignment]) -> None:
    """Open work returns to the pool. Returned work stands as it was, and goes back to review."""
    _release_each(list(assignments.filter(is_correction=False, status__in=UNFINISHED)))


def _release_each(assignments: list[Assignment]) -> None:
    for assignment in assignments:
        assert assignment.item_id is not None
        row = Assignment.objects.filter(pk=assignment.pk)
        if row.filter(status=Status.OPEN).update(status=Status.RELEASED, started_at=None):
            item = Item.objects.filter(pk=assignment.item_id)
            item.update(taken=F("taken") - 1)
            if item.exclude(state=Item.State.LABELLING).exists():
                people.lift_all(assignment.campaign_id, [assignment.sample_id])
        elif row.filter(status=Status.RETURNED).update(status=Status.SUBMITTED):
            merging.votes_changed(assignment.campaign, assignment.item_id)


def _labelling_role(campaign: Campaign, user: User) -> Role | None:
    """None if the person can't be given samples."""
    role, seat = role_in(campaign.dataset, user), people.seat_of(campaign, user)
    if role is None or campaign.paused or not people.takes_part(campaign, role, seat):
        return None
    if role > Role.ANNOTATOR and seat and not seat.blindfolded:  # Promoted after they joined.
        people.blindfold(seat)
    return role


def _pool(campaign_id: int, user_id: int, role: Role) -> QuerySet[Item]:
    """The samples that the person may label, full ones included."""
    had = people.turns_had(user_id).filter(item=OuterRef("pk"))
    return people.open_to(role).filter(~Exists(had), campaign=campaign_id, sample__archived=False)


def in_hand(user_id: int) -> QuerySet[Assignment]:
    """What they have begun comes first, then returned work, then the look-ahead."""
    return Assignment.objects.filter(
        user=user_id,
        status__in=UNFINISHED,
        is_correction=False,
        sample__archived=False,
    ).order_by(F("started_at").asc(nulls_last=True), "-status", "reserved_at", "pk")


@prepared
def _next_in_hand(user_id: int, campaign_id: int, *, count: int) -> QuerySet[Assignment]:
    return in_hand(user_id).filter(campaign=campaign_id)[:count]


@prepared
def _next_batch(campaign_id: int, user_id: int, *, role: Role) -> QuerySet[Item, Place]:
    """Everyone works on the same batch, each in their own order, so samples finish steadily."""
    vacant = _pool(campaign_id, user_id, role).filter(_VACANT)
    earliest = Subquery(vacant.order_by("batch").values("batch")[:1])
    return vacant.filter(batch=earliest).values_list("pk", "sample")


def _reserve(campaign: Campaign, user: User, places: list[Place]) -> list[Assignment]:
    """A released assignment is used again, since the person's draft belongs to it."""
    items, now = [item for item, _ in places], timezone.now()
    Item.objects.filter(pk__in=items).update(taken=F("taken") + 1)
    blindfold = Blindfold(user_id=user.pk, scope=campaign.pk)
    bulk.insert_like(blindfold, ["sample_id"], [[sample] for _, sample in places])
    earlier = _turns_at(user.pk, *items)
    for turn in earlier:
        turn.status, turn.reserved_at, turn.touched_at = Status.OPEN, now, now
    bulk.save_columns(earlier, ["status", "reserved_at", "touched_at"])
    fresh = Assignment(campaign_id=campaign.pk, user_id=user.pk, reserved_at=now, touched_at=now)
    bulk.insert_like(fresh, ["item_id", "sample_id"], places)
    turns = {turn.item_id: turn for turn in _turns_at(user.pk, *items)}
    return [turns[item] for item in items]


@prepared
def _turns_at(user_id: int, *items: int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(In(F("item"), items), user=user_id)


def _start(assignment: Assignment) -> None:
    assignment.touched_at = timezone.now()
    assignment.started_at = assignment.started_at or assignment.touched_at
    bulk.save_columns([assignment], ["touched_at", "started_at"])


def _take_over(campaign: Campaign, pool: QuerySet[Item]) -> Place | None:
    """Free a place that a colleague has not begun, or else has left idle."""
    held = _unused(timezone.now() - IDLE).filter(campaign=campaign)
    held = held.filter(Exists(pool.filter(pk=OuterRef("item"))))
    found = held.order_by(F("started_at").asc(nulls_first=True), "-reserved_at", "-pk").first()
    if found is None or found.item_id is None:
        return None
    _release_each([found])
    return found.item_id, found.sample_id


def _unused(idle: datetime) -> QuerySet[Assignment]:
    unused = Q(started_at=None) | Q(touched_at__lt=idle)
    return Assignment.objects.filter(unused, status=Status.OPEN, is_correction=False)


def _deadlines() -> tuple[datetime, datetime]:
    now = timezone.now()
    return now - ABANDONED, now - UNANSWERED


def _lapsing(abandoned: datetime, unanswered: datetime) -> QuerySet[Assignment]:
    """What was abandoned, and what is held by people who have left the dataset."""
    member = Membership.objects.filter(dataset=OuterRef("campaign__dataset"), user=OuterRef("user"))
    lapsed = Q(status=Status.OPEN, touched_at__lt=abandoned) | Q(touched_at__lt=unanswered)
    lapsed |= Q(~Exists(member), user__is_superuser=False)
    return Assignment.objects.filter(lapsed, status__in=UNFINISHED, is_correction=False)


@prepared
def _lapsed(campaign_id: int, *deadlines: datetime) -> QuerySet[Assignment]:
    return _lapsing(*deadlines).filter(campaign=campaign_id)
