import io
import json
import shutil

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from PIL import Image

from annotation import review
from annotation.campaigns import create_campaign
from annotation.models import Item
from annotation.outside import checking
from datasets import truth
from datasets.models import GroundTruth, Mask, Sample
from msod_site.storage import blobs
from tests.annotation.team import label_next
from tests.datasets.formats.labels import writers
from tests.factories import add_sample, box, run_queued_jobs, texture

CAT, DOG = box(), box(top=30, left=40, size=10)


@pytest.fixture
def labels(dataset, tmp_path):
    """Runs the command on a file of this content."""

    def run(content, *options, name="labels.json"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else writers.coco(content))
        path, out = tmp_path if "/" in name else path, io.StringIO()
        call_command("labels", path, f"--dataset={dataset.name}", "--json", *options, stdout=out)
        return json.loads(out.getvalue())

    return run


def truth_of(sample):
    return Sample.objects.get(pk=sample.pk).ground_truth.mask.labels()


def test_the_chosen_classes_become_ground_truth_once(dataset, labels):
    a, b = add_sample(dataset, "a"), add_sample(dataset, "b")
    masks = {
        "rgb/A_rgb.jpg": {"cat": CAT, "dog": DOG},
        "b.png": {"dog": DOG},
        "c.png": {"cat": CAT},
    }
    first, second = labels(masks, "--class=cat"), labels(masks, "--class=cat")
    assert (first["added"], first["empty"], second["added"], second["unchanged"]) == (1, 1, 0, 1)
    assert [problem["path"] for problem in first["problems"]] == ["c.png"]
    assert np.array_equal(truth_of(a), CAT)
    assert GroundTruth.objects.get().note == "From labels.json (COCO): cat."
    labels(masks, "--class=cat", "--empty")
    assert not truth_of(b).any()


def test_ground_truth_and_its_withdrawal_stand_unless_replaced(dataset, labels):
    sample, masks = add_sample(dataset, "a", mask=DOG), {"a.png": {"cat": CAT}}
    assert labels(masks)["kept"] == 1
    assert labels(masks, "--replace")["added"] == 1
    assert np.array_equal(truth_of(sample), CAT)
    truth.withdraw(sample, None)
    assert labels(masks)["kept"] == 1


def test_what_cannot_be_placed_is_listed_with_the_reason(dataset, labels):
    for name in "abc":
        add_sample(dataset, name)
    Sample.objects.filter(name="c").update(alignment="accepted")
    masks = {name: {"cat": CAT} for name in ("b.png", "b.jpg", "c_nir.png")}
    result = labels(masks | {"a.png": {"cat": box(24, 32)}})
    reasons = {problem["path"]: problem["reason"] for problem in result["problems"]}
    assert "32×24" in reasons["a.png"]
    assert "more than once" in reasons["b.png"]
    assert "NIR" in reasons["c_nir.png"]
    assert not Mask.objects.exists()


def outlined(image):
    return writers.labelme({"label": "cat", "points": writers.SQUARE}, image=image)


def test_a_labelme_file_that_was_renamed_never_labels_another_sample(dataset, labels):
    first, _ = add_sample(dataset, "1"), add_sample(dataset, "2")
    (problem,) = labels(outlined("2.jpg"), name="1.json")["problems"]
    assert "named after another sample" in problem["reason"]
    labels(outlined("IMG_0042.jpg"), name="1.json")
    assert Mask.objects.get().sample == first


def test_a_label_files_own_folder_tells_namesakes_apart(dataset, labels):
    for folder in ("day", "night"):
        add_sample(dataset, name := f"{folder}_x")
        Sample.objects.filter(name=name).update(stem="x", folder=f"/captures/{folder}")
    labels(outlined("x.jpg"), name="night/x.json")
    assert Mask.objects.get().sample.name == "night_x"


@pytest.mark.parametrize("uploaded", ["caf%C3%A9_1.jpg", "cafe_1.jpg"])
def test_a_name_that_label_studio_tidied_finds_its_sample(dataset, labels, uploaded):
    add_sample(dataset, "café (1)")
    region = {"rle": writers.brush(CAT), "brushlabels": ["cat"]}
    content = writers.label_studio(region, image=f"/data/upload/3/0a1b2c3d-{uploaded}")
    assert labels(content)["added"] == 1


