"""Each way of losing work, in a browser."""

import numpy as np
from django.contrib.sessions.models import Session
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from annotation.models import Draft, Submission
from tests.annotation.editor import driving
from tests.annotation.editor.conftest import Desk
from tests.annotation.editor.driving import PATIENCE, draw_rectangle, wait_until_editable
from tests.factories import PASSWORD, box
from tests.live import wait_for


def draw_box(desk, left):
    draw_rectangle(desk.page, left, 12, left + 8, 20)


def boxes(*lefts):
    return np.max([box(left=left, size=8) for left in lefts], axis=0)


def another_tab(desk):
    page = desk.page.context.new_page()
    page.goto(desk.page.url)
    wait_until_editable(page)
    return Desk(page, desk.assignment)


def expect_status(desk, text):
    expect(desk.page.locator("#saved")).to_contain_text(text, timeout=PATIENCE)


def test_work_survives_a_reload_and_a_closed_tab_even_if_the_server_never_heard(sit_down):
    desk = sit_down()
    context, url = desk.page.context, desk.page.url
    draw_box(desk, 2)
    desk.page.reload()
    wait_until_editable(desk.page)
    draw_box(desk, 12)
    assert_array_equal(desk.stored(), boxes(2, 12))

    context.set_offline(True)
    draw_box(desk, 22)
    expect_status(desk, "No connection · kept in this browser")
    for corner in [(32, 12), (40, 12), (40, 20), (32, 20)]:  # never closed
        driving.click(desk.page, corner)
    context.route("**/draft", lambda route: route.abort())
    with desk.page.expect_event("close"):
        desk.page.close(run_before_unload=True)
    context.set_offline(False)

    desk.page = context.new_page()
    desk.page.goto(url)
    expect(desk.page.locator("#objects")).to_contain_text("256 px")
    context.unroute("**/draft")
    assert_array_equal(desk.stored(), boxes(2, 12, 22, 32))
    assert not desk.page.evaluate("Object.keys(localStorage).some((key) => key.includes('draft'))")


def test_work_survives_a_dropped_network_a_lost_answer_and_a_server_restart(sit_down, site):
    desk = sit_down()
    page = desk.page
    page.context.set_offline(True)
    draw_box(desk, 2)
    desk.press("Control+Enter")
    expect(page.locator("#toast")).to_have_text("The server can't be reached.")
    wait_until_editable(page)
    page.context.set_offline(False)
    assert_array_equal(desk.stored(), boxes(2))

    page.route("**/draft", lambda route: (route.fetch(), route.abort()))
    draw_box(desk, 12)
    expect_status(desk, "No connection")
    draw_box(desk, 22)
    page.unroute_all(behavior="wait")
    assert_array_equal(desk.stored(), boxes(2, 12, 22))

    site.stop()
    try:
        draw_box(desk, 32)
        expect_status(desk, "No connection")
    finally:
        site.start()
    assert_array_equal(desk.stored(), boxes(2, 12, 22, 32))


def test_work_survives_a_lapsed_login_and_a_long_stroke_is_saved_as_it_goes(sit_down, annotator):
    desk = sit_down()
    driving.drag(desk.page, [(20, 20), (40, 20)], release=False)
    assert len(wait_for(Draft.objects.first).runs) > 2
    desk.page.mouse.up()
    desk.press("Control+z")

    Session.objects.all().delete()
    draw_box(desk, 2)
    expect_status(desk, "Signed out · kept in this browser")
    with desk.page.context.expect_page() as opened:
        desk.page.get_by_role("link", name="Sign in in a new tab").click()
    opened.value.get_by_label("Username").fill(annotator.username)
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    assert_array_equal(desk.stored(), boxes(2))


def test_a_stale_tab_is_refused_and_the_person_chooses_what_to_keep(sit_down):
    first = sit_down()
    second = another_tab(first)
    draw_box(first, 2)
    driving.wait_until_saved(first.page)

    draw_box(second, 12)
    second.press("Control+Enter")
    expect_status(second, "Changed in another tab")
    assert_array_equal(first.stored(), boxes(2))
    assert not Submission.objects.exists()
    second.page.get_by_role("button", name="Keep this tab's").click()
    assert_array_equal(second.stored(), boxes(12))
    second.press("Control+z")
    assert_array_equal(second.stored(), boxes(2))
    second.press("Control+Shift+z")
    driving.wait_until_saved(second.page)

    draw_box(first, 22)
    first.page.get_by_role("button", name="Take the other tab's").click()
    assert_array_equal(first.stored(), boxes(12))
    first.press("Control+z")
    assert_array_equal(first.stored(), boxes(2, 22))
