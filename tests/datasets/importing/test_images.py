import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from datasets import aligning
from datasets.imaging.synthetic import make_scene
from datasets.models import Mask, Revision
from msod_site.errors import UserError
from msod_site.storage import blobs
from tests.factories import box, save, texture


def write_pair(folder, name, seed=None, mask=True):
    rgb = texture(name if seed is None else seed)
    save(folder / f"RGB/{name}.png", rgb)
    save(folder / f"T/{name}.png", rgb[..., 0])
    if mask:
        save(folder / f"GT/{name}.png", box() * 255)


def counts(result):
    return result["added"], result["updated"], result["unchanged"], result["with_ground_truth"]


def reasons(result):
    return {problem["path"]: problem["reason"] for problem in result["problems"]}


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def test_a_pair_keeps_its_pixels_mask_and_original_bytes(ingest, dataset, tmp_path):
    write_pair(tmp_path, "shadow_01")
    assert counts(ingest()) == (1, 0, 0, 1)
    sample = dataset.samples.get()
    assert (sample.name, sample.kind, sample.tags) == ("shadow_01", "pair", {"situation": "shadow"})
    assert np.array_equal(sample.revision.scene().rgb(), texture("shadow_01"))
    assert np.array_equal(sample.ground_truth.mask.labels(), box())
    for file in [*sample.revision.originals, sample.ground_truth.original]:
        assert blobs.read_bytes(file["sha256"]) == (tmp_path / file["name"]).read_bytes()


def test_importing_again_from_a_copy_or_a_zip_adds_nothing(ingest, tmp_path):
    for folder in ("first/field", "first/forest"):
        write_pair(tmp_path / folder, "01", seed=folder)
    assert counts(ingest("first")) == (2, 0, 0, 2)
    shutil.copytree(tmp_path / "first", tmp_path / "moved")
    shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "first")
    for again in ("first", "moved", "packed.zip"):
        assert counts(ingest(again)) == (0, 0, 2, 2)
    assert counts(ingest("first/forest")) == (0, 0, 1, 1)
    assert Revision.objects.count() == Mask.objects.count() == 2


def test_an_image_without_its_partner_is_named_and_can_be_kept(ingest, dataset, tmp_path):
    for name in "abc":
        write_pair(tmp_path, name)
    (tmp_path / "T/c.png").unlink()
    result = ingest()
    assert counts(result) == (2, 0, 0, 2)
    assert "no NIR or thermal image" in reasons(result)["RGB/c.png"]
    assert counts(ingest(keep_unpaired=True)) == (1, 0, 2, 3)
    assert dataset.samples.get(name="c").kind == "rgb"


def test_a_truncated_view_keeps_its_whole_pair_out(ingest, dataset, tmp_path):
    write_pair(tmp_path, "whole")
    write_pair(tmp_path, "cut")
    (tmp_path / "T/cut.png").write_bytes((tmp_path / "T/cut.png").read_bytes()[:300])
    assert "truncated" in reasons(ingest())["T/cut.png"]
    assert [sample.name for sample in dataset.samples.all()] == ["whole"]


def test_a_view_and_a_mask_that_arrive_later_join_their_sample(ingest, dataset, tmp_path):
    save(tmp_path / "monday/01.png", texture(1))
    save(tmp_path / "tuesday/01_nir.png", texture(1)[..., 0])
    save(tmp_path / "wednesday/masks/01.png", box())
    results = [counts(ingest(day)) for day in ("monday", "tuesday", "wednesday/masks")]
    assert results == [(1, 0, 0, 0), (0, 1, 0, 0), (0, 1, 0, 1)]
    sample = dataset.samples.get()
    assert (sample.kind, len(sample.revision.originals)) == ("pair", 2)


