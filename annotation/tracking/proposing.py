"""Making masks from gaze, and handing them to review."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import F
from django.urls import reverse

from annotation import merging, review, submissions
from annotation.editor import embedding
from annotation.gaze.dwell import MOSTLY_BACKGROUND, Ranking
from annotation.models import Assignment, Campaign, FoundObjects, GazeMask, GazeStudy, Item
from annotation.tracking import objects, observers
from annotation.tracking.choices import MODES, SOURCES, Rule
from datasets import truth
from datasets.activity import start_job
from datasets.models import Dataset, FixationSet, Mask, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job, Queue

State = Item.State
RATER = "Eye tracking"
"""The account that masks from gaze are filed under. The space keeps it from being a person's."""


def usual_rule(dataset: Dataset) -> Rule:
    saved = observers.study_of(dataset).rule
    return Rule(**saved) if saved else Rule("sam" if objects.sam_is_at_hand() else "superpixels")


@transaction.atomic
def start_proposing(
    dataset: Dataset,
    rule: Rule,
    *,
    mode: str = "review",
    sample: Sample | None = None,
    unlabelled_only: bool = False,
    user: User | None = None,
    foreground: bool = False,
) -> Job:
    """For one sample, or all that have fixations. No ground truth changes unreviewed, unless
    the mask joins a campaign as a rater and that campaign accepts the merge by itself.
    """
    if mode not in MODES:
        raise UserError(f"The result goes to one of: {', '.join(MODES)}.")
    samples = observers.gazed(dataset).filter(**{"pk": sample.pk} if sample else {})
    samples = samples.filter(ground_truth=None) if unlabelled_only else samples
    ids = list(samples.order_by("pk").values_list("pk", flat=True))
    if not ids:
        raise UserError(f"No sample{' without ground truth' * unlabelled_only} has fixations.")
    if rule.source == "sam":
        embedding.weights()
    GazeStudy.objects.update_or_create(dataset=dataset, defaults={"rule": asdict(rule)})
    return start_job(
        [dataset],
        f"{__name__}.run",
        f"Make masks from gaze: {sample or f'{len(ids):,} samples'}",
        {"dataset_id": dataset.pk, "sample_ids": ids, "rule": asdict(rule), "mode": mode},
        user=user,
        foreground=foreground,
        here=rule.source == "sam",
        queue=Queue.LONG if rule.source == "sam" and len(ids) > 1 else Queue.SHORT,
    )


def start_finding(sample: Sample, user: User | None) -> Job:
    """Have SAM find one sample's candidate objects, so that its page can rank them."""
    embedding.weights()
    title, params = f"Find the objects in {sample}", {"sample_id": sample.pk}
    function = f"{__name__}.find"
    return start_job([sample.dataset], function, title, params, user=user, routine=True, here=True)


def find(job: JobContext, sample_id: int) -> dict[str, Any]:
    job.progress(0, 1, "Prompting SAM")
    gaze = _gaze_on(sample_id)
    _find(job, objects.Finder(), gaze)
    page = reverse("annotation:gaze_sample", args=[gaze.sample.dataset_id, sample_id])
    return {"url": f"{page}?source=sam"}


