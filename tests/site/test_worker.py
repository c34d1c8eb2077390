"""Jobs on the real Celery worker."""

import os
import signal

from msod_site.jobs import lifecycle
from msod_site.jobs.models import Job, Queue, Status
from tests.live import is_running, wait_for


def start(name, queue=Queue.SHORT, **params):
    return lifecycle.create(f"tests.site.job_functions.{name}", name, params, queue=queue)


def ended(job):
    return wait_for(lambda: Job.objects.filter(pk=job.pk, finished_at__isnull=False).first())


def holding(folder):
    job = start("hold", Queue.LONG, folder=str(folder))
    return job, int(wait_for(lambda: (folder / "pid").exists() and (folder / "pid").read_text()))


def test_short_jobs_run_in_fresh_processes_while_a_long_one_holds_its_queue(site, tmp_path):
    long_job, pid = holding(tmp_path)
    results = [ended(job).result for job in [start("add", first=1, second=n) for n in (1, 2)]]
    assert [result["sum"] for result in results] == [2, 3]
    assert results[0]["pid"] != results[1]["pid"]

    lifecycle.cancel(long_job)
    wait_for(lambda: not is_running(pid))
    assert ended(long_job).status == Status.CANCELLED


def test_a_killed_child_resumes_from_its_checkpoint(site, tmp_path):
    job, pid = holding(tmp_path)
    os.kill(pid, signal.SIGKILL)
    assert (ended(job).result, ended(job).attempt) == ({"resumed": "step 1"}, 2)
    assert not list(site.home.glob("scratch/*/state-of-hold"))


def test_a_child_that_keeps_dying_fails_with_the_cause(site):
    job = ended(start("die"))
    assert (job.status, job.attempt) == (Status.FAILED, 3)
    assert "exit status 7" in job.error


def test_stopping_hands_a_job_back_and_the_next_start_carries_on(site, tmp_path):
    job, pid = holding(tmp_path)
    earlier = len(site.output)
    os.killpg(site.process.pid, signal.SIGINT)  # Ctrl+C reaches the whole group.
    assert site.process.wait(30) == 0
    assert not is_running(pid)
    assert "Traceback" not in site.output[earlier:]
    assert Job.objects.filter(pk=job.pk, status=Status.QUEUED, losses=0).exists()
    site.start()
    assert ended(job).result == {"resumed": "step 1"}