def test_a_changed_file_adds_a_revision(ingest, dataset, tmp_path):
    save(tmp_path / "01.png", texture("before"))
    ingest()
    save(tmp_path / "01.png", texture("after"))
    assert counts(ingest()) == (0, 1, 0, 0)
    first, second = dataset.samples.get().revisions.order_by("pk")
    assert np.array_equal(first.scene().rgb(), texture("before"))
    assert np.array_equal(second.scene().rgb(), texture("after"))


def test_another_scene_with_the_same_number_never_replaces_a_sample(ingest, dataset, tmp_path):
    write_pair(tmp_path / "day1", "01", seed=1)
    write_pair(tmp_path / "day2", "01", seed=2)
    ingest("day1")
    assert counts(ingest("day2")) == (1, 0, 0, 1)
    assert sorted(dataset.samples.values_list("name", flat=True)) == ["01", "day2_01"]
    save(tmp_path / "late/01_mask.png", box(top=0))
    with pytest.raises(UserError, match="could belong to several samples"):
        ingest("late")


def test_a_zip_of_the_same_name_or_a_blank_view_does_not_make_it_the_same_scene(ingest, tmp_path):
    for site in ("forest", "city"):
        save(tmp_path / site / "captures/01_rgb.png", texture(site))
        save(tmp_path / site / "captures/01_nir.png", box() * 0)
        shutil.make_archive(tmp_path / site / "captures", "zip", tmp_path / site, "captures")
        assert counts(ingest(f"{site}/captures.zip")) == (1, 0, 0, 0)


def test_a_cards_next_picture_does_not_inherit_the_last_ones_mask(ingest, tmp_path):
    save(tmp_path / "IMG_1.png", texture("monday"))
    save(tmp_path / "IMG_1_mask.png", box())
    ingest()
    (tmp_path / "IMG_1_mask.png").unlink()
    save(tmp_path / "IMG_1.png", texture("tuesday"))
    assert counts(ingest()) == (1, 0, 0, 0)


def test_a_late_png_mask_does_not_replace_its_photograph(ingest, dataset, tmp_path):
    save(tmp_path / "01.jpg", texture(1))
    ingest()
    save(tmp_path / "01.png", box() * 255)
    assert counts(ingest("01.png")) == (0, 1, 0, 1)
    assert dataset.samples.get().revisions.count() == 1


@pytest.mark.parametrize(("shift", "kept"), [(0, True), (8, False)])
def test_an_alignment_outlives_a_resave_but_not_a_moved_view(
    ingest, dataset, tmp_path, shift, kept
):
    scene = make_scene("normal", 1)
    save(tmp_path / "01_rgb.png", scene.rgb)
    save(tmp_path / "01_nir.png", scene.nir)
    ingest()
    aligning.accept(dataset.samples.get().revision, {3: [[1, 0, 8], [0, 1, 0], [0, 0, 1]]}, None)
    save(tmp_path / "01_nir.png", np.roll(scene.nir, shift, 1), compress_level=1)
    assert counts(ingest()) == (0, 1, 0, 0)
    assert ("alignment" in dataset.samples.get().revision.spec) == kept


def test_a_file_of_another_size_cannot_replace_a_samples_grid(ingest, tmp_path):
    write_pair(tmp_path, "01")
    ingest()
    save(tmp_path / "RGB/01.png", texture("01", 96, 128))
    with pytest.raises(UserError, match="128×96, but the sample 01 is 64×48"):
        ingest()


def test_an_inverted_mask_is_held_until_a_person_decides(ingest, dataset, tmp_path):
    write_pair(tmp_path, "01")
    save(tmp_path / "GT/01.png", 255 - box() * 255)
    result = ingest()
    assert counts(result) == (1, 0, 0, 0)
    assert "inverted" in reasons(result)["GT/01.png"]
    assert counts(ingest(inverted_masks="invert")) == (0, 1, 0, 1)
    assert np.array_equal(dataset.samples.get().ground_truth.mask.labels(), box())
    assert ingest()["problems"] == []


