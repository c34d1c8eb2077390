"""From an empty home to an evaluation, only through a browser, a real server and its workers.

Under `tests.team` it runs on PostgreSQL, Redis and S3, with two workers that share no folder with
each other or with the site.
"""

import os
import re
import zipfile
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from datasets.imaging.synthetic import make_scene
from datasets.models import Dataset
from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import Method
from msod_site.jobs.models import Job
from tests import team
from tests.annotation.editor import driving
from tests.factories import PASSWORD, add_sample, box, freeze, save
from tests.live import Site, Worker, msod, wait_for

SITUATIONS = ("normal", "light", "shadow", "similar")
TO_DRAW = {"normal_0": 10, "shadow_2": 24}
"""Where each one's rectangle starts."""
HEIGHT, WIDTH = 72, 96


def write_captures(folder):
    for number in range(20):
        name = f"{SITUATIONS[number % 4]}_{number}"
        scene = make_scene(SITUATIONS[number % 4], number, height=HEIGHT, width=WIDTH)
        save(folder / f"images/{name}_rgb.png", scene.rgb)
        save(folder / f"images/{name}_nir.png", scene.nir)
        if name not in TO_DRAW:
            save(folder / f"gt/{name}_rgb.png", scene.mask * 255)
    (folder / "images/broken_rgb.png").write_bytes(b"not an image")
    return folder


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def open_tab(page, name):
    page.get_by_role("navigation", name="Dataset").get_by_role("link", name=name).click()


def create_account(page, link, name):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    press(page, "Create account")
    page.get_by_role("button", name="Sign out").wait_for()


def draw(page, left, stray_at):
    """All draw the same rectangle, stroke and erasure. Each adds a dab that nobody else has."""
    driving.draw_rectangle(page, left, 10, left + 40, 50)
    driving.draw_stroke(page, [(70.5, 20.5), (70.5, 60.5)], 5, pane=1)
    driving.draw_stroke(page, [(left + 20.5, 30.5), (left + 30.5, 30.5)], 3, erase=True)
    driving.draw_rectangle(page, 80, 2, 90, 8)
    page.keyboard.press("Control+z")
    driving.draw_stroke(page, [(stray_at + 0.5, 65.5)], 3)


def what_was_drawn(left):
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    drawn = (rows >= 10) & (rows < 50) & (columns >= left) & (columns < left + 40)
    drawn |= np.hypot(columns - 70, rows - rows.clip(20, 60)) <= 2.5
    drawn &= np.hypot(columns - columns.clip(left + 20, left + 30), rows - 30) > 1.5
    return drawn * np.uint8(255)


def start_run(page, recipe, **settings):
    open_tab(page, "Experiments")
    page.locator(f".recipes a[href$='/{recipe}/']").click()
    for name, value in settings.items():
        field = page.locator(f"[name={name}]")
        field.select_option(value) if name == "backbone" else field.fill(str(value))
    press(page, "Start training")


def job_ends(page):
    ended = page.locator("[data-job-status=done], [data-job-status=failed]")
    ended.wait_for(timeout=180_000)
    assert ended.get_attribute("data-job-status") == "done", ended.inner_text()


@pytest.fixture
def lab(transactional_db, shared_site, tmp_path):
    """The site, then its workers."""
    processes = [Site(tmp_path / "site")]
    if team.RUNNING:
        shared_site.stop()
        servers = {name: os.environ[name] for name in team.SETTINGS}
        processes = [Site(tmp_path / "site", "--queues", "none", **servers)]
        processes += [Worker(tmp_path / name, **servers) for name in ("first", "second")]
    with ExitStack() as stack:
        yield [stack.enter_context(process) for process in processes]
    for process in processes:
        assert "Traceback" not in process.output


