"""What a reviewer decides. Each decision is appended to the sample's history."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotation import assessment, merging, people, queue
from annotation.consensus.votes import count_votes
from annotation.models import Assignment, Campaign, Comment, GazeMask, Item, Submission
from datasets import truth
from datasets.models import GroundTruth, Mask, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.storage import blobs

State, Status = Item.State, Assignment.Status
LONGEST_COMMENT = 2000
FROM_GAZE = "from gaze"
"""The `method` of ground truth that is a mask from gaze, accepted as it was."""


class Pin(NamedTuple):
    x: float
    y: float
    text: str


def current_item(sample: Sample, *, gaze: bool = False) -> Item | None:
    """The sample in the campaign that is working on it, or else in the last that did.

    With `gaze`, a mask from gaze that goes to review alone counts too: first while it waits, and
    last once it is settled.
    """

    def order(item: Item) -> tuple[bool, bool]:
        done = item.state == State.DONE
        return done, item.campaign.for_gaze == done

    items = sample.items.filter(gold=False).exclude(state=State.DROPPED)
    items = items if gaze else items.filter(campaign__for_gaze=False)
    return min(items.select_related("campaign").order_by("-pk"), key=order, default=None)


def readable(item: Item) -> list[Assignment]:
    """The masks that are in, less any whose file is lost, so that the sample can be settled."""
    return [rater for rater in item.handed_in() if blobs.is_sound(rater.mask.sha256)]


def masks_to_merge(item: Item) -> list[Mask]:
    return [rater.mask for rater in readable(item) if not rater.left_out]


def accept(item: Item, user: User | None, method: str = "") -> GroundTruth:
    """Merge the raters who are not left out, by the campaign's method unless one is named."""
    merged, kept = _merge(item, method or item.campaign.method)
    names = ", ".join(str(rater.user) for rater in item.handed_in().filter(left_out=True))
    note = f"Reviewed in {item.campaign}." + (names and f" Left out: {names}.")
    with _unchanged(item):
        return _settle(
            merged.mask, merged.method, user, inputs=kept, soft_map=merged.soft_map, note=note
        )


def pick(rater: Assignment, user: User | None) -> GroundTruth:
    """Take one person's mask as it is."""
    with _unchanged(_item_of(rater)):
        method, note = "picked", f"Reviewed in {rater.campaign}."
        if rater.from_gaze and rater.latest:
            method, note = FROM_GAZE, rater.latest.note
        return _settle(rater.mask, method, user, inputs=[rater.mask], note=note)


def reject_gaze(rater: Assignment) -> None:
    """Turn down a mask from gaze. The sample is as it was without it."""
    if not rater.from_gaze:
        raise UserError("Only a mask from gaze can be rejected. Leave a person's out instead.")
    with _unchanged(_item_of(rater)):
        retract_gaze(rater)


def retract_gaze(rater: Assignment) -> None:
    """Take back a vote from gaze. Call inside a transaction."""
    assert rater.item_id is not None
    campaign = Campaign.lock(rater.campaign_id)
    Assignment.objects.filter(pk=rater.pk).update(status=Status.RELEASED, left_out=False)
    if campaign.for_gaze:
        waiting = Item.objects.filter(pk=rater.item_id, state=State.REVIEW)
        waiting.update(state=State.DROPPED, edition=F("edition") + 1)
    else:
        merging.votes_changed(campaign, rater.item_id)


@transaction.atomic
def withdraw(sample: Sample, user: User | None) -> None:
    """Leave the sample without ground truth. Its masks return to review, and it scores nobody."""
    truth.withdraw(sample, user)
    latest = current_item(sample, gaze=True)
    for item in sample.items.all():
        Campaign.lock(item.campaign_id)
        changes: dict[str, object] = {"truth": None, "edition": F("edition") + 1}
        if item.gold:
            changes["state"] = State.DROPPED
            item.assignments.update(gold_iou=None)
            queue.release(item.assignments.filter(started_at=None))
        elif item == latest and item.state != State.LABELLING:
            changes |= {"state": State.REVIEW, "reason": merging.WITHDRAWN}
        Item.objects.filter(pk=item.pk).update(**changes)


@transaction.atomic
def restore(earlier: GroundTruth, user: User | None) -> GroundTruth | None:
    """Go back to an earlier entry in the history, or confirm the current one. None is deleted."""
    if earlier.method == truth.WITHDRAWN:
        withdraw(earlier.sample, user)
        return None
    current = Sample.objects.filter(pk=earlier.sample_id, ground_truth=earlier).exists()
    verb = "Kept" if current else "Went back to"
    return _settle(
        earlier.mask,
        earlier.method,
        user,
        inputs=list(earlier.inputs.all()),
        soft_map=earlier.soft_map,
        note=f"{verb} the ground truth of {earlier.created_at:%Y-%m-%d %H:%M} UTC.",
    )


def leave_out(rater: Assignment, left_out: bool = True) -> None:
    """Take a mask out of the merge, or put it back. It still counts in the agreement figures."""
    item = _item_of(rater)
    with _unchanged(item):
        if left_out and not item.handed_in().filter(left_out=False).exclude(pk=rater.pk).exists():
            raise UserError("That is the last mask in the merge. Correct it or send it back.")
        Assignment.objects.filter(pk=rater.pk).update(left_out=left_out)
        Item.objects.filter(pk=item.pk).update(reviewed=True, edition=F("edition") + 1)


