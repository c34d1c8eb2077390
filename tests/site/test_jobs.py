from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from msod_site.errors import UserError
from msod_site.jobs import curves, foreground, lifecycle
from msod_site.jobs.context import JobContext, Stopped
from msod_site.jobs.models import Job, Status, Worker

pytestmark = pytest.mark.django_db


def create(name, foreground=False, **params):
    function = f"tests.site.job_functions.{name}"
    return lifecycle.create(function, name, params, foreground=foreground)


def now(job):
    return Job.objects.get(pk=job.pk)


def fall_silent(job):
    Job.objects.filter(pk=job.pk).update(seen_at=timezone.now() - timedelta(minutes=5))


def test_a_job_is_published_only_on_commit(django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks() as waiting:
        create("crash")
    assert len(waiting) == 1


def test_a_repeated_message_claims_nothing():
    job = create("crash")
    assert [lifecycle.claim(job.pk), lifecycle.claim(job.pk)] == [1, None]


def test_a_foreground_job_keeps_its_result_log_and_finite_curves():
    job = create("add", foreground=True, first=2, second=3)
    assert foreground.run(job)["sum"] == 5
    assert [line.text for line in job.log.all()] == ["adding"]
    assert curves.charts(job)[0]["lines"] == [{"label": "train", "x": [1], "y": [0.5]}]


def test_a_refusal_fails_the_job_with_its_cause_and_no_traceback():
    job = create("refuse", foreground=True)
    with pytest.raises(UserError, match=r"^The cause\.$"):
        foreground.run(job)
    assert now(job).status == Status.FAILED
    assert not job.log.exists()


def test_a_crash_keeps_its_traceback_in_the_log():
    job = create("crash", foreground=True)
    with pytest.raises(UserError, match="Unexpected ZeroDivisionError"):
        foreground.run(job)
    assert "Traceback" in job.log.get().text


def test_an_attempt_that_was_taken_over_can_write_nothing(tmp_path):
    job = create("crash")
    frozen = JobContext(job, lifecycle.claim(job.pk))
    fall_silent(job)
    lifecycle.sweep()
    assert lifecycle.claim(job.pk) == 2
    (tmp_path / "state").write_text("old")
    for write in (
        lambda: frozen.log("late"),
        lambda: frozen.progress(1, 1),
        lambda: frozen.scalars(1, {"loss": 1}),
        lambda: frozen.save_checkpoint(tmp_path / "state"),
    ):
        with pytest.raises(Stopped):
            write()
    frozen.finish({"from": "the frozen attempt"})
    assert (now(job).status, now(job).result, now(job).checkpoint) == (Status.RUNNING, {}, "")


def test_the_sweep_gives_up_after_three_lost_attempts():
    job = create("crash")
    while lifecycle.claim(job.pk):
        fall_silent(job)
        lifecycle.sweep()
    assert (now(job).status, now(job).attempt) == (Status.FAILED, 3)
    assert "stopped answering" in now(job).error


def test_the_sweep_sends_a_lost_message_again_and_leaves_live_jobs_alone(
    django_capture_on_commit_callbacks,
):
    Worker.objects.create(name="idle", queues=["short"])
    lost, alive = create("crash"), create("crash")
    lifecycle.claim(alive.pk)
    fall_silent(lost)
    with django_capture_on_commit_callbacks() as sent:
        lifecycle.sweep()
        lifecycle.sweep()
    assert len(sent) == 1
    assert now(alive).status == Status.RUNNING


def test_a_cancelled_job_keeps_its_last_checkpoint_for_a_retry(tmp_path):
    job = create("crash")
    context = JobContext(job, lifecycle.claim(job.pk))
    names = []
    for text in ("one", "two"):
        (tmp_path / "state").write_text(text)
        context.save_checkpoint(tmp_path / "state")
        names.append(job.checkpoint)
    lifecycle.cancel(job)
    lifecycle.retry(job)
    assert JobContext(now(job), lifecycle.claim(job.pk)).load_checkpoint().read_text() == "two"
    assert not default_storage.exists(names[0])


def test_a_corrupt_checkpoint_is_not_resumed_from(tmp_path):
    job = create("crash")
    context = JobContext(job, lifecycle.claim(job.pk))
    (tmp_path / "state").write_text("step 1")
    context.save_checkpoint(tmp_path / "state")
    context.load_checkpoint().write_text("step 9")
    default_storage.save(job.checkpoint, ContentFile(b"step 9"))
    assert context.load_checkpoint() is None
    assert "from the beginning" in job.log.get().text


def test_a_command_follows_a_job_that_a_worker_holds_and_does_not_run_it_too(monkeypatch):
    job = create("crash")
    attempt = lifecycle.claim(job.pk, "a worker")
    monkeypatch.setattr("time.sleep", lambda _: lifecycle.finish(job.pk, attempt, {"by": "it"}))
    assert foreground.run(now(job)) == {"by": "it"}
