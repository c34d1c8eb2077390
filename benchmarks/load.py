"""Saving under load: 25 clients against a real `msod serve` on SQLite, on the same cores."""

import time

import django
import numpy as np

from benchmarks.rows import Row, at_least, at_most

CLIENTS, SECONDS, SHAPE = 25, 30, (480, 640)
PEER_SAVES_A_SECOND, PEER_P95 = 10.7, 4.3
"""Label Studio's, with as many clients."""


def rows(seconds: float = SECONDS) -> list[Row]:
    django.setup()
    from django.conf import settings
    from django.core.management import call_command

    from tests.live import Site

    call_command("migrate", verbosity=0)
    with Site(settings.HOME) as site:
        _warm_up(site.port)
        return [
            *_flat_out("Autosaves", site.port, seconds, drafts=10**9, samples=100),
            *_during_training(site.port, seconds / 2),
            *_flat_out("Submissions, merged meanwhile", site.port, seconds, drafts=0, samples=3000),
        ]


def _warm_up(port: int) -> None:
    """Each of the server's processes imports the imaging libraries on first use."""
    from tests.live import wait_for
    from tests.saving import crowd, saving

    savers = crowd("warm-up", 8, 200)
    with saving(savers, port):
        wait_for(lambda: all(len(saver.acknowledged) > 3 for saver in savers), 300)


def _flat_out(name: str, port: int, seconds: float, *, drafts: int, samples: int) -> list[Row]:
    rate, p95, errors, lost = _measure(name, port, seconds, drafts, samples)
    name = f"{name}, {CLIENTS} clients for {seconds:g} s"
    return [
        at_least(f"{name}: rate", rate, 100, "saves/s", PEER_SAVES_A_SECOND),
        at_most(f"{name}: p95", p95, 0.4, "s", PEER_P95),
        at_most(f"{name}: errors", errors, 0, ""),
        at_most(f"{name}: acknowledged and not read back", lost, 0, ""),
    ]


def _during_training(port: int, seconds: float) -> list[Row]:
    from datasets.catalogue import create_dataset
    from modeling.launch import start_training
    from msod_site.jobs import lifecycle
    from msod_site.jobs.models import Status
    from tests.factories import add_sample, box, freeze
    from tests.live import wait_for

    dataset = create_dataset("training")
    for number in range(20):
        add_sample(dataset, str(number), mask=box(left=number))
    endless = {"backbone": "scratch", "steps": 100_000}
    job = start_training("quick", freeze(dataset), settings=endless).job
    wait_for(job.points.exists, 300)
    name = f"Four autosaves to a submission, {CLIENTS} clients, during training"
    _, p95, errors, lost = _measure("busy", port, seconds, 4, 1000)
    job.refresh_from_db()
    assert job.status == Status.RUNNING, job.error
    lifecycle.cancel(job)
    time.sleep(5)  # For its process to go.
    return [
        at_most(f"{name}: p95", p95, 0.5, "s"),
        at_most(f"{name}: errors and lost saves", errors + lost, 0, ""),
    ]


def _measure(
    name: str, port: int, seconds: float, drafts: int, samples: int
) -> tuple[float, float, int, int]:
    """Saves a second, their p95, and how many failed and were lost."""
    from tests.saving import crowd, saves, saving

    savers = crowd(name.split(",")[0], CLIENTS, samples, shape=SHAPE, raters=5, drafts=drafts)
    started = time.perf_counter()
    with saving(savers, port):
        time.sleep(seconds)
    rate = saves(savers) / (time.perf_counter() - started)
    p95 = float(np.percentile([each for saver in savers for each in saver.seconds], 95))
    errors = sum(len(saver.errors) for saver in savers)
    return rate, p95, errors, sum(len(saver.lost()) for saver in savers)
