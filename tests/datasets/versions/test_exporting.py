import hashlib
import inspect
import io
import json
import re
import sys
import zipfile
from datetime import UTC, datetime

import numpy as np
import pytest
from django.core.management import CommandError
from django.db.models import ProtectedError
from django.urls import reverse
from PIL import Image

from annotation.tracking.purging import start_purge
from datasets import aligning, catalogue, curation, tags, truth
from datasets.formats.exports.contents import FORMATS
from datasets.formats.fixations import Fixations
from datasets.formats.inspection import inspect_path
from datasets.models import Dataset, Mask, Version
from datasets.versions.about import set_terms
from datasets.versions.export import forget_exports, start_download
from datasets.versions.manifest import find_version
from msod_site.jobs import foreground
from msod_site.storage import blobs
from tests.factories import add_sample, box, freeze, run_queued_jobs, set_fixations, texture

EVERYTHING = ("--raters", "--objects", "--soft-maps")
DESCRIBING = {"DATASHEET.md", "SHA256SUMS", "croissant.json", "manifest.json", "tags.csv"}


@pytest.fixture
def export(msod, tmp_path):
    def run(folder, *options, version="orchard@1"):
        folder = tmp_path / folder
        msod("export", version, folder, *options)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    return run


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def test_folders_hold_the_pixels_and_binary_masks_under_the_samples_names(varied, export):
    files = export("out")
    assert files.keys() - DESCRIBING == {
        *(f"test/rgb/{name}.png" for name in ("bare", "empty", "gazed", "leaf", "pair.v2")),
        *(f"test/nir/{name}.png" for name in ("empty", "gazed", "leaf", "pair.v2")),
        *(f"test/gt/{name}.png" for name in ("empty", "leaf", "pair.v2")),
        *("test/cube/leaf.hdr", "test/cube/leaf.img"),
        *("test/fixations/gazed.csv", "test/density/gazed.png"),
    }
    assert np.array_equal(pixels(files["test/gt/leaf.png"]), box() * 255)
    assert np.array_equal(pixels(files["test/rgb/bare.png"]), texture("bare"))
    assert pixels(files["test/nir/empty.png"]).shape == (48, 64)
    assert pixels(files["test/density/gazed.png"])[20, 10] == 255
    assert json.loads(files["manifest.json"])["samples"][0]["ground_truth"] is None
    assert "pair.v2,test,shadow" in files["tags.csv"].decode()
    sums = files.pop("SHA256SUMS").decode().splitlines()
    assert sums == [f"{hashlib.sha256(files[path]).hexdigest()}  {path}" for path in sorted(files)]


def test_raters_go_by_pseudonyms_and_the_datasheet_has_their_agreement(varied, export):
    files = export("out", "--no-images", *EVERYTHING)
    assert np.array_equal(pixels(files["test/raters/rater-2/pair.v2.png"]), box(size=10) * 255)
    assert set(np.unique(pixels(files["test/objects/pair.v2.png"]))) == {0, 1, 7}
    assert pixels(files["test/soft/pair.v2.png"]).max() == 128
    assert not [path for path in files if "/rgb/" in path or b"reviewer" in files[path]]
    for said in ("| 1 | 0.250 |", "CC BY 4.0", "@misc{orchard}", "Three drew.", varied.hash):
        assert said in files["DATASHEET.md"].decode()
    assert "| With ground truth | 0 | 0 | 3 | 3 |" in files["DATASHEET.md"].decode()
    assert json.loads(files["croissant.json"])["license"] == "CC BY 4.0"


@pytest.mark.parametrize(("cubes", "suffix"), [("envi", "hdr"), ("tiff", "tif")])
def test_a_cube_keeps_every_band_and_its_wavelengths(varied, export, tmp_path, cubes, suffix):
    export("out", "--cubes", cubes)
    read = inspect_path(tmp_path / f"out/test/cube/leaf.{suffix}")
    assert read["wavelengths_nm"] == [450, 550, 650, 850.5]
    assert read["band_means"] == [3072 * band + 1535.5 for band in range(4)]


# pycocotools' own wrapper of an array predates NumPy 2.
@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_pycocotools_reads_the_same_masks_and_no_unlabelled_image(varied, export, tmp_path):
    from pycocotools.coco import COCO

    files = export("out", "--format", "coco")
    coco, found = COCO(tmp_path / "out/annotations/instances_test.json"), {}
    for image in coco.imgs.values():
        assert image["file_name"] in files
        found[image["file_name"][9:-4]] = [coco.annToMask(a) for a in coco.imgToAnns[image["id"]]]
    assert found.keys() == {"empty", "leaf", "pair.v2"} and found["empty"] == []
    assert np.array_equal(found["pair.v2"], [box(), box(top=36, left=50, size=8)])
    assert len(json.loads(files["annotations/image_info_test.json"])["images"]) == 2


