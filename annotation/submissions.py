"""Handing in a mask."""

import math
from collections.abc import Iterable

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from annotation import bulk, merging, people, queue, review
from annotation.models import Assignment, Campaign, Submission
from datasets import truth
from datasets.access import role_in
from datasets.models import Mask, Role
from msod_site.errors import UserError
from msod_site.prepared import prepared

Status = Assignment.Status


def submit(
    assignment: Assignment,
    labels: np.ndarray,
    *,
    note: str = "",
    aids: Iterable[str] = (),
    active_seconds: float = 0,
) -> Submission:
    """Record uint8 labels as the person's answer. Call again to revise it.

    `active_seconds` is the time spent since the last submission. A correction becomes the ground
    truth at once; anything else is merged by a job when the sample's raters are in.
    """
    if not math.isfinite(active_seconds) or active_seconds < 0:
        raise UserError("The time spent on a sample must be a number of seconds, 0 or more.")
    mask = store_drawn(assignment, labels)
    with transaction.atomic():
        return hand_in(assignment, mask, note, aids, active_seconds)


def store_drawn(assignment: Assignment, labels: np.ndarray) -> Mask:
    """The half of `submit` that belongs outside a transaction."""
    return truth.store_mask(assignment.sample, labels, Mask.Origin.DRAWN, assignment.user)


def hand_in(
    assignment: Assignment, mask: Mask, note: str, aids: Iterable[str], active_seconds: float
) -> Submission:
    """The half of `submit` that belongs inside one."""
    campaign = Campaign.lock(assignment.campaign_id)
    [(assignment.status, earlier, archived)] = _standing(assignment.pk)
    _check(campaign, assignment, archived)
    assignment.active_seconds = earlier + active_seconds
    submission = record(assignment, mask, note, aids, active_seconds)
    if assignment.item_id is None:  # A correction
        review.finish_correction(assignment, submission)
    else:
        merging.votes_changed(campaign, assignment.item_id, submitted=True)
        queue.move_on(assignment)
    return submission


@prepared
def _standing(pk: int) -> QuerySet[Assignment, tuple[str, float, bool]]:
    row = Assignment.objects.filter(pk=pk)
    return row.values_list("status", "active_seconds", "sample__archived")


def record(
    turn: Assignment, mask: Mask, note: str, aids: Iterable[str] = (), active_seconds: float = 0
) -> Submission:
    """Make an unsaved mask the turn's answer, on anyone's behalf and with no checks.

    Call with the campaign locked, and then tell `merging.votes_changed`.
    """
    mask.save()
    turn.latest = Submission.objects.create(
        assignment=turn, mask=mask, note=note, aids=sorted(set(aids)), active_seconds=active_seconds
    )
    turn.status, turn.touched_at = Status.SUBMITTED, timezone.now()
    bulk.save_columns([turn], ["latest", "status", "touched_at", "active_seconds"])
    return turn.latest


def exit_url(assignment: Assignment) -> str:
    """Where the editor goes when it is done with this assignment."""
    dataset_id = assignment.campaign.dataset_id
    if assignment.is_correction:
        return reverse("annotation:review_sample", args=[dataset_id, assignment.sample_id])
    return reverse("annotation:labelling", args=[dataset_id])


def _check(campaign: Campaign, assignment: Assignment, archived: bool) -> None:
    """Refuse work that can't be taken. A paused campaign still takes what people had begun."""
    role = role_in(campaign.dataset, assignment.user)
    if assignment.status == Status.SKIPPED:
        raise UserError("You gave this sample up, so it can't be submitted.")
    if assignment.is_correction:
        if role is None or role < Role.REVIEWER:
            raise UserError("Only a reviewer can correct ground truth.")
        return
    # Leaving a campaign releases what a person holds, so held work needs no look at their seat.
    held = assignment.status in queue.UNFINISHED
    if role is None or not (
        held or people.takes_part(campaign, role, people.seat_of(campaign, assignment.user))
    ):
        raise UserError(f'You no longer label in "{campaign}". Ask an admin to add you again.')
    if archived:
        raise UserError(f"{assignment.sample} was archived, so it needs no more masks.")
    if assignment.status == Status.RELEASED:
        queue.retake(campaign, assignment)
    if assignment.status == Status.RELEASED:
        cause = "the campaign is paused" if campaign.paused else "it needs no more raters now"
        raise UserError(f"{assignment.sample} went back to the pool, and {cause}.")
