"""Working through a queue in the browser."""

import numpy as np
from django.urls import reverse
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from annotation.models import Assignment, Comment, Submission
from annotation.submissions import submit
from datasets import truth
from datasets.models import Mask
from tests.annotation.editor import driving
from tests.factories import add_sample, box


def test_a_person_submits_skips_and_revises_their_way_through_a_campaign(
    dataset, annotator, assign, page_of
):
    for name in ("a", "b", "c", "d"):
        add_sample(dataset, name)
    campaign = assign(guidelines="Mark <b>whole</b> fruit.").campaign
    page = page_of(annotator)
    page.goto(reverse("annotation:label", args=[dataset.pk, campaign.pk]))

    first = driving.wait_until_editable(page)
    expect(page.locator("#progress")).to_have_text("0 done · 4 left")
    page.keyboard.press("g")
    expect(page.get_by_text("Mark <b>whole</b> fruit.")).to_be_visible()
    page.keyboard.press("g")
    driving.draw_rectangle(page, 16, 12, 36, 32)
    with page.expect_response("**/tags"):
        page.get_by_label("Situation").select_option("shadow")
    page.get_by_label("Note to the reviewer").press_sequentially("Pale edge")
    second = driving.submit(page)

    submission = Submission.objects.get()
    assert_array_equal(submission.mask.labels(), box())
    assert (submission.note, submission.aids) == ("Pale edge", [])
    assert submission.active_seconds > 0
    assert dataset.samples.get(name=first).tags == {"situation": "shadow"}
    expect(page.get_by_label("Note to the reviewer")).to_have_value("")

    page.get_by_role("button", name="Skip").click()
    page.get_by_label("Reason").fill("Out of focus")
    page.keyboard.press("Enter")
    expect(page.locator("#name")).not_to_have_text(second)
    assert Assignment.objects.get(sample__name=second).skip_reason == "Out of focus"

    third = driving.wait_until_editable(page)
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Submit an empty mask").click()
    expect(page.locator("#progress")).to_have_text("2 done · 1 left")
    assert not Assignment.objects.get(sample__name=third).mask.labels().any()

    for name in (third, first):
        driving.wait_until_editable(page)
        page.keyboard.press("d")
        expect(page.locator("#name")).to_have_text(name)
    driving.wait_until_editable(page)
    expect(page.locator("#saved")).to_have_text("Submitted")
    driving.draw_rectangle(page, 40, 2, 60, 10)
    expect(page.locator("#saved")).to_have_text("Saved · changes not submitted")
    driving.submit(page)
    assert Assignment.objects.get(sample__name=first).mask.labels().sum() == 400 + 160

    driving.draw_rectangle(page, 16, 12, 36, 32)
    assert driving.submit(page) is None
    assert page.url.endswith(reverse("annotation:labelling", args=[dataset.pk]))


def test_returned_work_shows_its_comments_and_a_past_submission_can_be_restored(
    assign, sit_down, annotator, reviewer
):
    assignment = assign()
    submit(assignment, box(), note="First try")
    submit(assignment, box(left=30))
    Assignment.objects.update(status=Assignment.Status.RETURNED)
    Comment.objects.create(assignment=assignment, author=reviewer, x=20, y=30, text="<i>Stem</i>")
    desk = sit_down(assignment)
    page = desk.page

    pin = page.locator(".pin").first
    expect(pin).to_contain_text("<i>Stem</i>")
    dot = pin.locator("b").bounding_box()
    centre = dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2
    assert np.allclose(centre, driving.on_screen(page, [(20, 30)])[0], atol=1)

    page.locator("#history button").last.click()
    expect(page.locator("#past")).to_be_visible()
    driving.drag(page, [(2, 2), (60, 2)])  # Looking changes nothing.
    page.get_by_role("button", name="Restore").click()
    assert_array_equal(desk.stored(), box())
    expect(page.get_by_label("Note to the reviewer")).to_have_value("First try")
    desk.press("Control+z")
    assert_array_equal(desk.stored(), box(left=30))


def test_a_prediction_is_taken_only_on_request_and_is_recorded_as_an_aid(assign, sit_down):
    assignment = assign(allow_proposals=True)
    for labels in (box(left=2), box()):
        truth.store_mask(assignment.sample, labels, Mask.Origin.PROPOSED).save()
    page = sit_down(assignment).page
    expect(page.locator("#objects")).to_contain_text("empty")

    page.get_by_role("button", name="Start from the model's prediction").click()
    expect(page.locator("#objects")).to_contain_text("400 px")
    driving.submit(page)

    assert_array_equal(Submission.objects.get().mask.labels(), box())
    assert Submission.objects.get().aids == ["proposal"]