def test_import_label_merge_freeze_train_and_evaluate(lab, open_page, tmp_path):
    site, *workers = lab
    admin = open_page(site.url)
    create_account(admin, re.search(r"http\S+/setup/\S+", site.output)[0], "admin")
    press(admin, "New dataset")
    admin.get_by_label("Name").fill("orchard")
    press(admin, "Create dataset")
    annotators = [open_page(site.url), open_page(site.url)]
    for number, page in enumerate(annotators):
        open_tab(admin, "People")
        press(admin, "Create link")
        create_account(page, admin.locator("#link").input_value(), f"annotator-{number}")

    open_tab(admin, "Samples")
    press(admin, "Import samples")
    admin.set_input_files("#folder", write_captures(tmp_path / "captures"))
    press(admin, "Import 20 samples")
    admin.get_by_role("link", name="See the samples").wait_for()
    expect(admin.locator(".problems")).to_contain_text("images/broken_rgb.png")

    open_tab(admin, "Labelling")
    press(admin, "Start a campaign")
    admin.get_by_text("2 raters").first.wait_for()
    for number, page in enumerate(annotators):
        open_tab(page, "Labelling")
        press(page, "Start labelling")
        name = driving.wait_until_editable(page)
        while name:
            draw(page, TO_DRAW[name], stray_at=10 + 20 * number)
            driving.wait_until_saved(page)
            page.reload()
            assert driving.wait_until_editable(page) == name
            name = driving.submit(page)

    open_tab(admin, "Versions")
    wait_for(lambda: admin.reload() and admin.get_by_text("See the 0 samples").count())
    open_tab(admin, "Samples")
    press(admin, "normal_0")
    inputs = admin.get_by_role("link", name=re.compile(r"^annotator-\d"))
    expect(inputs).to_have_count(2)
    masks = [link.get_attribute("href") for link in inputs.all()]
    for page in annotators:
        assert sorted(page.request.get(url).status for url in masks) == [200, 403]

    open_tab(admin, "Versions")
    press(admin, "Freeze")
    press(admin, "Export as folders")
    with admin.expect_download() as download:
        press(admin, "Download zip")
    exported = zipfile.ZipFile(download.value.path())
    truths = [path for path in exported.namelist() if "/gt/" in path]
    assert [sum(p.startswith(part) for p in truths) for part in ("train", "val")] == [10, 2]
    for name, left in TO_DRAW.items():
        (path,) = (path for path in truths if path.endswith(f"/{name}.png"))
        assert np.array_equal(Image.open(exported.open(path)), what_was_drawn(left))

    start_run(admin, "quick", backbone="scratch", size=56, steps=5000)
    admin.locator(".chart canvas").first.wait_for()
    expect(admin.get_by_role("log")).to_be_visible()
    press(admin, "Cancel")
    admin.locator("[data-job-status=cancelled]").wait_for()

    start_run(admin, "quick", backbone="scratch", size=56, steps=30)
    job_ends(admin)
    start_run(admin, "cyclegan", size=32, crop=32, width=4, blocks=1, steps=6)
    job_ends(admin)
    start_run(admin, "adapt", steps=6)
    job_ends(admin)
    press(admin, "Evaluate")
    press(admin, "Start evaluation")
    for situation in SITUATIONS:
        admin.get_by_role("row", name=situation).first.wait_for(timeout=180_000)
    expect(admin.locator("img[src*='/predictions/']")).to_have_count(8)
    if workers:
        spread_an_evaluation(admin, workers)
        assert not any((process.home / "store").exists() for process in lab)
        checked = msod(site.home, "verify", settings=site.environment)
        assert checked.returncode == 0, checked.stdout


def spread_an_evaluation(page, workers):
    dataset = Dataset.objects.get()
    for number in range(210):
        add_sample(dataset, f"more_{number}", mask=box(left=number % 40))
    evaluation = start_evaluation(Method(detector="ft"), freeze(dataset, "0:0:1"))
    page.goto(f"/datasets/{dataset.pk}/jobs/{evaluation.job_id}/")
    job_ends(page)
    parts = Job.objects.filter(parent=evaluation.job)
    assert {part.worker for part in parts} == {worker.name for worker in workers}
    assert evaluation.results.count() == 230
    page.goto("/workers/")
    for worker in workers:
        expect(page.get_by_role("row", name=worker.name)).to_contain_text("short, long")
