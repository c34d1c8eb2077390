import re

from playwright.sync_api import expect

from tests.annotation.editor import driving
from tests.annotation.tracking.study import LOOKS, TWO_OBJECTS, fresh


def test_an_uploaded_export_becomes_accepted_ground_truth(page_of, admin, dataset, scene, tmp_path):
    looks = [*LOOKS, ("participant-y", "", -3, 5, 400)]
    # Shown at twice its size, with 36 pixels of margin on each side.
    rows = [f"{who};<b>slide;{2 * x + 36};{2 * y};{ms}" for who, _, x, y, ms in looks]
    (tmp_path / "blick.csv").write_text("\n".join(["wer;bild;quer;hoch;dauer", *rows]))
    page = page_of(admin)
    page.goto(dataset.get_absolute_url())
    page.get_by_role("link", name="Gaze").click()
    page.set_input_files("#files", tmp_path / "blick.csv")

    columns = {"observer": "wer", "stimulus": "bild", "x": "quer", "y": "hoch", "duration": "dauer"}
    for role, heading in (columns | {"space": "screen_px"}).items():
        page.select_option(f"[name=column-{role}]", heading)
    page.get_by_role("button", name="Read with these columns").click()
    page.get_by_label("Sample for <b>slide").fill("scene")
    page.get_by_role("button", name="Import").click()
    page.get_by_text("not the screen's size").wait_for()
    page.get_by_label("Screen width, px").fill("200")
    page.get_by_label("Screen height, px").fill("96")
    page.get_by_label("Images were shown").select_option("fit")
    page.get_by_role("button", name="Update the preview").click()
    page.get_by_text("3 of 4 kept").wait_for()
    expect(page.locator("#dropped")).to_contain_text("Off the image")
    assert fresh(scene).fixations is None
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="See the gaze").click()

    page.get_by_role("link", name="scene").click()
    with page.expect_navigation():
        page.get_by_label("Objects from").select_option("drawn")
    expect(page.locator("#kept")).to_contain_text("Keeps 1 of 2, with 80.0%")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#main-stage circle")).to_have_count(3)
    page.get_by_label("Observer").select_option("O01")
    expect(page.locator("#main-stage polyline")).to_have_count(1)
    expect(page.locator("#main-stage .gaze-heat")).to_have_attribute("src", re.compile("=O01"))
    page.get_by_label("Threshold").fill("80")
    expect(page.locator("#main-stage .gaze-objects .kept")).to_have_count(2)
    page.get_by_role("button", name="Send to review").click()
    page.locator("#accept").click()
    page.get_by_text("Accepted scene").wait_for()
    truth = fresh(scene).ground_truth
    assert (truth.method, truth.mask.labels().tolist()) == ("from gaze", TWO_OBJECTS.tolist())

    page.goto(f"/datasets/{dataset.pk}/review/{scene.pk}/")
    page.get_by_role("button", name="Correct").click()
    driving.wait_until_editable(page)
    page.get_by_label("Heat map").check()
    expect(page.locator(".pane .gaze-heat").first).to_have_js_property("naturalWidth", 64)
    page.get_by_role("button", name="Save as ground truth").click()
    page.get_by_text("Corrected").wait_for()
    assert scene.assignments.get(is_correction=True).latest.aids == ["gaze"]