def send_back(rater: Assignment, user: User | None, pins: Sequence[Pin]) -> None:
    """Ask the person to try again. The sample comes back to review when they have."""
    item = _item_of(rater)
    if rater.from_gaze:
        raise UserError("A mask from gaze has nobody to go back to. Correct it or reject it.")
    comments = [_comment(rater, user, pin) for pin in pins if pin.text.strip()]
    if not comments:
        raise UserError("Say what should change, so that they can put it right.")
    with _unchanged(item):
        if not people.raters_of(rater.campaign).filter(pk=rater.user_id).exists():
            raise UserError(f"{rater.user} no longer labels here. Leave their mask out instead.")
        rater.comments.all().delete()
        Comment.objects.bulk_create(comments)
        Assignment.objects.filter(pk=rater.pk).update(
            status=Status.RETURNED,
            start_mask=rater.mask,
            left_out=False,
            started_at=None,
            touched_at=timezone.now(),
        )
        reopening = item.state != State.LABELLING
        Item.objects.filter(pk=item.pk).update(
            state=State.LABELLING,
            # One that was closed early must not go back to waiting for the raters that it lacked.
            wanted=F("taken" if reopening else "wanted"),
            reopened=item.reopened or reopening,
            reviewed=True,
            reason="",
            edition=F("edition") + 1,
        )


def correct_merge(item: Item, user: User, method: str) -> Assignment:
    """As `start_correction`, from a merge that need not be ground truth."""
    merged, inputs = _merge(item, method)
    with _unchanged(item):
        return start_correction(item.sample, user, merged.mask, inputs)


@transaction.atomic
def start_correction(
    sample: Sample, user: User, start: Mask | None, inputs: Sequence[Mask] = ()
) -> Assignment:
    """An assignment whose submission becomes the ground truth.

    An unfinished one from the same pixels is resumed, since it holds the person's draft.
    """
    unfinished = sample.assignments.filter(user=user, is_correction=True, status=Status.OPEN)
    assignment = unfinished.filter(start_mask__sha256=start and start.sha256).last()
    if assignment is None:
        if start and start.pk is None:
            start.save()
        assignment = sample.assignments.create(
            campaign=_campaign_for(sample), user=user, is_correction=True, start_mask=start
        )
    assignment.sources.set(inputs or ([start] if start else []))
    return assignment


def finish_correction(assignment: Assignment, submission: Submission) -> None:
    inputs = list(assignment.sources.all())
    _settle(submission.mask, "corrected", assignment.user, inputs=inputs, note=submission.note)


def _campaign_for(sample: Sample) -> Campaign:
    if item := current_item(sample):
        return item.campaign
    return sample.dataset.campaigns.get_or_create(for_corrections=True, name="Corrections")[0]


def _merge(item: Item, method: str) -> tuple[assessment.Merged, list[Mask]]:
    kept = masks_to_merge(item)
    masks = [mask.labels() for mask in kept]
    votes = count_votes(masks)
    return assessment.store_merge(item.campaign, item.sample, method, masks, votes), kept


def _item_of(rater: Assignment) -> Item:
    if rater.item is None or rater.item.gold or rater.status != Status.SUBMITTED:
        raise UserError(f"{rater.user} has no mask to review here.")
    return rater.item


@contextmanager
def _unchanged(item: Item) -> Iterator[None]:
    """A transaction in which the item is as it was read, so a decision is on what was seen."""
    with transaction.atomic():
        Campaign.lock(item.campaign_id)
        if not Item.objects.filter(pk=item.pk, edition=item.edition).exists():
            raise changed(item.sample)
        yield


def changed(sample: Sample) -> UserError:
    return UserError(f"{sample} changed while you were looking, so nothing was done. Look again.")


def _settle(
    mask: Mask,
    method: str,
    user: User | None,
    *,
    inputs: Sequence[Mask],
    soft_map: str = "",
    note: str,
) -> GroundTruth:
    """Set the ground truth, and end the sample's labelling and review in every campaign."""
    made = truth.set_ground_truth(
        mask, method, inputs=inputs, soft_map=soft_map, note=note, user=user
    )
    if purged_at := _purged_at([mask, *inputs]):
        made.purged_at = purged_at
        made.save(update_fields=["purged_at"])
    for item in Item.objects.filter(sample=mask.sample_id).exclude(state=State.DROPPED, gold=False):
        campaign, row = Campaign.lock(item.campaign_id), Item.objects.filter(pk=item.pk)
        if not item.gold:
            queue.release(item.assignments.filter(status=Status.OPEN, started_at=None))
            people.lift_all(campaign.pk, [item.sample_id])
            row.update(
                state=State.DONE, reviewed=True, reason="", truth=made, edition=F("edition") + 1
            )
        if item.gold or item.state == State.LABELLING:  # Its figures are old, or not made yet.
            merging.reconsider(campaign, row)
    return made


def _purged_at(masks: list[Mask]) -> datetime | None:
    """What is restored or corrected from a purged observer's gaze still rests on it."""
    flagged = (kind.objects.filter(mask__in=masks) for kind in (GroundTruth, GazeMask))
    moments = [at for rows in flagged for at in rows.values_list("purged_at", flat=True) if at]
    return max(moments, default=None)


def _comment(rater: Assignment, user: User | None, pin: Pin) -> Comment:
    sample = rater.sample
    if not (0 <= pin.x <= sample.width and 0 <= pin.y <= sample.height):
        raise UserError("A comment must be pinned inside the picture.")
    if len(pin.text) > LONGEST_COMMENT:
        raise UserError(f"A comment can have at most {LONGEST_COMMENT:,} characters.")
    return Comment(assignment=rater, author=user, x=pin.x, y=pin.y, text=pin.text.strip())
