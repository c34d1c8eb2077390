import numpy as np

from datasets import tags, truth
from datasets.importing import batches
from datasets.models import Mask
from tests.annotation.gaze.looks import fixations
from tests.factories import box, freeze, run_queued_jobs, save, set_fixations, texture


def undo_last(dataset, admin):
    batches.start_undo(dataset.imports.latest("pk"), admin)
    (job,) = run_queued_jobs()
    return job.result["undone"]


def test_undoing_removes_what_was_added_and_it_can_be_imported_again(
    ingest, dataset, admin, tmp_path
):
    save(tmp_path / "1.png", texture(1))
    save(tmp_path / "1_mask.png", box())
    ingest()
    assert undo_last(dataset, admin) == {"removed": 1}
    assert not dataset.samples.exists()
    assert [(each.actor, each.subject) for each in dataset.audit.order_by("pk")] == [
        ("", "1"),
        ("admin", "1"),
    ]
    assert ingest()["added"] == 1


def test_frozen_and_labelled_samples_are_archived_not_removed(ingest, dataset, admin, tmp_path):
    for name in ("frozen", "drawn", "unused"):
        save(tmp_path / f"{name}.png", texture(name))
    save(tmp_path / "frozen_mask.png", box())
    ingest()
    freeze(dataset)
    truth.store_mask(dataset.samples.get(name="drawn"), box(), Mask.Origin.DRAWN, admin).save()
    assert undo_last(dataset, admin) == {"removed": 1, "archived": 2}
    assert dict(dataset.samples.values_list("name", "archived")) == {"frozen": True, "drawn": True}
    ingest()
    assert dataset.samples.filter(archived=False).count() == 3


def test_gaze_and_labels_that_were_imported_since_are_not_deleted(ingest, dataset, admin, tmp_path):
    for name in ("gazed", "rated", "true"):
        save(tmp_path / f"{name}.png", texture(name))
    ingest()
    gazed, rated, true = dataset.samples.order_by("name")
    set_fixations(gazed, fixations(("O01", 1, 1, 100)), 2)
    truth.store_mask(rated, box(), Mask.Origin.IMPORTED, admin).save()
    truth.set_ground_truth(truth.store_mask(true, box(), Mask.Origin.IMPORTED, None), "imported")
    assert undo_last(dataset, admin) == {"archived": 3}


def test_undoing_restores_files_and_masks_but_not_over_later_work(ingest, dataset, admin, tmp_path):
    save(tmp_path / "1.png", texture("right"))
    save(tmp_path / "1_mask.png", box())
    ingest()
    save(tmp_path / "1.png", texture("wrong"))
    save(tmp_path / "1_mask.png", box(top=0))
    ingest(tags={"scene": "indoor"})
    tags.set_tags(dataset, dataset.samples.all(), {"scene": "outdoor"})
    undo_last(dataset, admin)
    sample = dataset.samples.get()
    assert np.array_equal(sample.revision.scene().rgb(), texture("right"))
    assert np.array_equal(sample.ground_truth.mask.labels(), box())
    assert sample.tags == {"scene": "outdoor"}