def test_a_mistyped_class_is_refused_with_the_real_ones(labels):
    with pytest.raises(CommandError, match="classes are: cat"):
        labels({"a.png": {"cat": CAT}}, "--class=cats")


def test_labels_on_a_photographs_stored_pixels_follow_its_exif_rotation(dataset, labels):
    sample, file = add_sample(dataset, "a", rgb=texture(0, 64, 48), nir=None), io.BytesIO()
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(texture(0)).save(file, "JPEG", exif=exif)
    sample.current.spec["files"]["rgb"] = blobs.put_bytes(file.getvalue())
    sample.current.save()
    labels({"a.jpg": {"dog": DOG}})
    assert np.array_equal(truth_of(sample), np.rot90(DOG, -1))


def test_named_annotators_work_is_merged_and_reviewed(dataset, labels, reviewer, client_of):
    sample = add_sample(dataset, "a")
    for name, mask in (("first", CAT), ("second", CAT | DOG), ("third", DOG)):
        assert labels({"a.png": {"cat": mask}}, f"--annotator={name}")["added"] == 1
    assert labels({"a.png": {"cat": DOG}}, "--annotator=third")["unchanged"] == 1
    run_queued_jobs()
    item = Item.objects.get()
    assert (item.state, item.sample.ground_truth) == ("review", None)
    assert not any(rater.user.is_active for rater in item.handed_in())
    for name, rest in (("review_sample", sample.pk), ("quality", item.campaign_id)):
        page = client_of(reviewer).get(reverse(f"annotation:{name}", args=[dataset.pk, rest]))
        assert "second (imported)" in page.text
    assert "second (imported)" in client_of(reviewer).get(sample.get_absolute_url()).text
    reviewer.blindfolds.create(sample=sample, scope=0)
    assert "(imported)" not in client_of(reviewer).get(sample.get_absolute_url()).text
    review.accept(item, reviewer)
    assert np.array_equal(truth_of(sample) > 0, CAT | DOG)


def test_imported_work_joins_a_campaign_and_takes_nobodys_place(dataset, labels, annotator):
    add_sample(dataset, "a")
    campaign = create_campaign(dataset, raters=1)
    labels({"a.png": {"cat": CAT}}, "--annotator=earlier")
    label_next(campaign, annotator, CAT)
    run_queued_jobs()
    assert GroundTruth.objects.get().inputs.count() == 2
    result = labels({"a.png": {"cat": DOG}}, f"--annotator={annotator.username}")
    assert "their own turn" in result["problems"][0]["reason"]


def test_the_preview_of_a_zip_shows_no_sample_that_is_withheld(dataset, admin, client_of, tmp_path):
    add_sample(dataset, "a")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json").write_text(writers.coco({"a.png": {"<b>cat</b>": CAT}}))
    with (tmp_path / shutil.make_archive(tmp_path / "old", "zip", tmp_path / "in")).open("rb") as f:
        job = checking.start_check(dataset, [("old.zip", f)], admin)
    run_queued_jobs()
    url, client = reverse("annotation:label_check", args=[dataset.pk, job.pk]), client_of(admin)
    assert "The labels on a" in client.get(url).text
    create_campaign(dataset, members=[admin])
    page = client.get(url).text
    assert "The labels on a" not in page
    assert "&lt;b&gt;cat" in page


def test_a_folder_of_many_files_goes_from_upload_to_ground_truth(dataset, admin, page_of, tmp_path):
    sample, folder = add_sample(dataset, "0"), tmp_path / "drawn"
    folder.mkdir()
    cat = {"label": "cat", "points": [[16, 12], [35, 31]], "shape_type": "rectangle"}
    dog = {"label": "dog", "points": [[50, 40]], "shape_type": "point"}
    for number in range(120):
        (folder / f"{number}.json").write_text(writers.labelme(cat, dog, image=f"{number}.png"))
    page = page_of(admin)
    page.goto(reverse("datasets:imports", args=[dataset.pk]))
    page.get_by_role("link", name="Import COCO").click()
    page.wait_for_load_state()
    page.set_input_files("#folder", folder)
    page.get_by_label("dog").uncheck()
    assert page.locator(".problems .badge").inner_text() == "119"
    page.get_by_role("button", name="Import").click()
    page.get_by_text("added as ground truth").wait_for()
    assert np.array_equal(truth_of(sample), CAT)
