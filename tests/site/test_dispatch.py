"""Which worker gets a job, and what people are told when none can."""

import pytest
from django.urls import reverse

from datasets.activity import start_job
from msod_site.errors import UserError
from msod_site.home import home_id
from msod_site.jobs import dispatch, lifecycle, worker
from msod_site.jobs.models import Job, Queue, Worker
from tests.factories import person

pytestmark = pytest.mark.django_db


def running(name, *queues, home="elsewhere"):
    return Worker.objects.create(name=name, home=home, device="CPU", queues=queues)


def takers(job):
    return [each.name for each in dispatch.takers(job, dispatch.live_workers())]


def test_ordinary_workers_take_gpu_jobs_only_while_no_gpu_worker_answers():
    job = lifecycle.create("never.run", "Train", {}, queue=Queue.GPU)
    running("plain", "short", "long")
    running("graphics", "gpu")
    assert takers(job) == ["graphics"]
    Worker.objects.filter(name="graphics").update(seen_at="2020-01-01 00:00Z")
    assert takers(job) == ["plain"]


def test_a_job_that_needs_this_machines_files_goes_to_no_other():
    job = lifecycle.create("never.run", "Import", {}, here=True)
    running("far", "short")
    assert "machine where it was started" in dispatch.obstacle(job, dispatch.live_workers())
    running("near", home=home_id())
    assert takers(job) == ["near"]


def test_nothing_is_sent_again_while_every_taker_is_busy(django_capture_on_commit_callbacks):
    running("only", "long")
    first, _ = (lifecycle.create("never.run", "Train", {}, queue=Queue.LONG) for _ in range(2))
    lifecycle.claim(first.pk, "only")
    Job.objects.update(seen_at="2020-01-01 00:00Z")
    with django_capture_on_commit_callbacks() as sent:
        lifecycle.resend()
        lifecycle.cancel(first)
        lifecycle.resend()
    assert len(sent) == 1


def test_a_long_queue_is_sent_again_from_its_head_a_few_at_a_time():
    running("only", "short")
    jobs = Job.objects.bulk_create(Job(seen_at="2020-01-01 00:00Z") for _ in range(50))
    lifecycle.resend()
    sent = Job.objects.filter(seen_at__year__gt=2020).order_by("pk")
    assert list(sent) == jobs[: lifecycle.MOST_RESENT]


def test_one_job_at_a_time_has_a_turn_and_loses_it_with_its_attempt():
    first, second = (lifecycle.create("never.run", "Import", {}) for _ in range(2))
    turns = [lifecycle.take_turn(j.pk, lifecycle.claim(j.pk), "import") for j in (first, second)]
    assert turns == [True, False]
    lifecycle.lose(first.pk, 1, "Killed.")
    lifecycle.claim(first.pk)
    assert lifecycle.take_turn(second.pk, 1, "import")


def test_a_worker_offers_the_gpu_queue_only_with_a_gpu(monkeypatch):
    monkeypatch.setattr(worker, "_gpu", lambda: "")
    assert worker.this_worker(None).queues == ["short", "long"]
    for chosen, cause in (("gpu", "finds no GPU"), ("short,fast", '"fast" is not')):
        with pytest.raises(UserError, match=cause):
            worker.this_worker(chosen)
    monkeypatch.setattr(worker, "_gpu", lambda: "A card")
    assert (worker.this_worker(None).queues[-1], worker.this_worker("gpu").device) == (
        "gpu",
        "A card",
    )


def test_the_pages_say_when_no_worker_can_take_a_job(dataset, admin, outsider, client_of):
    job = start_job([dataset], "never.run", "Train on orchard", {}, queue=Queue.LONG)
    running("bench:1", "short")
    pages = [reverse("jobs:workers"), reverse("datasets:job", args=[dataset.pk, job.pk])]
    for url in pages:
        assert "None serves the long queue" in client_of(admin).get(url).text
    for viewer, sees in ((outsider, False), (person("site admin", is_superuser=True), True)):
        text = client_of(viewer).get(pages[0]).text
        assert "bench:1" in text and ("orchard" in text) == sees
    running("bench:2", "long")
    for url in pages:
        assert "No worker can take" not in client_of(admin).get(url).text