def test_the_rgbn_sod_layout_comes_back_with_its_lists(dataset, export, msod, tmp_path):
    for name in "abcd":
        add_sample(dataset, f"light_{name}", mask=box(), tags={"situation": "light"})
    version = freeze(dataset, "2:1:1")
    files, name = export("out", "--format", "rgbn-sod"), version.entries.get(subset="val").name
    assert files["val.txt"].decode() == f"{name}_nir\n{name}_rgb\n"
    assert {f"images/{name}_rgb.png", f"images/{name}_nir.png", f"gt/{name}_rgb.png"} < set(files)
    assert msod("ingest", tmp_path / "out", "--dataset", "back")["with_ground_truth"] == 4
    msod("freeze", "back", "--lists", tmp_path / "out")
    members = [set(v.entries.values_list("name", "subset")) for v in Version.objects.all()]
    assert members[0] == members[1]


def test_an_exports_other_pictures_are_not_imported_as_samples(dataset, export, msod, tmp_path):
    add_sample(dataset, "only", mask=box())
    freeze(dataset, "1:0:0")
    assert "train/objects/only.png" in export("out", "--objects")
    result = msod("ingest", tmp_path / "out", "--dataset", "back")
    assert (result["added"], result["with_ground_truth"], result["problems"]) == (1, 1, [])


def test_later_changes_leave_every_export_as_it_was(dataset, varied, admin, export):
    before = [export(f"before/{name}", "--format", name, *EVERYTHING) for name in FORMATS]
    sample = dataset.samples.get(name="pair.v2")
    redrawn = truth.store_mask(sample, box(top=0), Mask.Origin.DRAWN, admin)
    truth.set_ground_truth(redrawn, "corrected")
    tags.set_tags(dataset, dataset.samples.all(), {"scene": "indoor"})
    aligning.accept(sample.revision, {3: [[1, 0, 5], [0, 1, 0], [0, 0, 1]]}, admin)
    set_terms(dataset, licence="All rights reserved")
    catalogue.describe_dataset(dataset, "grove", "Renamed.")
    freeze(dataset)
    curation.set_archived(dataset.samples.all(), True)
    options = {"version": "grove@1"}
    assert before == [export(name, "--format", name, *EVERYTHING, **options) for name in FORMATS]
    moved = export("moved", version="grove@2")
    assert not pixels(next(moved[p] for p in moved if p.endswith("nir/pair.v2.png")))[:, -4:].any()
    with pytest.raises(ProtectedError):
        sample.delete()


def test_an_export_never_mixes_with_other_files(dataset, export):
    add_sample(dataset, "a", mask=box())
    freeze(dataset, "1:0:0")
    freeze(dataset, "0:0:1")
    assert export("out") == export("out")
    for options, version in (([], "orchard@2"), (["--format", "rgbn-sod"], "orchard@1")):
        with pytest.raises(CommandError, match="already holds other files"):
            export("out", *options, version=version)


def test_a_download_is_what_the_command_writes_until_a_purge_drops_it(
    dataset, varied, admin, client_of, export, django_capture_on_commit_callbacks
):
    client, url = client_of(admin), reverse("datasets:download", args=[dataset.pk, 1])
    client.post(url)
    client.post(url)
    assert [job.error for job in run_queued_jobs()] == [""]
    zipped = zipfile.ZipFile(io.BytesIO(b"".join(client.get(url).streaming_content)))
    assert {name: zipped.read(name) for name in zipped.namelist()} == export("out")

    stored, waiting = varied.exports.get().sha256, start_download(varied, admin, format="coco")
    dataset.versions.update(purged_at=datetime(2030, 1, 2, tzinfo=UTC))
    with django_capture_on_commit_callbacks(execute=True):
        forget_exports(varied)
    waiting.refresh_from_db()
    assert client.get(url).status_code == 404 and not blobs.is_sound(stored) and not waiting.active
    assert b"Purged on 2030-01-02" in export("out")["DATASHEET.md"]
    for page in (varied.get_absolute_url(), reverse("datasets:versions", args=[dataset.pk])):
        assert "Purged" in client.get(page).text


