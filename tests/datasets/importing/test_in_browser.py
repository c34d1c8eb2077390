import numpy as np
from playwright.sync_api import expect

from datasets.models import CameraProfile
from tests.factories import box, save, texture


def preview_shown(page):
    page.get_by_text("How the files are read").wait_for()


def update_preview(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Update the preview").first.click()
    preview_shown(page)


def confirm(page):
    page.locator("[name=import]").click()
    page.get_by_role("link", name="See the samples").wait_for()


def test_an_admin_corrects_the_rule_and_answers_for_a_cube(page_of, admin, dataset, tmp_path):
    save(tmp_path / "set/visible/<b>1.png", texture(1))
    save(tmp_path / "set/second/<b>1.png", texture(1)[..., 0])
    save(tmp_path / "set/gt/<b>1.png", 255 - box() * 255)
    cube = np.random.default_rng(0).integers(1, 999, (30, 20, 24), dtype=np.uint16)
    np.save(tmp_path / "set/leaf.npy", cube)
    page = page_of(admin)
    page.goto(f"/datasets/{dataset.pk}/imports/")
    page.set_input_files("#folder", tmp_path / "set")
    preview_shown(page)
    expect(page.locator(".problems")).to_contain_text("set/gt/<b>1.png")
    assert not dataset.samples.exists()

    page.get_by_label("second/").select_option("nir")
    page.get_by_label("Masks that look inverted").select_option("invert")
    page.get_by_label("24×20, 30 bands").check()
    page.get_by_label("Wavelengths in nm").fill("410:700:10")
    page.get_by_label("Save as a camera profile").fill("Bench camera")
    update_preview(page)
    confirm(page)

    pair, leaf = dataset.samples.get(kind="pair"), dataset.samples.get(kind="cube")
    assert np.array_equal(pair.ground_truth.mask.labels(), box())
    assert np.array_equal(leaf.revision.scene().band(29), cube[29])
    assert leaf.revision.scene().wavelengths_nm[-1] == 700
    assert CameraProfile.objects.values_list("name", "band_axis").get() == ("Bench camera", 0)

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo this import").click()
    page.get_by_text("This import was undone").wait_for()
    assert not dataset.samples.exists()


def test_an_interrupted_upload_sends_only_what_is_missing(page_of, admin, dataset, tmp_path):
    cube = np.random.default_rng(0).integers(1, 999, (1100, 1000, 16), dtype=np.uint16)
    (tmp_path / "set").mkdir()
    np.save(tmp_path / "set/large.npy", cube)  # Three pieces.
    page, sent = page_of(admin), []
    page.goto(f"/datasets/{dataset.pk}/imports/")

    def fail_the_second(route):
        sent.append(route.request)
        if len(sent) == 2:
            route.fulfill(status=400, json={"error": "The line dropped."})
        else:
            route.continue_()

    page.route("**/imports/*/upload/", fail_the_second)
    page.set_input_files("#folder", tmp_path / "set")
    page.get_by_text("The line dropped.").wait_for()
    page.set_input_files("#folder", tmp_path / "set")
    preview_shown(page)
    assert len(sent) == 5  # One piece, the failure, the other two, and the end.
    confirm(page)
    assert np.array_equal(dataset.samples.get().revision.scene().band(15), cube[..., 15])
    assert not dataset.imports.get().staging.exists()
