"""No sample waits for ever without anyone being told."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation import campaigns, queue, review
from annotation.models import Assignment
from annotation.submissions import submit
from datasets import members, tags
from datasets.access import withheld_among
from msod_site.storage import blobs
from tests.annotation.team import label_next
from tests.factories import add_sample, box, run_queued_jobs

PIN = review.Pin(1, 1, "Larger")


def age(span):
    Assignment.objects.update(touched_at=timezone.now() - span - timedelta(seconds=1))


def page(client, dataset, place):
    return client.get(dataset.get_absolute_url() + place)


def listed(client, dataset, show):
    return [tile.name for tile in page(client, dataset, f"review/?show={show}").context["tiles"]]


@pytest.mark.parametrize("how", ["idle", "abandoned", "left the dataset"])
def test_a_colleague_is_offered_work_that_was_left(dataset, start, team, client_of, how):
    queue.upcoming(start(raters=1), team[0], 1)
    client = client_of(team[1])
    assert "Start labelling" not in page(client, dataset, "labelling/").text
    if how == "left the dataset":
        members.change_role(team[0].memberships.get(), None)
    else:
        age(queue.IDLE if how == "idle" else queue.ABANDONED)
    assert "Start labelling" in page(client, dataset, "labelling/").text


def test_unanswered_work_returns_to_review_though_nobody_labels_any_more(
    dataset, start, team, reviewer, client_of
):
    campaign = start(raters=1)
    label_next(campaign, team[0], box())
    run_queued_jobs()
    review.send_back(campaign.items.get().handed_in().get(), reviewer, [PIN])
    age(queue.UNANSWERED)
    page(client_of(reviewer), dataset, "review/")
    run_queued_jobs()
    assert listed(client_of(reviewer), dataset, "review") == ["scene-0"]


def test_work_sent_back_after_the_end_returns_to_review(start, team, reviewer):
    campaign = start(raters=3)
    first = label_next(campaign, team[0], box())
    campaigns.end_campaign(campaign)
    run_queued_jobs()
    review.send_back(campaign.items.get().handed_in().get(), reviewer, [PIN])
    assert not queue.upcoming(campaign, team[1], 1)
    submit(first, box(size=25))
    run_queued_jobs()
    assert campaign.items.get().state == "review"


@pytest.mark.parametrize("cause", ["a skip", "a removal", "adaptive raters"])
def test_a_sample_that_nobody_is_left_to_label_is_pointed_out(
    dataset, start, team, admin, client_of, cause
):
    adaptive, client = cause == "adaptive raters", client_of(admin)
    people = team[:2] if adaptive else team[:3]
    campaign = start(raters=3, adaptive=adaptive, all_annotators=False, members=people)
    label_next(campaign, team[0], box())
    assert not listed(client, dataset, "short")
    label_next(campaign, team[1], box(left=40))
    if cause == "a skip":
        queue.skip(queue.upcoming(campaign, team[2], 1)[0], "Too dark")
    elif cause == "a removal":
        campaigns.remove_person(campaign, team[2])
    run_queued_jobs()
    assert listed(client, dataset, "short") == ["scene-0"]
    for place in ("labelling/", "review/", f"campaigns/{campaign.pk}/"):
        assert "1 sample is short of raters" in page(client, dataset, place).text
    campaigns.add_person(campaign, team[3])
    assert not listed(client, dataset, "short")


def test_a_reviewer_whose_turn_lapsed_on_a_settled_sample_sees_it(start, team, reviewer, admin):
    campaign = start(raters=2, members=[reviewer])
    [begun] = queue.upcoming(campaign, reviewer, 1)
    label_next(campaign, team[0], box())
    review.accept(campaign.items.get(), admin)
    assert withheld_among(reviewer, [begun.sample_id])
    age(queue.ABANDONED)
    queue.upcoming(campaign, team[1], 1)
    assert not withheld_among(reviewer, [begun.sample_id])


def test_a_campaign_outlives_the_tag_that_chose_its_samples(dataset, admin, client_of):
    tags.add_values(dataset, "season", ["winter"])
    add_sample(dataset, "scene", tags={"season": "winter"})
    campaign = campaigns.create_campaign(dataset, query="tag.season=winter")
    dataset.facets.filter(name="season").delete()
    assert client_of(admin).get(campaign.get_absolute_url()).status_code == 200


def test_a_sample_with_a_lost_mask_can_still_be_reviewed(dataset, start, team, reviewer, client_of):
    campaign, client = start(raters=2), client_of(reviewer)
    lost = label_next(campaign, team[0], box(size=7, top=3))
    label_next(campaign, team[1], box())
    blobs.delete(lost.mask.sha256)
    run_queued_jobs()
    shown = page(client, dataset, f"review/{lost.sample_id}/")
    assert shown.status_code == 200 and "could not be merged" in shown.text
    assert [each["name"] for each in shown.context["raters"]] == ["rater-2"]
