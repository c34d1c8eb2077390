import json
from datetime import timedelta
from io import StringIO

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.utils import timezone

from datasets import truth
from datasets.importing import batches
from datasets.importing.rule import Rule
from datasets.models import Mask
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Installation, Job
from msod_site.recovery import backups, checking, startup
from msod_site.reporting import Reporter
from msod_site.storage import blobs
from tests.factories import add_sample, box, freeze, run_queued_jobs, save, texture

pytestmark = pytest.mark.usefixtures("own_store")


def verify(*options):
    """The exit status and the JSON."""
    out, status = StringIO(), 0
    try:
        call_command("verify", "--json", *options, stdout=out)
    except SystemExit as stop:
        status = stop.code
    return status, json.loads(out.getvalue())


def paths(listed):
    return [file["path"] for file in listed]


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(checking, "GRACE", timedelta(seconds=-5))


def test_missing_altered_and_orphaned_files_are_found_and_a_backup_mends_them(
    dataset, own_store, tmp_path
):
    sample = add_sample(dataset, "scene", mask=box())
    orphan = blobs.name_of(blobs.put_bytes(b"named by nothing"))
    status, found = verify()
    assert (status, found["files"], paths(found["orphaned"])) == (0, 3, [orphan])

    backups.write(tmp_path / "backup", Reporter())
    mask = blobs.name_of(sample.ground_truth.mask.sha256)
    nir = blobs.name_of(sample.revision.spec["files"]["nir"])
    own_store.delete(nir)
    own_store.save(mask, ContentFile(b"other bytes"))
    status, found = verify()
    assert (status, paths(found["missing"]), paths(found["altered"])) == (1, [nir], [mask])
    assert "scene" in found["missing"][0]["used_by"]
    assert backups.write(tmp_path / "worse", Reporter())["damaged"] == sorted([mask, nir])
    with pytest.raises(UserError, match="only good copy"):
        backups.write(tmp_path / "backup", Reporter(), replace=True)

    status, found = verify("--repair", tmp_path / "backup")
    assert (status, found["repaired"]) == (0, sorted([mask, nir]))
    assert np.array_equal(sample.ground_truth.mask.labels(), box())


def test_cleaning_takes_an_undone_imports_files_and_nothing_that_is_named_anywhere(
    dataset, admin, tmp_path, no_grace
):
    sample = add_sample(dataset, "scene", mask=box())
    freeze(dataset, "0:0:1")
    for top in (1, 2):
        truth.set_ground_truth(truth.store_mask(sample, box(top=top), Mask.Origin.DRAWN), "fixed")
    batches.ingest(dataset, save(tmp_path / "in/mistake.png", texture(1)), Rule())
    run_queued_jobs()
    (mistake,) = dataset.samples.get(name="mistake").revision.spec["files"].values()
    batches.start_undo(dataset.imports.get(), admin)
    run_queued_jobs()
    deep = blobs.put_bytes(b"named only deep in a job's JSON")
    job = lifecycle.create("never.run", "A job", {"maps": [{"file": deep}]})
    JobContext(job, lifecycle.claim(job.pk)).save_checkpoint(save(tmp_path / "s.png", box()))
    lifecycle.cancel(job)

    status, found = verify("--clean")
    assert (status, found["removed"], found["orphaned"]) == (0, [blobs.name_of(mistake)], [])
    assert found["files"] == 2 + 3 + 2  # Views, masks, and the job's two.

    Job.objects.update(finished_at=timezone.now() - timedelta(days=31))
    assert [file.name for file in checking.clean()] == [blobs.name_of(deep)]


def test_a_picture_that_is_called_by_a_hash_is_no_missing_file(dataset):
    revision = add_sample(dataset, "scene").revision
    own = revision.spec["files"]["rgb"]
    revision.originals = [{"slot": "rgb", "name": f"{'a' * 64}.png", "sha256": own, "bytes": 1}]
    revision.save()
    assert checking.verify(Reporter())["missing"] == []


def test_a_young_orphan_is_left_for_the_row_that_may_be_coming():
    blobs.put_bytes(b"a mask on its way")
    assert checking.clean() == []


def test_nothing_stored_since_an_unfinished_job_began_is_removed(no_grace):
    job = lifecycle.create("never.run", "Days of training", {}, foreground=True)
    Job.objects.update(created_at=timezone.now() - timedelta(days=3))
    blobs.put_bytes(b"to be named when it ends")
    assert checking.clean() == []
    lifecycle.cancel(job)
    assert len(checking.clean()) == 1


def test_an_empty_database_does_not_clean_another_ones_store(no_grace):
    theirs = blobs.put_bytes(b"a year of work")
    Installation.objects.all().delete()
    with pytest.raises(UserError, match="Another database has used the store"):
        checking.clean()
    assert blobs.is_sound(theirs)


def test_a_database_refuses_a_store_that_is_not_its_own(own_store):
    startup.check_store()
    own_store.delete(startup.OWNERS + Installation.objects.get().name)
    with pytest.raises(UserError, match="Check MSOD_STORAGE_URL"):
        startup.check_store()
