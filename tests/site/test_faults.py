"""Real processes meet real faults. No acknowledged save is lost, and each job ends once."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
from django.conf import settings
from django.core.files import File
from django.db import connection, transaction

from datasets.activity import start_job
from datasets.importing import batches
from datasets.importing.rule import Rule
from datasets.models import Version
from datasets.versions.freeze import start_freeze
from msod_site import services
from msod_site.jobs import dispatch, lifecycle
from msod_site.jobs.models import Job, Status
from msod_site.recovery import references
from msod_site.storage import blobs, files
from tests import team
from tests.factories import add_sample, box, save, texture
from tests.live import Worker, environment_of, family, is_running, msod, wait_for
from tests.saving import crowd, saves, saving
from tests.site.test_worker import ended, start

IMPATIENT = {"MSOD_SILENCE_SECONDS": "4"}


@pytest.fixture
def launch(shared_site, transactional_db):
    """Starts workers on the test's installation, with no other worker to take their jobs."""
    shared_site.stop()
    started = []

    def run(**environment):
        started.append(Worker(settings.HOME, "--queues", "short", **environment).start())
        return started[-1]

    yield run
    for each in started:
        if each.running:
            kill(each)


def kill(worker):
    worker.signal_all(signal.SIGKILL)
    worker.process.wait()


def pid_of(folder, attempt):
    path = folder / f"pid-{attempt}"
    return int(wait_for(lambda: path.exists() and path.read_text()))


def writes(job):
    return list(job.points.values_list("step", flat=True))


def more_saves(savers, count=10):
    goal = saves(savers) + count
    wait_for(lambda: saves(savers) >= goal)


def none_lost(savers):
    return saves(savers) and not any(saver.lost() for saver in savers)


@contextmanager
def between_writes():
    """SQLite can't take its lock back from a frozen process, so freeze one that has none."""
    with transaction.atomic(), closing(sqlite3.connect(services.BROKER_FILE, timeout=60)) as broker:
        broker.execute("BEGIN EXCLUSIVE")
        yield


def test_a_repeated_message_runs_a_job_once(site, tmp_path):
    job = start("write_once", folder=str(tmp_path))
    for _ in range(3):
        dispatch.send(job.pk)
    pid_of(tmp_path, 1)
    (tmp_path / "go-1").touch()
    ended(job)
    dispatch.send(job.pk)
    ended(start("add", first=1, second=1))  # Behind the repeats in the queue.
    assert (ended(job).attempt, writes(job)) == (1, [1])


def test_saves_go_on_during_an_import_whose_process_is_killed(site, dataset, tmp_path):
    for number in range(240):
        save(tmp_path / f"{number}.png", texture(number))
    savers = crowd("labelling", 2, 3000, raters=2)
    job = batches.ingest(dataset, tmp_path, Rule())
    pid = int(wait_for(lambda: process_of(site, f"jobs.child {job.pk} ")))
    with saving(savers, site.port):
        wait_for(dataset.samples.exists)
        with transaction.atomic(), suppress(ProcessLookupError):
            stored = dataset.samples.count()
            os.kill(pid, signal.SIGKILL)
        before = saves(savers)
        job = ended(job)
    assert saves(savers) > before and none_lost(savers)
    assert not any(saver.errors for saver in savers)
    assert job.status == Status.DONE and (job.attempt == 2 or stored == 240)
    assert dataset.samples.count() == dataset.imports.get().changes.count() == 240


def process_of(site, words):
    for pid in family(site.process.pid):
        command = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True)
        if words.encode() in command.stdout:
            return pid
    return None


@pytest.mark.skipif(team.RUNNING, reason="the servers' disks are not the site's")
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_a_full_disk_refuses_saves_and_fails_a_job_with_its_cause_until_there_is_room(site):
    """A limit on the size of files stands in for the disk: writes fail part of the way."""

    def room(size):
        for pid in family(site.process.pid):
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    savers = crowd("labelling", 2, 3000, raters=2)
    try:
        before = references.stored()
        room(48 * 2**20)
        job = ended(start("store", megabytes=50))
        assert (job.status, job.error) == (Status.FAILED, "File too large")
        assert references.stored() == before
        with saving(savers, site.port):
            more_saves(savers)
            room(100)
            wait_for(lambda: all(saver.errors for saver in savers))
            room(resource.RLIM_INFINITY)
            more_saves(savers)
    finally:
        room(resource.RLIM_INFINITY)
    assert none_lost(savers)
    lifecycle.retry(job)
    assert len(blobs.read_bytes(ended(job).result["sha256"])) == 50 * 2**20
    blobs.delete(ended(job).result["sha256"])


def test_a_corrupt_file_fails_a_job_and_a_command_with_its_name(site, dataset, tmp_path):
    sample = add_sample(dataset, "scene", mask=box())
    assert ended(start_freeze(dataset, "0:0:1")).status == Status.DONE
    name = blobs.name_of(sample.ground_truth.mask.sha256)
    other = add_sample(dataset, "other", mask=box(top=1)).ground_truth.mask
    with blobs.local_path(other.sha256).open("rb") as a_sound_but_wrong_mask:
        files.store().save(name, File(a_sound_but_wrong_mask))
    params = {"mask_id": sample.ground_truth.mask_id}
    job = ended(start_job([dataset], "tests.site.job_functions.measure", "Measure", params))
    assert (job.status, job.result) == (Status.FAILED, {})
    assert f"{name} is corrupt" in job.error
    export = msod(settings.HOME, "export", "orchard", tmp_path / "out")
    assert export.returncode == 1 and f"{name} is corrupt" in export.stderr
    assert not list(tmp_path.rglob("*.png"))


