"""docs/spectral-tutorial.md, step by step: from cubes and gaze to LaTeX, only by clicking."""

import re

from playwright.sync_api import expect

from tests.live import Site
from tests.pages.tutorials import PATIENCE, Tutorial

tutorial = Tutorial("spectral-tutorial.md")
press = tutorial.press
MODELS = ("GBVS", "ITTI", "BMS", "LDS", "RARE")


def choose(page, field, option):
    tutorial.field(page, field).select_option(label=tutorial.named(option), timeout=PATIENCE)


def import_cubes(page, folder):
    press(page, "New dataset")
    tutorial.field(page, "Name").fill("spectral")
    tutorial.field(page, "Synthetic").check()
    press(page, "Create dataset")
    press(page, "Import samples")
    cubes = tutorial.download(page, "synthetic cubes", folder)
    tutorial.upload(page, "Choose files or a zip", cubes)
    press(page, "Import 9 samples")
    press(page, "See the samples")


def import_gaze(page, folder):
    press(page, "Gaze")
    tutorial.upload(page, "Choose files", tutorial.download(page, "simulated gaze", folder))
    choose(page, "Images were shown", "Scaled to fit, centred")
    expect(page.get_by_text("All matched")).to_be_visible()
    press(page, "Update the preview")
    press(page, "Import 633 fixations")
    press(page, "See the gaze")


def make_ground_truth(page):
    choose(page, "Objects from", "Superpixels, with no model")
    press(page, "Make masks")
    press(page, "Start reviewing")
    for left in range(9, 0, -1):
        page.get_by_text(f"{left} in this list").wait_for()
        press(page, "Accept")
    page.get_by_text("Nothing waits for review").wait_for()


def run_study(page, folder):
    press(page, "Train or evaluate")
    press(page, "Studies")
    press(page.locator("section", has_text="Martínez et al. 2019"), "Set up")
    press(page, "Run the study")
    title = tutorial.named("RGB against spectral features, scored on fixations")
    table = page.locator("section", has_text=f"{title} (9 images, simulated)")
    table.get_by_role("link", name="RARE (spectral)").wait_for(timeout=3 * PATIENCE)
    expect(page.get_by_role("table")).to_have_count(4)
    return tutorial.download(page, "LaTeX", folder, within=table).read_text(encoding="utf-8")


def test_cubes_and_a_trackers_export_become_the_rgb_against_spectral_table(open_page, tmp_path):
    with Site(tmp_path / "home") as site:
        page = open_page(site.url)
        tutorial.create_account(page, re.search(r"http\S+/setup/\S+", site.output)[0], "admin")
        import_cubes(page, tmp_path)
        import_gaze(page, tmp_path)
        make_ground_truth(page)
        press(page, "Versions")
        press(page, "Freeze")
        latex = run_study(page, tmp_path)
    for model in MODELS:
        for form in ("RGB", "three-band control", "spectral"):
            assert re.search(rf"^{model}\S* \({form}\) & 0\.\d{{3}}", latex, re.MULTILINE)
    assert "Traceback" not in site.output
