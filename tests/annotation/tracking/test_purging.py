import pytest
from django.urls import reverse

from annotation import review
from annotation.models import Item, Viewing
from annotation.submissions import submit
from annotation.tracking import batches, observers
from annotation.tracking.purging import start_purge
from datasets.versions.export import start_download, start_export
from modeling.evaluating.launch import start_evaluation
from msod_site.errors import UserError
from msod_site.jobs import foreground
from msod_site.storage import blobs, cache
from tests.annotation.gaze.looks import fixations, write_export
from tests.annotation.tracking.study import LOOKS, SECOND, fresh, gaze_turn
from tests.factories import add_sample, freeze, run_queued_jobs, set_fixations
from tests.modeling.evaluating.support import FT


def purge(dataset, pseudonym, user=None):
    return foreground.run(start_purge(dataset, pseudonym, user, foreground=True))


def test_a_purge_leaves_nothing_of_the_observer_and_flags_what_used_them(
    dataset, scene, bring, propose, admin, tmp_path, django_capture_on_commit_callbacks
):
    before = freeze(dataset, "0:0:1")
    bring()
    propose()
    accepted = review.pick(gaze_turn(scene), admin)
    submit(review.start_correction(scene, admin, accepted.mask), SECOND)
    version, old = freeze(dataset, "0:0:1"), fresh(scene).fixations.sha256
    start_download(version, admin)
    run_queued_jobs()
    zipped, frozen_hash = version.exports.get().sha256, version.hash
    waiting = batches.from_path(dataset, write_export(tmp_path / "late.csv", LOOKS))
    cache.put("a picture", b"made from gaze")
    (gone,) = observers.find_observers(dataset, "participant-x")

    with django_capture_on_commit_callbacks(execute=True):
        result = purge(dataset, gone.pseudonym, admin)

    assert (result["samples"], result["ground_truth"], result["versions"]) == (1, 2, 1)
    assert version.entries.get().fixations.points().duration_ms.tolist() == [300]
    assert not (blobs.is_sound(old) or blobs.is_sound(zipped) or waiting.staging.exists())
    assert not (cache.get("a picture") or Viewing.objects.filter(observer=gone))
    flags = {truth.method: bool(truth.purged_at) for truth in scene.truths.all()}
    assert flags == {"imported": False, "from gaze": True, "corrected": True}
    version.refresh_from_db()
    before.refresh_from_db()
    assert (bool(version.purged_at), before.purged_at, version.hash) == (True, None, frozen_hash)
    entry = dataset.audit.get(topic="purge")
    assert (entry.actor, entry.subject) == ("admin", gone.pseudonym)

    assert review.restore(accepted, admin).purged_at
    assert "an observer who was purged" in freeze(dataset).warnings[0]
    assert bring()["dropped"] == bring(group="spring")["dropped"] == {"withdrawn": 2}
    assert fresh(scene).fixations.count == 1


def test_a_purge_takes_back_a_mask_that_waits_for_review(dataset, scene, propose):
    set_fixations(scene, fixations(("simulated-1", 10, 10, 100)), 2)
    other = add_sample(dataset, "other")
    kept = set_fixations(other, fixations(("simulated-2", 10, 10, 100)), 2)
    propose()
    with pytest.raises(UserError, match="no observer"):
        purge(dataset, "simulated-3")
    purge(dataset, "simulated-1")
    assert (fresh(scene).fixations, scene.items.get().state) == (None, Item.State.DROPPED)
    assert len(kept.points()) == 1


def test_a_version_that_a_purge_left_without_fixations_still_exports_and_evaluates(
    dataset, admin, client_of, tmp_path
):
    set_fixations(add_sample(dataset, "bare", mask=None), fixations(("simulated-1", 9, 9, 100)), 2)
    version = freeze(dataset, "0:0:1")
    purge(dataset, "simulated-1")
    version.refresh_from_db()
    for format in ("folders", "archive"):
        foreground.run(start_export(version, tmp_path / format, format=format, foreground=True))
    evaluation = start_evaluation(FT, version)
    assert {job.status for job in run_queued_jobs()} == {"done"}
    assert evaluation.results.get().scores == {}
    for url in (evaluation.get_absolute_url(), reverse("annotation:gaze", args=[dataset.pk])):
        assert client_of(admin).get(url).status_code == 200
