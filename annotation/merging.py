"""Merging by itself when a sample's raters are in, and deciding what needs review."""

import time
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Prefetch, QuerySet

from annotation import assessment, bulk, people
from annotation.consensus import agreement
from annotation.consensus.votes import count_votes
from annotation.models import Assignment, Campaign, Item, Submission
from datasets import truth
from datasets.activity import start_job
from datasets.models import GroundTruth, Sample
from msod_site.errors import UserError, describe
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import ACTIVE
from msod_site.parallel import THREADS, in_threads
from msod_site.prepared import prepared

State = Item.State
CHUNK = 12
"""Samples to a transaction: few enough that people saving masks hardly wait."""
PIXELS_AT_ONCE = 500_000_000
"""Of masks in memory. Larger samples are merged one after another."""
LINGER_SECONDS = 1.0
STALE = "A mask was submitted after the ground truth was made."
WITHDRAWN = "Its ground truth was withdrawn."


def votes_changed(campaign: Campaign, item_id: int, *, submitted: bool = False) -> None:
    """Note, with the campaign locked, that an item has other masks now. Does no image work."""
    [item] = _item(item_id)
    item.edition += 1
    if submitted and (item.state == State.DONE or item.truth_id):
        current = Sample.objects.filter(pk=item.sample_id).values("ground_truth")
        GroundTruth.objects.filter(pk__in=current).update(stale=True)
        if item.state == State.DONE:
            item.state, item.reason = State.REVIEW, STALE
    waiting = item.state == State.LABELLING and not item.gold
    item.due |= not waiting or item.taken == item.wanted == len(_drawn(item_id))
    bulk.save_columns([item], ["edition", "state", "reason", "due"])
    if item.due:
        request_merge(campaign)


@prepared
def _item(pk: int) -> QuerySet[Item]:
    return Item.objects.filter(pk=pk)


@prepared
def _drawn(item_id: int) -> QuerySet[Assignment, int]:
    turns = Assignment.objects.filter(item=item_id, status=Assignment.Status.SUBMITTED)
    return turns.filter(from_gaze=False).values_list("pk", flat=True)


def reconsider(campaign: Campaign, items: QuerySet[Item]) -> None:
    """Have the job look at these again."""
    if items.update(due=True, edition=F("edition") + 1):
        request_merge(campaign)


@transaction.atomic(savepoint=False)
def request_merge(campaign: Campaign) -> None:
    """One job serves a campaign until nothing is due, however many masks arrive meanwhile."""
    if not _active_job(campaign.pk):
        function, params = f"{__name__}.merge_due", {"campaign_id": campaign.pk}
        job = start_job([campaign.dataset], function, f"Merge {campaign}", params, routine=True)
        Campaign.objects.filter(pk=campaign.pk).update(merge_job=job)


@prepared
def _active_job(campaign_id: int) -> QuerySet[Campaign, int]:
    row = Campaign.objects.filter(pk=campaign_id, merge_job__status__in=ACTIVE)
    return row.values_list("merge_job", flat=True)


@dataclass
class _Outcome:
    item: Item
    raters: list[Assignment]
    once_withdrawn: bool
    mostly_agree: bool = True
    merged: assessment.Merged | None = None
    problem: str = ""

    @property
    def decidable(self) -> bool:
        if self.item.state == State.LABELLING:
            return sum(not rater.from_gaze for rater in self.raters) >= self.item.wanted
        return self.item.state == State.REVIEW


def merge_due(job: JobContext, campaign_id: int) -> dict[str, Any]:
    """The job. It ends in the transaction that finds nothing due, so no submission is missed.

    While masks keep arriving it stays, since a new process costs more than many merges.
    """
    due = Item.objects.filter(campaign=campaign_id, due=True)
    done, total, newest = 0, due.count(), Submission.objects.last()
    while True:
        if work := _read(due):
            size = max(o.item.sample.height * o.item.sample.width * len(o.raters) for o in work)
            each = in_threads if size * THREADS <= PIXELS_AT_ONCE else map
            outcomes = list(each(_assess, work))
            with job.atomic():
                _record(Campaign.lock(campaign_id), outcomes)
            done += len(work)
            job.progress(done, max(total, done), "Merging")
        elif newest != (newest := Submission.objects.last()):
            time.sleep(LINGER_SECONDS)
        else:
            with job.atomic():
                if not due.exists():
                    job.finish({"samples": done})
                    return {"samples": done}


