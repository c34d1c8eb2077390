from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.editor import embedding
from annotation.models import WantedEmbedding
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext, execute
from msod_site.jobs.models import Job, Queue, Status
from msod_site.storage import blobs, cache
from tests.annotation.assist.tiny import save_tiny_sam
from tests.factories import add_sample, run_queued_jobs


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setenv("MSOD_WEIGHTS", str(tmp_path))
    monkeypatch.setattr(embedding, "LINGER_SECONDS", 0.1)
    return save_tiny_sam(tmp_path)


@pytest.fixture
def revisions(dataset):
    return [add_sample(dataset, f"embedded {number}").revision for number in range(3)]


def embedded(revisions, weights):
    return [cache.get(embedding.cache_key(each, weights)) is not None for each in revisions]


def test_one_job_serves_everyone_and_nothing_is_embedded_twice(dataset, revisions, weights):
    embedding.want(dataset, revisions[:2], weights)
    embedding.want(dataset, revisions[1:], weights)
    (job,) = run_queued_jobs()
    assert (job.status, job.queue, job.routine) == (Status.DONE, Queue.SHORT, True)
    assert all(embedded(revisions, weights))
    embedding.want(dataset, revisions, weights)
    assert not run_queued_jobs()


def test_an_image_on_screen_goes_first_and_a_waiting_job_gets_its_turn(dataset, revisions, weights):
    embedding.want(dataset, revisions[:2], weights)
    embedding.want(dataset, revisions[2:], weights)
    WantedEmbedding.objects.filter(revision=revisions[0]).update(place=2)
    job = Job.objects.get()
    waiting = lifecycle.create("an.import", "Import", {})
    Job.objects.filter(pk=waiting.pk).update(seen_at=timezone.now() - timedelta(seconds=5))

    execute(JobContext(job, lifecycle.claim(job.pk)))

    assert embedded(revisions, weights) == [False, False, True]
    lifecycle.cancel(waiting)
    run_queued_jobs()
    assert all(embedded(revisions, weights))


def test_an_unreadable_image_is_reported_and_the_rest_are_embedded(dataset, revisions, weights):
    lost = add_sample(dataset, "lost from the store").revision
    blobs.delete(lost.spec["files"]["rgb"])
    embedding.want(dataset, [lost, *revisions], weights)
    run_queued_jobs()
    assert all(embedded(revisions, weights))
    with pytest.raises(UserError):
        embedding.want(dataset, [lost], weights)


def test_damaged_weights_are_reported_instead_of_tried_over_and_over(dataset, revisions, weights):
    (weights / "model.safetensors").write_bytes(b"cut short")
    embedding.want(dataset, revisions, weights)
    run_queued_jobs()
    with pytest.raises(UserError, match="damaged"):
        embedding.want(dataset, revisions, weights)
    assert Job.objects.count() == 1


def test_only_an_admin_starts_the_download(dataset, admin, reviewer, client_of):
    url = reverse("annotation:download_segmenter", args=[dataset.pk])
    assert client_of(reviewer).post(url).status_code == 403
    assert client_of(admin).post(url).url == client_of(admin).post(url).url
    assert Job.objects.get().function == "annotation.editor.embedding.download"
