import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation import campaigns, quality, review
from datasets.formats.masks import read_mask
from datasets.imaging.synthetic import make_scene
from datasets.models import Role
from tests.annotation.raters import CAST, simulated
from tests.annotation.team import label_all
from tests.factories import add_sample, box, person, run_queued_jobs, texture

SETTINGS = {"name": "Shadows", "raters": 2, "method": "staple", "min_votes": 2, "adaptive_iou": 0.9}


def url(name, dataset, *args):
    return reverse(f"annotation:{name}", args=[dataset.pk, *args])


def table(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_one_click_starts_a_campaign_that_annotators_can_open(dataset, admin, team, client_of):
    add_sample(dataset, "scene")
    assert "Nothing to label yet" in client_of(team[0]).get(url("labelling", dataset)).text
    assert "Start a campaign" in client_of(admin).get(url("labelling", dataset)).text
    client_of(admin).post(url("start_campaign", dataset))
    page = client_of(team[0]).get(url("labelling", dataset)).text
    assert url("label", dataset, dataset.campaigns.get().pk) in page


def test_the_form_takes_a_filter_people_and_gold(dataset, admin, team, client_of):
    add_sample(dataset, "known", mask=box())
    add_sample(dataset, "plain")
    add_sample(dataset, "dark", tags={"situation": "shadow"})
    posted = SETTINGS | {"query": "tag.situation=shadow", "members": [team[0].pk], "gold": 2}
    refused = client_of(admin).post(url("new_campaign", dataset), posted)
    assert "There are 1 such" in refused.text and 'value="Shadows"' in refused.text
    client_of(admin).post(url("new_campaign", dataset), posted | {"gold": 1})
    campaign = dataset.campaigns.get()
    assert set(campaign.items.values_list("sample__name", "gold")) == {
        ("dark", False),
        ("known", True),
    }
    assert (campaign.method, campaign.accept_from, campaign.all_annotators) == (
        "staple",
        None,
        False,
    )
    assert "only 1 person labels" in client_of(admin).get(campaign.get_absolute_url()).text


def test_an_admin_runs_a_campaign_from_its_page(dataset, start, admin, reviewer, team, client_of):
    campaign, client = start(), client_of(admin)
    assert client_of(reviewer).post(campaign.get_absolute_url(), SETTINGS).status_code == 403
    client.post(campaign.get_absolute_url(), SETTINGS | {"all_annotators": "on"})
    add_sample(dataset, "later")
    changes = {"add": reviewer.pk, "remove": team[0].pk, "add_samples": "", "paused": "yes"}
    for name, value in changes.items():
        client.post(url("change_campaign", dataset, campaign.pk), {name: value})
    shown = client.get(campaign.get_absolute_url()).context
    assert [row["name"] for row in shown["team"]] == ["rater-2", "rater-3", "rater-4", "reviewer"]
    assert (shown["campaign"].name, shown["campaign"].paused) == ("Shadows", True)
    assert (shown["progress"].masks_left, reviewer.blindfolds.count()) == (4, 2)
    assert (
        client.post(url("change_campaign", dataset, campaign.pk), {"gold": "²"}).status_code == 400
    )


def test_annotators_see_their_progress_and_returned_work(dataset, start, team, reviewer, client_of):
    campaign = start(3, raters=1)
    done = label_all(campaign, team[0], box(), active_seconds=40)
    review.send_back(campaign.assignments.get(pk=done[0].pk), reviewer, [review.Pin(1, 1, "<b>Up")])
    response = client_of(team[0]).get(url("labelling", dataset))
    [card] = response.context["cards"]
    assert (card["done"]["masks"], card["done"]["seconds"], card["left"]) == (3, 120, 1)
    assert "&lt;b&gt;Up" in response.text and url("edit", dataset, done[0].pk) in response.text


@pytest.mark.parametrize("source", ["generated", "ecssd"])
def test_the_quality_page_ranks_two_poor_raters_last(dataset, reviewer, client_of, request, source):
    if source == "ecssd":
        files = sorted((request.getfixturevalue("real_data") / "ecssd/test/masks").iterdir())
        true = [read_mask(path) for path in files[:10]]
    else:
        true = [make_scene("normal", seed, height=120, width=160).mask for seed in range(6)]
    for index, mask in enumerate(true):
        rgb, known = texture(index, *mask.shape), mask if index < 2 else None
        add_sample(dataset, str(index), rgb=rgb, nir=None, mask=known, tags={"situation": "light"})
    campaign = campaigns.create_campaign(dataset, raters=5, gold=2)
    for style in CAST:
        user = person(style, dataset, Role.ANNOTATOR)
        label_all(campaign, user, lambda s, u=style: simulated(u, true[int(s.name)], int(s.name)))
    run_queued_jobs()
    page = client_of(reviewer).get(url("quality", dataset, campaign.pk))
    assert set(sorted(CAST, key=page.text.index)[3:]) == {"over-painter", "careless"}
    rows = page.context["annotators"]
    assert min(rows, key=lambda row: row["specificity"])["annotator"] == "over-painter"
    assert min(rows, key=lambda row: row["sensitivity"])["annotator"] == "careless"
    assert max(row["gold_iou"] for row in rows[3:]) < min(row["gold_iou"] for row in rows[:3])
    assert sum(bin["count"] for bin in page.context["histogram"]) == len(true) - 2


def test_the_tables_download_as_csv_in_which_no_name_is_a_formula(dataset, reviewer, client_of):
    add_sample(dataset, "=1+1", tags={"situation": "light"})
    add_sample(dataset, "plain")
    campaign = campaigns.create_campaign(dataset, raters=4, adaptive=True, adaptive_iou=0.2)
    for name, size in [("@first", 20), ("second", 10)]:
        label_all(campaign, person(name, dataset, Role.ANNOTATOR), box(size=size), active_seconds=9)
    run_queued_jobs()
    samples, annotators, situations = (
        table(client_of(reviewer).get(url("quality_csv", dataset, campaign.pk, name)))
        for name in ("samples", "annotators", "situations")
    )
    assert [(row["sample"], row["raters"], row["iou"]) for row in samples] == [
        ("'=1+1", "2", "0.25"),
        ("plain", "2", "0.25"),
    ]
    assert {(row["annotator"], row["active_seconds"]) for row in annotators} == {
        ("'@first", "18.0"),
        ("second", "18.0"),
    }
    assert [(row["situation"], row["samples"]) for row in situations] == [
        ("light", "1"),
        ("untagged", "1"),
        ("all", "2"),
    ]
    assert quality.work_saved(campaign) == 0.5


def test_pages_make_no_more_queries_as_the_work_grows(dataset, start, team, admin, client_of):
    def queries(samples, raters):
        campaign = start(samples, raters=raters, members=[admin])
        for size, user in enumerate([admin, *team][:raters], 1):
            label_all(campaign, user, box(size=8 * size))
        run_queued_jobs()
        review.accept(campaign.items.last(), admin)
        run_queued_jobs()
        pages = {"labelling": [], "review": [], "review_sample": [campaign.items.last().sample_id]}
        pages |= {"campaign": [campaign.pk], "quality": [campaign.pk]}
        client = client_of(admin)
        with CaptureQueriesContext(connection) as captured:
            for name, args in pages.items():
                assert client.get(url(name, dataset, *args)).status_code == 200
        return len(captured)

    assert queries(3, 2) >= queries(8, 4)


def test_the_form_starts_a_campaign_as_it_comes(dataset, admin, page_of):
    add_sample(dataset, "scene")
    page = page_of(admin)
    page.goto(url("new_campaign", dataset))
    assert page.locator("#campaign :invalid").count() == 0
    with page.expect_navigation():
        page.get_by_role("button", name="Start the campaign").click()
    campaign = dataset.campaigns.get()
    assert (campaign.accept_from, campaign.adaptive_iou, campaign.raters) == (0.8, 0.85, 2)


def test_the_form_refuses_an_unknown_person(dataset, admin, client_of):
    page = client_of(admin).post(url("new_campaign", dataset), SETTINGS | {"members": "9" * 30})
    assert list(page.context["form"].errors) == ["members"]