def test_an_archive_imports_with_the_same_hash_and_exports_the_same_bytes(
    varied, export, msod, tmp_path
):
    archive, folders = export("archive", "--format", "archive"), export("folders", *EVERYTHING)
    assert "originals/pair.v2/pair.v2_nir" in archive
    for sha256 in {hashlib.sha256(data).hexdigest() for data in archive.values()}:
        blobs.delete(sha256)  # As in an installation that never had them.
    made = msod("ingest", tmp_path / "archive", "--dataset", "copy")
    assert (made["added"], made["with_ground_truth"], made["hash"]) == (5, 3, varied.hash)
    assert export("again", *EVERYTHING, version="copy@1") == folders
    assert export("archive again", "--format", "archive", version="copy@1") == archive
    assert msod("freeze", "copy", "--unlabelled")["hash"] == varied.hash
    assert find_version("copy").about["licence"] == "CC BY 4.0"

    leaf = find_version("copy").dataset.samples.get(name="leaf")
    truth.set_ground_truth(truth.store_mask(leaf, box(top=0), Mask.Origin.DRAWN), "corrected")
    again = msod("ingest", tmp_path / "archive", "--dataset", "copy")
    assert (again["unchanged"], again["version"]) == (5, "copy@1")
    assert leaf.truths.last().method == "corrected"


def test_samples_that_an_archive_lacks_keep_their_subsets(dataset, export, msod, tmp_path):
    add_sample(dataset, "theirs", mask=box())
    freeze(dataset, "0:0:1")
    export("out", "--format", "archive")
    add_sample(other := catalogue.create_dataset("other"), "ours", mask=box())
    freeze(other, "1:0:0")
    msod("ingest", tmp_path / "out", "--dataset", "other")
    assert msod("freeze", "other")["counts"] == {"train": 1, "val": 0, "test": 1}


def test_an_archives_pseudonyms_never_stand_for_two_people(dataset, export, msod, tmp_path):
    def gaze(sample, **x_by_observer):
        x = np.array([*x_by_observer.values()], float)
        set_fixations(sample, Fixations(np.array([*x_by_observer]), x, x, x, x), 3)

    def send(into):
        version = freeze(dataset, "0:0:1")
        export(str(version), "--format", "archive", version=str(version))
        msod("ingest", tmp_path / str(version), "--dataset", into)
        return Dataset.objects.get(name=into).samples.get()

    gaze(source := add_sample(dataset, "a"), O01=1)
    gaze(add_sample(catalogue.create_dataset("other"), "a"), O01=2)
    with pytest.raises(CommandError, match=r"O01, and other has .* may be two people"):
        send("other")
    send("copy")
    gaze(source, O01=1, O02=5)
    copy = send("copy")
    assert copy.fixations.observers == 2
    foreground.run(start_purge(copy.dataset, "O02", None, foreground=True))
    gaze(source, O01=1, O02=5, O03=9)
    with pytest.raises(CommandError, match="O02, and an observer of that name was purged"):
        send("copy")


@pytest.mark.parametrize(
    ("path", "old", "new", "cause"),
    [
        ("originals/a/a_rgb", b"IEND", b"DNEI", "a: Its file .* is missing or changed"),
        ("manifest.json", b'"subset": "test"', b'"subset": "train"', "don't give its hash"),
        ("manifest.json", b'"name": "a",', b'"name": "../a",', "impossible value: name"),
        ("manifest.json", b'"folds": 0', b'"folds": "many"', "damaged"),
        ("manifest.json", b'"samples"', b"", "truncated or damaged"),
    ],
)
def test_a_changed_archive_is_refused_whole(dataset, export, msod, tmp_path, path, old, new, cause):
    add_sample(dataset, "a", mask=box())
    freeze(dataset, "0:0:1")
    data = export("out", "--format", "archive")[path]
    (tmp_path / "out" / path).write_bytes(data.replace(old, new))
    with pytest.raises(CommandError, match=cause):
        msod("ingest", tmp_path / "out", "--dataset", "copy")
    assert Dataset.objects.count() == 1


def test_an_archive_never_replaces_another_picture_of_the_same_name(varied, export, msod, tmp_path):
    export("out", "--format", "archive")
    other = catalogue.create_dataset("other")
    add_sample(other, "leaf")
    with pytest.raises(CommandError, match='another picture called "leaf"'):
        msod("ingest", tmp_path / "out", "--dataset", "other")
    assert other.samples.count() == 1


def test_the_pytorch_dataset_reads_an_export_without_django(varied, export, tmp_path):
    from datasets.formats.exports import torch_dataset

    export("out", "--format", "rgbn-sod")
    data = torch_dataset.ExportDataset(tmp_path / "out", "test", size=(24, 32))
    assert [item["name"] for item in data] == ["empty", "leaf", "pair.v2"]
    assert (data[1]["rgb"].shape, data[1]["cube"].shape) == ((3, 24, 32), (4, 24, 32))
    assert data[1]["mask"].sum() == 100
    assert len(torch_dataset.ExportDataset(tmp_path / "out", "test", needs=("nir",))) == 4
    imported = re.findall(r"^ *(?:from|import) (\w+)", inspect.getsource(torch_dataset), re.M)
    assert set(imported) - sys.stdlib_module_names == {"numpy", "torch", "PIL", "tifffile"}
