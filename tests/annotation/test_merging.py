from types import SimpleNamespace

import numpy as np
import pytest

from annotation import campaigns, merging, queue
from annotation.submissions import submit
from datasets import truth
from datasets.formats.masks import decode_mask
from datasets.models import Mask
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.storage import blobs
from tests.annotation.team import label_all, label_next
from tests.factories import add_sample, box, run_queued_jobs

CLOSE = [box(size=20), box(size=21), box(size=22)]
APART = [box(left=0), box(left=20), box(left=40)]


def label(campaign, team, masks):
    """One mask each, then the worker's part. Returns the assignments."""
    done = [label_next(campaign, user, mask) for user, mask in zip(team, masks, strict=False)]
    assert all(job.status == "done" for job in run_queued_jobs())
    return done


def test_a_sample_merges_by_majority_when_its_raters_are_in(dataset, start, team):
    campaign = start(raters=3)
    done = label(campaign, team, CLOSE[:2])
    assert not Job.objects.exists()
    done += label(campaign, team[2:], CLOSE[2:])
    merged = dataset.samples.get().ground_truth
    assert merged.method == "majority"
    assert (merged.mask.labels() == box(size=21)).all()
    assert set(merged.inputs.all()) == {one.mask for one in done}
    assert (decode_mask(blobs.read_bytes(merged.soft_map)) == sum(CLOSE) * 85).all()
    item = campaign.items.get()
    assert item.agreement == pytest.approx((400 / 441 + 400 / 484 + 441 / 484) / 3)
    assert item.state == "done" and 0 < item.boundary_f <= 1 and 0.9 < item.kappa < 1


@pytest.mark.parametrize(
    ("method", "name", "size"),
    [
        ("union", "union", 22),
        ("intersection", "intersection", 20),
        ("at-least", "at least 3 of 3", 20),
    ],
)
def test_the_campaign_chooses_the_method(dataset, start, team, method, name, size):
    label(start(raters=3, method=method, min_votes=3), team, CLOSE)
    merged = dataset.samples.get().ground_truth
    assert merged.method == name and (merged.mask.labels() == box(size=size)).all()


def test_raters_who_all_see_nothing_make_an_empty_ground_truth(dataset, start, team):
    campaign = start(raters=2, method="staple")
    label(campaign, team, [np.zeros_like(box())] * 2)
    assert dataset.samples.get().ground_truth.mask.coverage == 0
    assert set(campaign.assignments.values_list("sensitivity", "specificity")) == {(None, 1)}


def test_one_routine_job_serves_many_submissions(start, team, monkeypatch):
    monkeypatch.setattr(merging, "CHUNK", 2)
    campaign = start(5, raters=2)
    for user in team[:2]:
        label_all(campaign, user, box())
    [job] = run_queued_jobs()
    assert (job.routine, job.queue, job.result) == (True, "short", {"samples": 5})


def test_the_job_stays_while_masks_keep_arriving(start, team, monkeypatch):
    campaign, progress = start(3, raters=1), JobContext.progress
    label_next(campaign, team[0], box())
    arriving = [team[1]]

    def while_it_merges(job, *details):
        progress(job, *details)
        if arriving:
            label_next(campaign, arriving.pop(), box())

    monkeypatch.setattr(JobContext, "progress", while_it_merges)
    pause = SimpleNamespace(sleep=lambda _: label_next(campaign, team[2], box()))
    monkeypatch.setattr(merging, "time", pause)
    [job] = run_queued_jobs()
    assert job.result == {"samples": 3}


def test_low_agreement_goes_to_review_until_the_threshold_is_lowered(dataset, start, team):
    campaign = start(raters=3)
    label(campaign, team, APART)
    assert campaign.items.get().state == "review" and not dataset.samples.get().ground_truth
    campaigns.update_campaign(campaign, accept_from=0)
    run_queued_jobs()
    assert campaign.items.get().state == "done"


@pytest.mark.parametrize(
    ("raters", "threshold", "state"), [(1, 0.8, "review"), (1, 0, "done"), (2, None, "review")]
)
def test_unmeasured_agreement_is_accepted_only_if_all_is(start, team, raters, threshold, state):
    campaign = start(raters=raters, accept_from=threshold)
    label(campaign, team, [box()] * raters)
    assert campaign.items.get().state == state


def test_imported_ground_truth_is_never_replaced_unseen(dataset, start, team):
    campaign = start(raters=2)
    sample = dataset.samples.get()
    imported = truth.set_ground_truth(truth.store_mask(sample, box(), "imported"), "imported")
    label(campaign, team, CLOSE[:2])
    assert dataset.samples.get().ground_truth == imported
    assert "ground truth already (imported)" in campaign.items.get().reason


def test_a_later_submission_marks_the_truth_stale_and_an_agreeing_one_merges_again(
    dataset, start, team
):
    campaign = start(raters=2)
    first, _ = label(campaign, team, [box(size=20), box(size=21)])
    submit(first, box(size=21))
    assert dataset.samples.get().ground_truth.stale
    run_queued_jobs()
    fresh = dataset.samples.get().ground_truth
    assert not fresh.stale and (fresh.mask.labels() == box(size=21)).all()
    submit(first, box(left=40))
    run_queued_jobs()
    kept = dataset.samples.get().ground_truth
    assert (kept, kept.stale, campaign.items.get().state) == (fresh, True, "review")


def test_a_mask_that_arrives_during_a_merge_is_not_missed(dataset, start, team, monkeypatch):
    campaign = start(raters=2)
    first = label_next(campaign, team[0], box(size=20))
    label_next(campaign, team[1], box(size=21))
    revisions = [box(size=21)]

    def interrupted(function, items):
        results = list(map(function, items))
        if revisions:
            submit(first, revisions.pop())
        return results

    monkeypatch.setattr("annotation.merging.in_threads", interrupted)
    run_queued_jobs()
    assert (dataset.samples.get().truths.get().mask.labels() == box(size=21)).all()


def test_a_lost_mask_holds_up_only_its_own_sample(start, team):
    campaign = start(2, raters=2)
    broken, _ = label_all(campaign, team[0], box())
    label_all(campaign, team[1], box())
    Mask.objects.filter(pk=broken.mask.pk).update(sha256="0" * 64)
    run_queued_jobs()
    assert "could not be merged" in campaign.items.get(state="review").reason
    assert campaign.items.filter(state="done").count() == 1


@pytest.mark.parametrize(
    ("masks", "asked"),
    [([box()] * 4, 2), ([box(), APART[2], box(), box()], 3), ([*APART, box()], 4)],
)
def test_adaptive_raters_are_added_only_while_they_disagree(start, team, masks, asked):
    campaign = start(raters=4, adaptive=True)
    done = [label(campaign, [user], [mask])[0] for user, mask in zip(team, masks, strict=True)]
    assert sum(map(bool, done)) == asked
    assert campaign.items.get().state != "labelling"


def test_gold_scores_every_annotator_and_leaves_the_truth_alone(dataset, start, team, reviewer):
    gold = add_sample(dataset, "known", mask=box(size=20))
    campaign = start(raters=1, gold=1, members=[reviewer])
    assert gold not in [one.sample for one in queue.upcoming(campaign, reviewer, 5)]
    for user, size in zip(team, [20, 10, 20], strict=False):
        label_all(campaign, user, box(size=size))
    run_queued_jobs()
    assert list(gold.assignments.order_by("user").values_list("gold_iou", flat=True)) == [
        1,
        0.25,
        1,
    ]
    assert not gold.truths.get().stale