def _read(due: QuerySet[Item]) -> list[_Outcome]:
    """Needs no lock: an item is read before its masks, and its edition tells of any change."""
    submitted = Assignment.objects.filter(status=Assignment.Status.SUBMITTED)
    raters = Prefetch("assignments", submitted.select_related("latest__mask").order_by("pk"))
    items = due.select_related("campaign", "sample__ground_truth__mask")
    withdrawals = GroundTruth.objects.filter(sample=OuterRef("sample"), method=truth.WITHDRAWN)
    chunk = items.annotate(withdrawn=Exists(withdrawals)).prefetch_related(raters)[:CHUNK]
    return [_Outcome(item, list(item.assignments.all()), item.withdrawn) for item in chunk]


def _assess(outcome: _Outcome) -> _Outcome:
    """A mask that can't be read holds up its own sample, and no other."""
    try:
        (_score_gold if outcome.item.gold else _compare)(outcome)
    except (UserError, FileNotFoundError) as error:
        outcome.problem = f"It could not be merged. {describe(error)}"
    return outcome


def _score_gold(outcome: _Outcome) -> None:
    known = outcome.item.sample.ground_truth
    if known is None:
        return
    labels = known.mask.labels()
    for rater in outcome.raters:
        votes = count_votes([labels, rater.mask.labels()])
        rater.gold_iou = agreement.mean_of_pairs(agreement.pairwise_iou(votes))


def _compare(outcome: _Outcome) -> None:
    item, campaign = outcome.item, outcome.item.campaign
    if len(outcome.raters) < 2:
        assessment.clear_figures(item, outcome.raters)
    if not outcome.raters:
        return
    masks = [rater.mask.labels() for rater in outcome.raters]
    votes = count_votes(masks)
    if len(masks) > 1:
        assessment.measure(item, outcome.raters, masks, votes)
        iou = agreement.pairwise_iou(votes)
        outcome.mostly_agree = agreement.mostly_agree(iou, campaign.adaptive_iou)
    if outcome.decidable and not _why_review(campaign, outcome):
        outcome.merged = assessment.store_merge(
            campaign, item.sample, campaign.method, masks, votes
        )


def _record(campaign: Campaign, outcomes: list[_Outcome]) -> None:
    """What changed while it was being assessed stays due, and is assessed again."""
    rows = Item.objects.filter(pk__in=[outcome.item.pk for outcome in outcomes], due=True)
    now = set(rows.values_list("pk", "edition", "sample__ground_truth"))
    items, raters = [], []
    for outcome in outcomes:
        item = outcome.item
        if (item.pk, item.edition, item.sample.ground_truth_id) not in now:
            continue
        if outcome.decidable:
            _decide(campaign, outcome)
        item.due = False
        items.append(item)
        raters += outcome.raters
    decision = ["due", "wanted", "state", "reason", "truth"]
    bulk.save_columns(items, [*assessment.ITEM_FIGURES, *decision])
    bulk.save_columns(raters, assessment.RATER_FIGURES)
    people.lift_all(
        campaign.pk, [item.sample_id for item in items if item.state != State.LABELLING]
    )


def _decide(campaign: Campaign, outcome: _Outcome) -> None:
    item, merged = outcome.item, outcome.merged
    can_grow = item.state == State.LABELLING and item.wanted < campaign.raters and not item.reviewed
    if campaign.adaptive and not campaign.ended and can_grow and not outcome.mostly_agree:
        item.wanted += 1
        return
    item.reason = _why_review(campaign, outcome)[:300]
    if item.reason or merged is None:
        item.state = State.REVIEW
        return
    measured = "one rater" if item.agreement is None else f"agreement {item.agreement:.2f}"
    item.state = State.DONE
    item.truth = truth.set_ground_truth(
        merged.mask,
        merged.method,
        inputs=[rater.mask for rater in outcome.raters],
        soft_map=merged.soft_map,
        note=f"Accepted automatically in {campaign}, with {measured}.",
    )


def _why_review(campaign: Campaign, outcome: _Outcome) -> str:
    """Empty if the merge can be accepted unseen. It replaces only its own, unreviewed, result."""
    item, current = outcome.item, outcome.item.sample.ground_truth
    if outcome.problem:
        return outcome.problem
    if current is None and outcome.once_withdrawn:
        return WITHDRAWN
    if current and (item.reviewed or current.pk != item.truth_id):
        return STALE if current.stale else f"It has ground truth already ({current.method})."
    if item.reviewed:
        return item.reason or "It has changed since a reviewer last saw it."
    if campaign.accept_from is None:
        return "This campaign reviews every sample."
    if item.agreement is None:
        return "There is one mask, and none to compare it with." if campaign.accept_from else ""
    if item.agreement < campaign.accept_from:
        return f"The raters' agreement is below {campaign.accept_from:g}."
    return ""