def test_a_killed_web_server_leaves_no_process_and_is_started_again(site):
    savers = crowd("labelling", 2, 3000, raters=2)
    server = family(process_of(site, "msod_site.web"))
    with saving(savers, site.port):
        more_saves(savers)
        os.kill(server[0], signal.SIGKILL)
        wait_for(lambda: not any(map(is_running, server)))
        more_saves(savers)
    assert none_lost(savers)


def test_a_site_killed_in_mid_save_with_its_worker_loses_nothing(site, tmp_path):
    savers = crowd("labelling", 4, 3000, raters=4)
    job = start("write_once", folder=str(tmp_path))
    pid_of(tmp_path, 1)
    (tmp_path / "go-2").touch()
    with saving(savers, site.port):
        more_saves(savers, 30)
        kill(site)
    assert none_lost(savers)
    site.start()
    with saving(savers, site.port):
        more_saves(savers)
    assert none_lost(savers)
    assert (ended(job).result, writes(job)) == ({"resumed": "attempt 1"}, [2])
    assert "was killed" in job.log.get().text
    assert not list(settings.HOME.glob(f"scratch/attempt-{job.pk}-1-*"))


def test_a_freeze_killed_before_its_commit_shows_no_version(site, dataset):
    add_sample(dataset, "scene", mask=box())
    with transaction.atomic():
        job = start_freeze(dataset, "0:0:1")
        params = {"function": job.function, "params": job.params}
        function = "tests.site.job_functions.die_at_the_first_finish"
        Job.objects.filter(pk=job.pk).update(function=function, params=params)
    job = ended(job)
    assert (job.status, job.attempt) == (Status.DONE, 2)
    assert [(each.number, each.entries.count()) for each in Version.objects.all()] == [(1, 1)]


def test_a_frozen_worker_that_wakes_after_another_took_over_writes_nothing(launch, tmp_path):
    frozen = launch(**IMPATIENT)
    job = start("write_once", folder=str(tmp_path))
    first = pid_of(tmp_path, 1)
    with between_writes():
        frozen.signal_all(signal.SIGSTOP)
    successor = launch(**IMPATIENT)
    pid_of(tmp_path, 2)
    (tmp_path / "go-1").touch()
    frozen.signal_all(signal.SIGCONT)
    wait_for(lambda: not is_running(first))
    assert writes(job) == []
    (tmp_path / "go-2").touch()
    job = ended(job)
    assert (job.worker, job.result, writes(job)) == (successor.name, {"resumed": "attempt 1"}, [2])


def test_a_redis_restart_that_loses_its_queue_loses_no_job(servers, launch, tmp_path):
    (port,) = team.free_ports(1)
    own = {"MSOD_REDIS_URL": f"redis://127.0.0.1:{port}"}
    create = (
        "import django; django.setup(); from tests.site.test_worker import start;"
        "print(start('add', first=1, second=2).pk)"
    )

    def queued_job():
        environment = environment_of(settings.HOME, DJANGO_SETTINGS_MODULE="msod_site.settings")
        command = [sys.executable, "-c", create]
        return Job.objects.get(pk=int(subprocess.check_output(command, env=environment | own)))

    with team.redis_server(port, tmp_path):
        worker = launch(**own, **IMPATIENT)
        assert ended(queued_job()).status == Status.DONE
        with between_writes():
            worker.signal_all(signal.SIGSTOP)
        lost = [queued_job(), queued_job()]
    never_sent = queued_job()
    with team.redis_server(port, tmp_path):
        worker.signal_all(signal.SIGCONT)
        jobs = [ended(job) for job in (*lost, never_sent)]
    assert [(job.result["sum"], job.attempt) for job in jobs] == [(3, 1)] * 3


def test_postgresql_cuts_off_a_process_that_froze_while_writing(servers, launch, dataset):
    code = (
        "import django, os, signal; django.setup();"
        "from django.db import transaction; from datasets.models import Dataset\n"
        "with transaction.atomic():\n"
        " Dataset.objects.update(description='late'); print(flush=True)\n"
        " os.kill(os.getpid(), signal.SIGSTOP)"
    )
    environment = environment_of(
        settings.HOME, DJANGO_SETTINGS_MODULE="msod_site.settings", MSOD_SILENCE_SECONDS="2"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        frozen = stack.enter_context(
            subprocess.Popen([sys.executable, "-c", code], env=environment, **pipes)
        )
        stack.callback(frozen.send_signal, signal.SIGCONT)
        frozen.stdout.readline()
        add_sample(dataset, "written meanwhile")
    dataset.refresh_from_db()
    assert (frozen.returncode, dataset.description) == (1, "")


def test_the_site_and_its_worker_outlive_their_connections_to_postgresql(servers, site, tmp_path):
    savers = crowd("labelling", 2, 3000, raters=2)
    job = start("write_once", folder=str(tmp_path))
    pid_of(tmp_path, 1)
    with saving(savers, site.port), connection.cursor() as cursor:
        more_saves(savers)
        cursor.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        more_saves(savers)
    for attempt in (1, 2):
        (tmp_path / f"go-{attempt}").touch()
    wait_for(lambda: writes(job), 150)  # At worst it waits out the silence, and is swept.
    assert (ended(job).status, len(writes(job))) == (Status.DONE, 1)
    assert none_lost(savers)
