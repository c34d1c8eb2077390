import pytest
from django.urls import reverse
from playwright.sync_api import expect

from annotation import queue
from annotation.merging import request_merge
from annotation.models import Comment
from annotation.submissions import submit
from datasets.models import Sample
from tests.annotation.team import label_all
from tests.factories import add_sample, box, run_queued_jobs
from tests.live import wait_for


@pytest.fixture
def campaign(start, team):
    """Three samples for review. The third rater is furthest off on scene-2, then scene-1."""
    campaign = start(3, raters=3)
    label_all(campaign, team[0], box())
    label_all(campaign, team[1], box(size=21))
    label_all(campaign, team[2], lambda sample: box(left=24 + 4 * int(sample.name[-1])))
    return campaign


def page_url(name):
    sample = Sample.objects.get(name=name)
    return reverse("annotation:review_sample", args=[sample.dataset_id, sample.pk])


def decide(client, name, **posted):
    seen = client.get(page_url(name)).context["seen"]
    return client.post(page_url(name) + "decide/", {"seen": seen} | posted)


def listed(client, dataset, show):
    page = client.get(reverse("annotation:review", args=[dataset.pk]), {"show": show})
    return [tile.name for tile in page.context["tiles"]]


def test_the_worst_comes_first_and_accepting_moves_on(dataset, campaign, reviewer, client_of):
    run_queued_jobs()
    client = client_of(reviewer)
    assert listed(client, dataset, "review") == ["scene-2", "scene-1", "scene-0"]
    assert decide(client, "scene-1", action="accept", choice="staple").url.startswith(
        page_url("scene-0")
    )
    assert decide(client, "scene-0", action="archive").url.startswith(page_url("scene-2"))
    assert (listed(client, dataset, "review"), listed(client, dataset, "done")) == (
        ["scene-2"],
        ["scene-1"],
    )


def test_two_reviewers_cannot_overrule_each_other_unseen(campaign, reviewer, admin, client_of):
    run_queued_jobs()
    seen = client_of(admin).get(page_url("scene-0")).context["seen"]
    decide(client_of(reviewer), "scene-0", action="accept", choice="union")
    late = decide(client_of(admin), "scene-0", action="accept", choice="majority", seen=seen)
    assert "changed while you were looking" in late.text
    assert Sample.objects.get(name="scene-0").truths.get().method == "union"


@pytest.mark.parametrize(
    "posted",
    [
        {"action": "accept", "choice": "rater-0"},
        {"action": "accept", "choice": "truth"},
        {"action": "leave_out", "choice": "majority"},
        {"action": "burn"},
        {"restore": "first"},
    ],
)
def test_a_decision_that_makes_no_sense_is_refused(campaign, reviewer, client_of, posted):
    assert decide(client_of(reviewer), "scene-0", **posted).status_code == 400
    assert not Sample.objects.get(name="scene-0").truths.exists()


def test_a_skipped_sample_is_listed_with_its_reason(dataset, start, team, reviewer, client_of):
    queue.skip(queue.upcoming(start(), team[0], 1)[0], "Lens cap on")
    assert listed(client_of(reviewer), dataset, "skipped") == ["scene-0"]
    assert "Lens cap on" in client_of(reviewer).get(page_url("scene-0")).text


def test_imported_ground_truth_can_be_corrected_and_reverted(dataset, reviewer, client_of):
    imported, client = add_sample(dataset, "known", mask=box()).ground_truth, client_of(reviewer)
    editor = decide(client, "known", action="correct", choice="truth").url
    assert client.get(editor).status_code == 200
    submit(reviewer.assignments.get(), box(size=4))
    decide(client, "known", restore=imported.pk)
    history = client.get(imported.sample.get_absolute_url()).context["truths"]
    assert [truth.method for truth in history] == ["imported", "corrected", "imported"]
    assert Sample.objects.get().ground_truth.mask == imported.mask


def test_stopped_merging_shows_and_can_start_again(dataset, campaign, admin, client_of):
    dataset.jobs.update(status="failed", error="The disk is full.")
    assert "The disk is full." in client_of(admin).get(f"/datasets/{dataset.pk}/review/").text
    request_merge(campaign)
    run_queued_jobs()
    assert len(listed(client_of(admin), dataset, "review")) == 3


def test_the_queue_is_driven_from_the_keyboard(site, dataset, campaign, reviewer, team, page_of):
    def press(*keys):
        """The last key leads to another page."""
        for key in keys[:-1]:
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press(keys[-1])

    def truth(name):
        return Sample.objects.get(name=name).ground_truth

    wait_for(lambda: campaign.items.filter(state="review").count() == 3)
    page = page_of(reviewer)
    page.goto(f"/datasets/{dataset.pk}/review/")
    press("r")
    expect(page.locator("h1")).to_contain_text("scene-2")
    expect(page.locator(".outlines use")).to_have_count(3)
    expect(page.locator("table.pairwise")).to_have_css("display", "table")
    press("n", "h", "3", "x")
    expect(page.locator(".choice.left-out")).to_contain_text("rater-3")
    expect(page.locator(".heat")).to_be_hidden()
    assert page.locator(".photo").first.get_attribute("href").endswith("/nir")
    press("m", "m", "m", "Enter")
    assert truth("scene-2").method == "union"
    assert (truth("scene-2").mask.labels() == box(size=21)).all()

    expect(page.locator("h1")).to_contain_text("scene-1")
    page.keyboard.type("3s")
    page.keyboard.type("fix the dx")  # Letters that are otherwise shortcuts.
    pane = page.locator(".pane").first
    page.mouse.click(
        *pane.evaluate(
            """svg => {
                const { x, y } = new DOMPoint(10, 30).matrixTransform(svg.getScreenCTM());
                return [x, y];
            }"""
        )
    )
    page.keyboard.type("and here")
    press("Enter")
    first, second = Comment.objects.filter(assignment__user=team[2])
    assert (first.text, second.text, truth("scene-1")) == ("fix the dx", "and here", None)
    assert (second.x, second.y) == pytest.approx((10, 30), abs=0.3)

    expect(page.locator("h1")).to_contain_text("scene-0")

    def height_in_sight():
        return float(page.locator(".pane").last.get_attribute("viewBox").split()[3])

    page.keyboard.press("0")
    whole = height_in_sight()
    page.keyboard.press("+")
    assert whole >= 47.9 and height_in_sight() == pytest.approx(whole / 1.5)
    press("1", "ArrowRight", "Enter")
    assert truth("scene-0").mask.author == team[1]
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()


def test_enter_keeps_a_reviewed_truth_that_has_gone_stale(campaign, reviewer, team, client_of):
    client = client_of(reviewer)
    run_queued_jobs()
    assert client.get(page_url("scene-0")).context["chosen"] == "majority"
    decide(client, "scene-0", action="accept", choice="union")
    submit(team[0].assignments.get(sample__name="scene-0"), box(size=3))
    page = client.get(page_url("scene-0"))
    assert page.context["chosen"] == "truth" and "Stale" in page.text
    for _ in range(2):
        decide(client, "scene-0", action="accept", choice="truth")
    truths = Sample.objects.get(name="scene-0").truths.order_by("pk")
    assert list(truths.values_list("method", "stale")) == [("union", True), ("union", False)]
