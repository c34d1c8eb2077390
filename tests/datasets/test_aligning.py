import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from datasets import aligning
from datasets.imaging.synthetic import make_scene
from datasets.models import Alignment
from msod_site.errors import UserError
from tests.factories import add_sample, run_queued_jobs

SHIFT = [[1, 0, 8], [0, 1, -5], [0, 0, 1]]


def shifted(plane):
    return np.roll(plane, (-5, 8), (0, 1))


def add_pair(dataset, seed, move=shifted):
    scene = make_scene("normal", seed)
    sample = add_sample(
        dataset, f"pair-{seed}", rgb=scene.rgb, nir=move(scene.nir), mask=scene.mask
    )
    dataset.samples.update(alignment=Alignment.OFF)
    return sample, scene


def estimate_and_accept(dataset, admin, **options):
    aligning.start_estimate(dataset, admin, **options)
    run_queued_jobs()
    assert not dataset.samples.filter(alignment=Alignment.ACCEPTED).exists()
    aligning.start_accepting(dataset, admin, "")
    run_queued_jobs()


def error(first, second):
    return np.abs(first.astype(float) - second)[20:-20, 20:-20].mean()


def test_a_smaller_shifted_view_is_brought_onto_the_grid_and_the_mask_stays(dataset, admin):
    sample, scene = add_pair(dataset, 1, lambda nir: cv2.resize(shifted(nir), (320, 240)))
    before = error(sample.revision.scene().nir(), scene.nir)
    estimate_and_accept(dataset, admin)
    sample.refresh_from_db()
    assert error(sample.revision.scene().nir(), scene.nir) < before / 3
    assert np.array_equal(sample.ground_truth.mask.labels(), scene.mask)


def test_a_rigs_transform_also_serves_a_pair_too_plain_to_estimate(dataset, admin):
    for seed in (1, 2, 3):
        add_pair(dataset, seed)
    blank, _ = add_pair(dataset, 4, np.zeros_like)
    estimate_and_accept(dataset, admin, rig=True)
    blank.refresh_from_db()
    assert np.allclose(blank.revision.spec["alignment"], SHIFT, atol=0.6)


def test_an_estimate_that_is_not_confident_is_not_accepted_in_bulk(dataset, admin):
    add_pair(dataset, 1, np.zeros_like)
    estimate_and_accept(dataset, admin)
    assert dataset.samples.get().alignment == Alignment.OFF


def test_a_cubes_bands_are_aligned_to_its_green_band(dataset, admin):
    true = make_scene("normal", 2).cube[[1, 4, 8, 15]]
    captured = np.stack([*true[:3], shifted(true[3])])
    add_sample(dataset, "drone", cube=captured, settings={"rgb_bands": [2, 1, 0]})
    estimate_and_accept(dataset, admin)
    scene = dataset.samples.get().revision.scene()
    assert error(scene.band(3), true[3]) < error(captured[3], true[3]) / 3
    assert np.array_equal(scene.band(1), true[1])


@pytest.mark.parametrize("matrices", [{3: [[0] * 3] * 3}, {3: [[1, 0]]}, {3: "x"}, {0: SHIFT}])
def test_a_useless_transform_is_refused(dataset, admin, matrices):
    with pytest.raises(UserError):
        aligning.accept(add_sample(dataset, "a").revision, matrices, admin)


def test_a_person_aligns_a_pair_by_clicking_one_spot_in_both_views(page_of, dataset, admin):
    sample, _ = add_pair(dataset, 1)
    page = page_of(admin, viewport={"width": 1360, "height": 1500})
    page.goto(f"/datasets/{dataset.pk}/alignment/")
    page.get_by_role("link", name=sample.name).click()
    page.get_by_label("From point pairs").check()
    for stage, (x, y) in (("#fixed", (200, 100)), ("#moving", (208, 95))):
        expect(page.locator(f"{stage} .world")).not_to_have_css(
            "transform", "matrix(0, 0, 0, 0, 0, 0)"
        )
        image = page.locator(f"{stage} img").bounding_box()
        scale = image["width"] / 480
        page.mouse.click(image["x"] + (x + 0.5) * scale, image["y"] + (y + 0.5) * scale)
    expect(page.locator("[name=matrices]")).not_to_have_value('{"3":null}')
    page.keyboard.press("a")
    page.get_by_text("Nothing to align here").wait_for()
    sample.refresh_from_db()
    assert np.allclose(sample.revision.spec["alignment"], SHIFT, atol=0.8)