def run(
    job: JobContext, dataset_id: int, sample_ids: list[int], rule: dict[str, Any], mode: str
) -> dict[str, Any]:
    """The job. A repeat finds its earlier work done, and counts it as unchanged."""
    chosen, finder = Rule(**rule), None
    counts = Counter({"proposed": 0, "unchanged": 0, "skipped": 0, "mostly_background": 0})
    for done, sample_id in enumerate(sample_ids):
        job.progress(done, len(sample_ids), "Ranking objects")
        if chosen.source == "sam" and finder is None:
            finder = objects.Finder()
        try:
            counts.update(_propose(job, _gaze_on(sample_id), chosen, mode, finder))
        except UserError as error:
            if len(sample_ids) == 1:
                raise
            counts["skipped"] += 1
            job.log(f"{Sample.objects.filter(pk=sample_id).first()} was skipped. {error}")
    job.log(", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items()))
    if len(sample_ids) == 1:
        return {
            **counts,
            "url": reverse("annotation:review_sample", args=[dataset_id, *sample_ids]),
        }
    # With some skipped, the job's own page stays, since its log says why.
    onward = {} if counts["skipped"] else {"url": reverse("annotation:review", args=[dataset_id])}
    return {**counts, **onward}


def describe(ranking: Ranking, rule: Rule) -> str:
    kept = ranking.kept(rule.percent)
    share = sum(one.dwell for one in kept) / ranking.on_objects
    return (
        f"{len(kept)} of {len(ranking.objects)} objects, with {share:.0%} of the time on objects "
        f"(threshold {rule.percent:g}%, tolerance {rule.tolerance:g} {rule.unit}). "
        f"{ranking.background_share:.0%} of all time fell on none. Objects: {SOURCES[rule.source]}."
    )


def _gaze_on(sample_id: int) -> objects.Gaze:
    samples = Sample.objects.select_related("dataset", "current", "fixations")
    sample = samples.filter(pk=sample_id).first()
    if sample is None:
        raise UserError("It has been removed.")
    return objects.Gaze.on(sample, observers.study_of(sample.dataset).left_out)


def _find(job: JobContext, finder: objects.Finder, gaze: objects.Gaze) -> None:
    if FoundObjects.objects.filter(sample=gaze.sample, stamp=gaze.stamp).exists():
        return
    found = finder.find(gaze)
    with job.atomic():
        _require_unchanged(gaze)
        FoundObjects.objects.filter(sample=gaze.sample).delete()
        found.save()


def _propose(
    job: JobContext, gaze: objects.Gaze, rule: Rule, mode: str, finder: objects.Finder | None
) -> list[str]:
    """Returns the counts that the sample adds to."""
    _drawn_item(gaze.sample, mode)  # Refuse before the slow part.
    if finder:
        _find(job, finder, gaze)
    ranking = gaze.ranking(rule)
    if not ranking.objects:
        raise UserError("No gaze fell on any object.")
    rater = User.objects.get_or_create(
        username=RATER, defaults={"is_active": False, "password": make_password(None)}
    )[0]
    labels = ranking.labels(rule.percent, gaze.shape)
    mask = truth.store_mask(gaze.sample, labels, Mask.Origin.MERGED, rater)
    made = GazeMask(
        mask=mask, observers=np.unique(gaze.points.observer).tolist(), rule=asdict(rule)
    )
    doubtful = ranking.mostly_background
    note = f"{MOSTLY_BACKGROUND} " * doubtful + describe(ranking, rule)
    with job.atomic():
        _require_unchanged(gaze)
        item = _drawn_item(gaze.sample, mode) or _own_item(gaze.sample)
        changed = _hand_in(item, rater, made, note)
    return ["proposed" if changed else "unchanged", *["mostly_background"] * doubtful]


def _require_unchanged(gaze: objects.Gaze) -> None:
    used = gaze.sample.fixations
    assert used is not None
    if not FixationSet.objects.filter(pk=used.pk, sha256=used.sha256).exists():
        raise UserError("An observer was purged from it meanwhile.")


def _drawn_item(sample: Sample, mode: str) -> Item | None:
    """The item to join as a rater. None if the mask goes to review alone."""
    item = review.current_item(sample)
    if mode == "rater":
        if item is None:
            raise UserError("It is in no campaign, so there are no drawn masks to join.")
        return item
    if item and item.state == State.LABELLING:
        raise UserError(f"It is being labelled in {item.campaign}. Add gaze as a rater, or wait.")
    return None


def _own_item(sample: Sample) -> Item:
    closed = {"name": RATER, "raters": 1, "accept_from": None, "all_annotators": False}
    campaign = sample.dataset.campaigns.get_or_create(for_gaze=True, defaults=closed)[0]
    fields = {"batch": 0, "wanted": 0, "state": State.REVIEW}
    return campaign.items.get_or_create(sample=sample, defaults=fields)[0]


def _hand_in(item: Item, rater: User, made: GazeMask, note: str) -> bool:
    """False if the item has this very mask already."""
    campaign = Campaign.lock(item.campaign_id)
    fields = {"campaign": campaign, "sample_id": item.sample_id, "from_gaze": True}
    turn = item.assignments.get_or_create(user=rater, defaults=fields)[0]
    standing = turn.status == Assignment.Status.SUBMITTED and turn.mask.gaze.purged_at is None
    if standing and turn.mask.sha256 == made.mask.sha256:
        return False
    submissions.record(turn, made.mask, note)
    made.save()
    if campaign.for_gaze:
        reason = MOSTLY_BACKGROUND if note.startswith(MOSTLY_BACKGROUND) else "Made from gaze."
        waiting = {"state": State.REVIEW, "reviewed": True, "reason": reason}
        Item.objects.filter(pk=item.pk).update(edition=F("edition") + 1, **waiting)
    else:
        merging.votes_changed(campaign, item.pk, submitted=True)
    return True
