import pytest

from annotation import campaigns, progress, queue
from msod_site.errors import UserError
from tests.annotation.team import label_all, label_next
from tests.factories import add_sample, box, run_queued_jobs


def test_the_defaults_take_the_samples_without_ground_truth(dataset, team):
    add_sample(dataset, "known", mask=box())
    fresh = add_sample(dataset, "fresh")
    campaign = campaigns.create_campaign(dataset)
    assert [item.sample for item in campaign.items.all()] == [fresh]
    assert (campaign.name, campaign.raters, campaign.allow_proposals) == ("Campaign 1", 3, False)
    with pytest.raises(UserError, match="another campaign is working on"):
        campaigns.create_campaign(dataset)


def test_a_filter_chooses_the_samples_now_and_later(dataset):
    for name in ("shadow", "light"):
        add_sample(dataset, name, tags={"situation": name})
    campaign = campaigns.create_campaign(dataset, query="tag.situation=shadow")
    add_sample(dataset, "later", tags={"situation": "shadow"})
    assert (campaigns.add_samples(campaign), campaigns.add_samples(campaign)) == (1, 0)
    assert {item.sample.name for item in campaign.items.all()} == {"shadow", "later"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"raters": 0}, "1 to 60 raters"),
        ({"method": "mean"}, "must be one of"),
        ({"method": "at-least", "min_votes": 3, "raters": 2}, "k from 1 to 2"),
        ({"accept_from": float("nan")}, "from 0 to 1"),
        ({"gold": 1}, "There are 0 such"),
        ({"query": "tag.weather=rain"}, "Nothing can be filtered"),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(dataset, start, options, cause):
    with pytest.raises(UserError, match=cause):
        start(**options)
    assert not dataset.campaigns.exists()


def test_an_outsider_cannot_be_added(start, outsider):
    with pytest.raises(UserError, match="not a member"):
        start(members=[outsider])


def test_fewer_raters_merges_what_is_in_and_more_asks_for_more(start, team):
    campaign = start(2, raters=4)
    [begun] = {label_next(campaign, team[0], box()).sample}
    label_all(campaign, team[1], box())
    campaigns.update_campaign(campaign, raters=2)
    run_queued_jobs()
    assert campaign.items.get(state="done").sample == begun
    campaigns.update_campaign(campaign, raters=3)
    assert campaign.items.get(state="labelling").wanted == 3


def test_ending_sends_begun_samples_to_review_and_frees_the_rest(dataset, start, team, reviewer):
    campaign = start(3, members=[reviewer])
    begun = label_next(campaign, team[0], box()).sample
    queue.upcoming(campaign, team[0], 2)
    assert campaigns.end_campaign(campaign) == 2
    run_queued_jobs()
    assert "ended before" in campaign.items.get(state="review", sample=begun).reason
    assert not queue.upcoming(campaign, team[0], 1) and not reviewer.blindfolds.exists()
    assert campaigns.create_campaign(dataset).items.count() == 2


def test_progress_counts_masks_to_go_and_estimates_their_time(dataset, start, team):
    add_sample(dataset, "known", mask=box())
    campaign = start(4, raters=3, gold=1)
    label_all(campaign, team[0], box(), active_seconds=30)
    queue.upcoming(campaign, team[1], 5)
    whole = progress.of_campaigns(dataset, [campaign])[campaign.pk]
    assert (whole.total, whole.labelling, whole.masks_left) == (4, 4, 8)
    assert progress.time_left(campaign, 8).work_seconds == pytest.approx(240)
    assert progress.masks_over_time(campaign)["lines"][0]["y"][-1] == 5


def test_gold_is_first_drawn_from_samples_that_nobody_has_labelled(dataset, start, team):
    first = start(5, raters=1, accept_from=0)
    label_all(first, team[0], box())
    run_queued_jobs()
    unseen = add_sample(dataset, "imported", mask=box())
    assert start(gold=1).items.get(gold=True).sample == unseen
