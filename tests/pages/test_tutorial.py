"""docs/tutorial.md, step by step: from an empty home to a LaTeX table, only by clicking."""

import re

from playwright.sync_api import expect

from tests.annotation.editor import driving
from tests.live import Site
from tests.pages.tutorials import PATIENCE, Tutorial

tutorial = Tutorial("tutorial.md")
press, field = tutorial.press, tutorial.field


def import_pairs(page, folder):
    press(page, "New dataset")
    page.get_by_label("Name").fill("tutorial")
    field(page, "Synthetic").check()
    press(page, "Create dataset")
    press(page, "Import samples")
    pairs = tutorial.download(page, "synthetic pairs", folder)
    tutorial.upload(page, "Choose files or a zip", pairs)
    press(page, "Import 42 samples")
    press(page, "See the samples")


def tag(page):
    field(page, "Search names").fill("new")
    expect(page.locator(".tile")).to_have_count(2, timeout=PATIENCE)
    page.get_by_role("checkbox", name=tutorial.named("NIR")).check()
    field(page, "This page").check()
    page.get_by_label("Tag", exact=True).select_option(label="similar")
    press(page, "Tag")
    expect(page.locator(".tile", has_text="similar")).to_have_count(2, timeout=PATIENCE)


def start_campaign(page):
    press(page, "Labelling")
    press(page, "Choose samples and people")
    field(page, "Raters per sample").fill("5")
    field(page, "Agreement that needs no review").fill("")
    press(page, "Start the campaign")


def invite_and_label(admin, page, number):
    press(admin, "People")
    press(admin, "Create link")
    press(admin, "Copy")
    link = admin.locator("#link").input_value()
    tutorial.create_account(page, link, f"annotator-{number}", "Create account and join")
    press(page, "Go to labelling")
    press(page, "Start labelling")
    name = driving.wait_until_editable(page)
    while name:
        page.keyboard.press("w")
        driving.click(page, (150, 145 + 5 * number), pane=1)
        expect(page.locator("#objects")).to_contain_text("px", timeout=PATIENCE)
        name = driving.submit(page)
    press(page, "Sign out")


def review(page):
    press(page, "Review")
    expect(page.locator(".tile")).to_have_count(2, timeout=PATIENCE)
    press(page, "Start reviewing")
    for left in (2, 1):
        page.get_by_text(f"{left} in this list").wait_for()
        expect(page.locator(".choice[class*=rater-]")).to_have_count(5)
        press(page, "Accept")
    page.get_by_text("Nothing waits for review").wait_for()


def freeze(page):
    press(page, "Versions")
    press(page, "Freeze")
    press(page, "Train or evaluate")


def train(page):
    press(page, "Train")
    field(page, "Backbone").select_option(label="Small, from scratch")
    field(page, "Image size").fill("112")
    field(page, "Steps").fill("100")
    press(page, "Start training")
    press(page, "Evaluate")


def evaluate(page, folder):
    for method in ("quick-1: RGB", "FT: RGB", "FT: RGBN"):
        page.get_by_label(method, exact=True).check()
    press(page, "Start evaluation")
    expect(page.locator("table").first.locator("tbody tr")).to_have_count(4, timeout=PATIENCE)
    table = tutorial.download(page, "LaTeX", folder).read_text()
    with page.expect_navigation():
        page.get_by_label("Images", exact=True).select_option("situation: similar")
    expect(page.locator(".chart canvas")).to_have_count(2, timeout=PATIENCE)
    return table


def test_five_people_label_pairs_through_to_a_latex_table(open_page, tmp_path):
    with Site(tmp_path / "home") as site:
        admin, private = open_page(site.url), open_page(site.url)
        link = re.search(r"http\S+/setup/\S+", site.output)[0]
        tutorial.create_account(admin, link, "admin")
        import_pairs(admin, tmp_path)
        tag(admin)
        start_campaign(admin)
        for number in range(1, 6):
            invite_and_label(admin, private, number)
        review(admin)
        freeze(admin)
        train(admin)
        table = evaluate(admin, tmp_path)
        for name in ("Experiments", "Studies"):
            press(admin, name)
        press(admin.locator("section", has_text="Song et al. 2020"), "Set up")
    assert r"\begin{tabular}" in table
    assert table.count("quick-1") == 2 and "(synthetic)" in table
    assert "Traceback" not in site.output
