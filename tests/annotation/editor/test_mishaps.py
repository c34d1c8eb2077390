"""Slow answers, slips of the hand and awkward browsers."""

from urllib.parse import urlsplit

import pytest
from django.conf import settings
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from annotation.models import Assignment, Comment, Submission
from annotation.submissions import submit
from tests.annotation.assist.scenes import OBJECT, camouflaged
from tests.annotation.editor import driving
from tests.annotation.editor.driving import first_of, hold_back
from tests.annotation.editor.test_saving import boxes, draw_box, expect_status
from tests.factories import add_sample, box


@pytest.fixture
def desk(dataset, sit_down):
    for name in "abc":
        add_sample(dataset, name)
    desk = sit_down()
    expect(desk.page.locator("#progress")).to_contain_text("3 left")
    return desk


def test_a_save_that_outlives_a_reload_is_no_conflict(desk, client_of):
    page = desk.page
    page.route("**/draft", lambda route: route.abort())
    with page.expect_request("**/draft") as sent:
        draw_box(desk, 2)
    expect_status(desk, "No connection")
    page.reload()
    driving.wait_until_editable(page)
    late = client_of(desk.assignment.user).post(
        urlsplit(sent.value.url).path, sent.value.post_data, "application/json"
    )
    assert late.status_code == 200
    draw_box(desk, 12)
    page.unroute_all()
    assert_array_equal(desk.stored(), boxes(2, 12))


def test_nothing_is_drawn_while_a_submission_is_on_its_way(desk):
    page = desk.page
    draw_box(desk, 2)
    desk.press("b")
    held = hold_back(page, "**/submit")
    desk.press("Control+Enter")
    request = first_of(page, held)
    driving.drag(page, [(40, 30), (50, 30)])
    expect(page.locator("#objects")).to_contain_text("64 px")
    request.continue_()
    expect(page.locator("#progress")).to_contain_text("1 done")
    assert_array_equal(desk.stored(), boxes(2))


def test_a_second_press_of_submit_does_not_hand_in_the_next_image_unseen(desk):
    page = desk.page
    following = Assignment.objects.exclude(pk=desk.assignment.pk).first()
    submit(following, box())
    Assignment.objects.filter(pk=following.pk).update(status=Assignment.Status.RETURNED)
    page.goto(page.url)
    expect(page.locator("#progress")).to_contain_text("left")
    draw_box(desk, 2)
    # Pressed from inside the page, so that a busy machine can't stretch the gap.
    page.evaluate(
        """async () => {
            const key = { key: "Enter", ctrlKey: true };
            document.dispatchEvent(new KeyboardEvent("keydown", key));
            while (document.body.dataset.state === "busy") await new Promise(requestAnimationFrame);
            document.dispatchEvent(new KeyboardEvent("keydown", key));
        }"""
    )
    assert driving.wait_until_editable(page) == following.sample.name
    assert following.submissions.count() == 1


def test_a_mask_is_not_submitted_while_a_click_awaits_its_answer(dataset, sit_down):
    rgb, nir = camouflaged()
    add_sample(dataset, "camouflaged", rgb=rgb, nir=nir)
    desk = sit_down()
    page = desk.page
    driving.draw_rectangle(page, 68, 38, 72, 42)
    held = hold_back(page, "**/wand?*")
    desk.press("w")
    driving.click(page, (70.5, 40.5))
    request = first_of(page, held)
    desk.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("last click")
    request.continue_()
    expect(page.locator("#objects")).to_contain_text(f"{OBJECT.sum():,} px")
    driving.submit(page)
    assert_array_equal(Submission.objects.get().mask.labels(), OBJECT)


@pytest.mark.parametrize("key", ["Escape", "Control+z", "f"])
def test_a_late_answer_lands_nowhere_once_its_click_is_given_up(desk, key):
    page = desk.page
    draw_box(desk, 2)
    held = hold_back(page, "**/wand?*")
    desk.press("w")
    driving.click(page, (40, 40))
    request = first_of(page, held)
    desk.press(key)
    driving.wait_until_editable(page)
    driving.let_through(page, request)
    expect(page.locator("#objects span")).to_have_text("empty" if key == "f" else "64 px")
    assert_array_equal(desk.stored(), boxes(2))


def test_work_sent_back_during_a_sitting_opens_with_its_comments(desk, reviewer):
    page = desk.page
    draw_box(desk, 2)
    driving.submit(page)
    expect(page.locator("#progress")).to_have_text("1 done · 2 left")
    Assignment.objects.filter(pk=desk.assignment.pk).update(status=Assignment.Status.RETURNED)
    Comment.objects.create(assignment=desk.assignment, author=reviewer, x=2, y=3, text="Stem")
    with page.expect_response("**/queue"):
        desk.press("d")
    expect(page.locator("#comments")).to_contain_text("Stem")
    expect(page.locator("#saved")).to_have_text("Saved")


@pytest.mark.parametrize(
    "breakage",
    [
        "Object.defineProperty(window, 'localStorage', { value: null })",
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }",
    ],
    ids=["absent", "full"],
)
def test_the_editor_works_without_the_browsers_storage_and_says_what_is_at_risk(desk, breakage):
    desk.page.add_init_script(breakage)
    desk.page.reload()
    driving.wait_until_editable(desk.page)
    desk.page.context.set_offline(True)
    draw_box(desk, 2)
    expect_status(desk, "not saved: leave this tab open")
    desk.page.context.set_offline(False)
    assert_array_equal(desk.stored(), boxes(2))


def test_the_badge_tells_of_unsaved_work_on_an_image_that_was_left(desk):
    held = hold_back(desk.page, "**/draft")
    draw_box(desk, 2)
    desk.press("f")
    expect(desk.page.locator("#objects")).to_contain_text("empty")
    request = first_of(desk.page, held)
    desk.page.route("**/draft", lambda route: route.abort())
    request.abort()
    expect(desk.page.locator("#saved")).to_contain_text(f"{desk.assignment.sample}: No connection")
    desk.page.unroute_all()
    assert_array_equal(desk.stored(), boxes(2))


def test_work_waits_for_its_owner_while_someone_else_is_signed_in(desk, reviewer, client_of, site):
    def sign_in(user):
        session = client_of(user).cookies[settings.SESSION_COOKIE_NAME]
        cookie = {"name": session.key, "value": session.value, "url": site.url}
        desk.page.context.add_cookies([cookie])

    sign_in(reviewer)
    draw_box(desk, 2)
    expect(desk.page.locator("#saved")).to_contain_text("Signed out · kept")
    expect(desk.page.locator("#signed-out")).to_contain_text("as annotator")
    sign_in(desk.assignment.user)
    assert_array_equal(desk.stored(), boxes(2))


def test_space_pans_after_a_dialog_instead_of_opening_it_again(desk):
    desk.page.get_by_role("button", name="Nothing salient").click()
    desk.press("Escape")
    driving.next_frame(desk.page)
    desk.press("Space")
    expect(desk.page.locator("#empty-dialog")).to_be_hidden()