def test_a_mask_of_another_size_is_held_unless_resizing_is_asked_for(ingest, dataset, tmp_path):
    write_pair(tmp_path, "01")
    save(tmp_path / "GT/01.png", box().repeat(2, 0).repeat(2, 1))
    assert "128×96" in reasons(ingest())["GT/01.png"]
    ingest(resize_masks=True)
    assert np.array_equal(dataset.samples.get().ground_truth.mask.labels(), box())


def test_a_four_band_tiff_is_a_pair(ingest, dataset, tmp_path):
    nir = texture("nir")[..., :1]
    rgbn = np.dstack([texture("rgb"), nir])
    tifffile.imwrite(tmp_path / "01.tif", rgbn, photometric="rgb", extrasamples=["unspecified"])
    ingest()
    assert np.array_equal(dataset.samples.get(kind="pair").revision.scene().nir(), nir[..., 0])


@pytest.mark.parametrize(("orientation", "turns"), [(6, 1), (3, 2), (8, 3)])
@pytest.mark.parametrize("others", ["upright", "as the sensor saw", "tagged too"])
def test_exif_rotation_never_misaligns_a_pair(
    ingest, dataset, tmp_path, orientation, turns, others
):
    scene = make_scene("normal", 3, height=180, width=240)
    save(tmp_path / "01_rgb.png", np.rot90(scene.rgb, turns), exif=exif(orientation))
    options = {"exif": exif(orientation)} if others == "tagged too" else {}
    for role, pixels in (("nir", scene.nir), ("mask", scene.mask)):
        turned = np.rot90(pixels, 0 if others == "upright" else turns)
        save(tmp_path / f"01_{role}.png", turned, **options)
    ingest()
    sample = dataset.samples.get()
    assert np.array_equal(sample.revision.scene().nir(), scene.nir)
    assert np.array_equal(sample.ground_truth.mask.labels(), scene.mask)


def test_a_misaligned_pair_is_flagged(ingest, dataset, tmp_path):
    scene = make_scene("normal", 1)
    for name, shift in (("good", 0), ("off", 9)):
        save(tmp_path / f"{name}_rgb.png", scene.rgb)
        save(tmp_path / f"{name}_nir.png", np.roll(scene.nir, shift, 1))
    assert ingest()["misaligned"] == 1
    assert dataset.samples.get(alignment="off").name == "off"


def test_real_thermal_pairs_go_in_and_the_five_without_thermal_are_named(ingest, real_data):
    result = ingest(real_data / "rgb-thermal")
    assert counts(result) == (16, 0, 0, 16)
    lacking = {path.name for path in (real_data / "rgb-thermal/RGB").iterdir()}
    lacking -= {path.name for path in (real_data / "rgb-thermal/T").iterdir()}
    assert set(reasons(result)) == {f"RGB/{name}" for name in lacking}


def test_real_rgb_nir_pairs_all_pair_up(ingest, dataset, real_data):
    assert ingest(real_data / "rgb-nir")["problems"] == []
    assert dataset.samples.filter(kind="pair").count() == 99


def test_a_file_that_changes_while_it_is_imported_is_left_out(ingest, tmp_path, monkeypatch):
    save(tmp_path / "1.png", texture(1))
    save(tmp_path / "2.png", texture(2))
    put_file = blobs.put_file

    def overwritten_first(path, **options):
        return put_file(save(path, box()) if path.name == "2.png" else path, **options)

    monkeypatch.setattr(blobs, "put_file", overwritten_first)
    result = ingest()
    assert result["added"] == 1
    assert [(one["path"], one["reason"][:10]) for one in result["problems"]] == [
        ("2.png", "It changed")
    ]


def test_rows_are_written_for_many_samples_at_once(ingest, tmp_path, django_assert_max_num_queries):
    for number in range(20):
        save(tmp_path / f"{number}.png", texture(number, 8, 8))
        save(tmp_path / f"{number}_mask.png", box(8, 8, 2, 2, 3))
    with django_assert_max_num_queries(90):
        assert ingest()["with_ground_truth"] == 20
