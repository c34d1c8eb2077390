import io
import json
import zipfile

import numpy as np
import pytest
from django.db.models import ProtectedError
from django.urls import reverse
from PIL import Image

from datasets import aligning, curation, tags, truth
from datasets.catalogue import create_dataset
from datasets.formats.inspection import inspect_path
from datasets.models import Mask
from datasets.versions.export import start_export
from datasets.versions.manifest import find_version
from msod_site.errors import UserError
from msod_site.jobs import foreground
from tests.factories import add_sample, box, freeze, run_queued_jobs, texture


def export(version, folder):
    foreground.run(start_export(version, folder, foreground=True))
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


def test_the_hash_follows_the_content_and_not_the_database(dataset):
    other = create_dataset("other")
    for owner, names in ((dataset, "abcd"), (other, "dcba")):
        for name in names:
            add_sample(owner, name, mask=box())
    assert freeze(dataset).hash == freeze(other).hash
    tags.set_tags(other, other.samples.filter(name="a"), {"scene": "indoor"})
    assert freeze(dataset).hash != freeze(other).hash
    assert [str(find_version(name)) for name in ("Other", "other@1")] == ["other@2", "other@1"]


def test_unlabelled_samples_join_on_request_or_when_there_are_no_others(dataset):
    add_sample(dataset, "bare")
    assert freeze(dataset).size == 1
    add_sample(dataset, "nothing-salient", mask=box() * 0)
    assert [entry.name for entry in freeze(dataset).entries.all()] == ["nothing-salient"]
    both = freeze(dataset, "1:0:0", unlabelled=True)
    assert (both.counts["train"], both.labelled["train"]) == (2, 1)


def test_an_export_has_the_pixels_and_a_binary_mask_under_the_samples_name(dataset, tmp_path):
    add_sample(dataset, "pair.v2", mask=box() * 7)
    add_sample(dataset, "plain", nir=None)
    files = export(freeze(dataset, "0:0:1", unlabelled=True), tmp_path)
    views = ["gt/pair.v2", "nir/pair.v2", "rgb/pair.v2", "rgb/plain"]
    assert sorted(files) == ["manifest.json", *(f"test/{view}.png" for view in views)]
    assert np.array_equal(Image.open(tmp_path / "test/gt/pair.v2.png"), box() * 255)
    assert np.array_equal(Image.open(tmp_path / "test/rgb/plain.png"), texture("plain"))
    assert json.loads(files["manifest.json"])["samples"][1]["ground_truth"] is None


def test_a_cube_is_exported_with_every_band_and_its_wavelengths(dataset, tmp_path):
    cube = np.arange(4 * 6 * 8, dtype=np.uint16).reshape(4, 6, 8)
    add_sample(dataset, "leaf", cube=cube, settings={"wavelengths_nm": [450, 550, 650, 850]})
    export(freeze(dataset, "1:0:0"), tmp_path)
    read = inspect_path(tmp_path / "train/cube/leaf.hdr")
    assert read["wavelengths_nm"] == [450, 550, 650, 850]
    assert read["band_means"] == cube.mean(axis=(1, 2)).tolist()


def test_later_changes_leave_a_version_as_it_was(dataset, admin, tmp_path):
    sample = add_sample(dataset, "a", mask=box())
    version = freeze(dataset)
    before = export(version, tmp_path / "before")
    truth.set_ground_truth(truth.store_mask(sample, box(top=0), Mask.Origin.DRAWN), "corrected")
    tags.set_tags(dataset, dataset.samples.all(), {"scene": "indoor"})
    aligning.accept(sample.revision, {3: [[1, 0, 5], [0, 1, 0], [0, 0, 1]]}, admin)
    curation.set_archived(dataset.samples.all(), True)
    assert export(version, tmp_path / "after") == before
    with pytest.raises(ProtectedError):
        sample.delete()


def test_an_export_never_mixes_with_another_versions_files(dataset, tmp_path):
    add_sample(dataset, "a", mask=box())
    first = freeze(dataset, "1:0:0")
    assert export(first, tmp_path) == export(first, tmp_path)
    with pytest.raises(UserError, match="already holds other files"):
        export(freeze(dataset, "0:0:1"), tmp_path)


def test_the_download_holds_what_the_command_writes(dataset, admin, client_of, tmp_path):
    add_sample(dataset, "a", mask=box())
    version, client = freeze(dataset), client_of(admin)
    url = reverse("datasets:download", args=[dataset.pk, version.number])
    client.post(url)
    assert [job.error for job in run_queued_jobs()] == [""]
    archive = zipfile.ZipFile(io.BytesIO(b"".join(client.get(url).streaming_content)))
    assert {name: archive.read(name) for name in archive.namelist()} == export(version, tmp_path)
