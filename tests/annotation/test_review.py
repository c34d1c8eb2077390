from datetime import timedelta

import pytest
from django.utils import timezone

from annotation import campaigns, queue, review
from annotation.submissions import exit_url, submit
from msod_site.errors import UserError
from tests.annotation.team import label_next
from tests.factories import add_sample, box, run_queued_jobs

MASKS = [box(size=10), box(size=20) * 4, box(size=30)]


@pytest.fixture
def item(start, team):
    """Waits for review."""
    campaign = start(raters=3)
    for user, mask in zip(team, MASKS, strict=False):
        label_next(campaign, user, mask)
    run_queued_jobs()
    return campaign.items.get()


def fresh(item):
    return item.campaign.items.get()


def current(item):
    return fresh(item).sample.ground_truth


def test_accepting_names_who_what_and_from_which_masks(item, reviewer):
    made = review.accept(item, reviewer, "union")
    assert (made, made.created_by, made.method) == (current(item), reviewer, "union")
    assert (made.mask.labels() == box(size=30)).all()
    assert set(made.inputs.all()) == {rater.mask for rater in item.handed_in()}
    assert fresh(item).state == "done"


def test_picking_keeps_the_raters_object_numbers(item, reviewer):
    assert (review.pick(item.handed_in()[1], reviewer).mask.labels() == MASKS[1]).all()


def test_a_rater_can_be_left_out_but_not_the_last(item, reviewer):
    review.leave_out(item.handed_in()[0])
    review.leave_out(fresh(item).handed_in()[1])
    with pytest.raises(UserError, match="last mask"):
        review.leave_out(fresh(item).handed_in()[2])
    review.leave_out(fresh(item).handed_in()[1], False)
    made = review.accept(fresh(item), reviewer)
    assert (made.mask.labels() == box(size=20)).all()
    assert made.inputs.count() == 2 and "Left out: rater-1" in made.note


def test_a_decision_on_masks_that_have_changed_is_refused(item, reviewer):
    submit(item.handed_in()[0], box(left=40))
    with pytest.raises(UserError, match="changed while you were looking"):
        review.accept(item, reviewer)
    assert current(item) is None


def test_later_submissions_never_replace_a_reviewed_truth(item, reviewer):
    reviewed = review.accept(item, reviewer)
    for rater in item.handed_in():
        submit(rater, box(left=40))
    run_queued_jobs()
    assert (current(item), current(item).stale, fresh(item).state) == (reviewed, True, "review")
    kept = review.restore(reviewed, reviewer)
    assert (kept.mask, current(item).stale, fresh(item).state) == (reviewed.mask, False, "done")


def test_reverting_appends_to_the_history(item, reviewer, admin):
    first = review.accept(item, reviewer)
    review.accept(fresh(item), reviewer, "union")
    back = review.restore(first, admin)
    assert (current(item), back.mask, back.created_by) == (back, first.mask, admin)
    assert set(back.inputs.all()) == set(first.inputs.all())
    assert item.sample.truths.count() == 3


def test_work_sent_back_comes_first_with_its_pins_and_returns_to_review(item, team, reviewer):
    campaign, rater = item.campaign, item.handed_in()[0]
    add_sample(campaign.dataset, "another")
    campaigns.add_samples(campaign)
    campaigns.update_campaign(campaign, accept_from=0)
    rater = campaign.items.get(pk=item.pk).handed_in()[0]
    review.send_back(rater, reviewer, [review.Pin(30, 25.5, "Take in the rest")])
    run_queued_jobs()
    returned = queue.upcoming(campaign, team[0], 2)[0]
    assert (returned, returned.status, returned.start_mask) == (rater, "returned", rater.mask)
    assert list(returned.comments.values_list("x", "y", "text")) == [(30, 25.5, "Take in the rest")]
    assert item.sample not in [one.sample for one in queue.upcoming(campaign, team[3], 5)]
    submit(returned, box(size=20))
    run_queued_jobs()
    assert campaign.items.get(pk=item.pk).state == "review"


@pytest.mark.parametrize(
    ("pin", "cause"),
    [((1, 1, " "), "Say what"), ((65, 1, "Here"), "inside"), ((float("nan"), 1, "Here"), "inside")],
)
def test_a_comment_needs_words_and_a_place(item, reviewer, pin, cause):
    with pytest.raises(UserError, match=cause):
        review.send_back(item.handed_in()[0], reviewer, [review.Pin(*pin)])


def test_unanswered_returned_work_goes_back_to_review(item, team, reviewer):
    review.send_back(item.handed_in()[0], reviewer, [review.Pin(1, 1, "Larger")])
    item.assignments.update(touched_at=timezone.now() - queue.UNANSWERED - timedelta(seconds=1))
    queue.upcoming(item.campaign, team[3], 1)
    run_queued_jobs()
    assert (fresh(item).state, item.handed_in().count()) == ("review", 3)


def test_a_correction_starts_from_the_merge_and_becomes_the_truth(item, reviewer):
    correction = review.correct_merge(item, reviewer, "majority")
    assert review.correct_merge(item, reviewer, "majority") == correction
    assert (correction.start_mask.labels() == box(size=20)).all() and current(item) is None
    submit(correction, box(size=22), note="The leaf too")
    made = current(item)
    assert (made.method, made.created_by, made.note) == ("corrected", reviewer, "The leaf too")
    assert set(made.inputs.all()) == {rater.mask for rater in item.handed_in()}
    assert fresh(item).state == "done"
    assert exit_url(correction).endswith(f"/review/{item.sample_id}/")


def test_an_imported_mask_can_be_corrected_without_a_campaign(dataset, reviewer):
    sample = add_sample(dataset, "known", mask=box())
    submit(review.start_correction(sample, reviewer, sample.ground_truth.mask), box(size=5))
    assert list(sample.truths.latest("pk").inputs.all()) == [sample.ground_truth.mask]
    assert not campaigns.listed(dataset)


def test_accepting_early_stops_the_labelling_and_a_begun_mask_marks_it_stale(start, team, reviewer):
    campaign = start(raters=4)
    for user in team[:2]:
        label_next(campaign, user, box())
    [begun] = queue.upcoming(campaign, team[2], 1)
    item = campaign.items.get()
    review.accept(item, reviewer)
    run_queued_jobs()
    assert (fresh(item).state, fresh(item).agreement) == ("done", 1)
    assert not queue.upcoming(campaign, team[3], 1)
    submit(begun, box())
    assert current(item).stale


def test_a_mask_that_was_sent_back_and_given_up_leaves_no_figures(start, team, reviewer):
    campaign = start(raters=2)
    kept, dropped = (label_next(campaign, user, box()) for user in team[:2])
    run_queued_jobs()
    review.send_back(campaign.items.get().handed_in()[1], reviewer, [review.Pin(1, 1, "Again")])
    queue.skip(dropped, "No idea")
    review.accept(campaign.items.get(), reviewer)
    run_queued_jobs()
    kept.refresh_from_db()
    assert (campaign.items.get().agreement, kept.agreement) == (None, None)
