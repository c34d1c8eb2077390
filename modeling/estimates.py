"""How long a run will take and how much memory it needs, on the workers' hardware."""

import os
import time
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from django.db.models import Q

from datasets.models import Version
from modeling.models import Run
from modeling.training import costs
from modeling.training.costs import Cost
from modeling.training.settings import FitSettings, quick
from modeling.training.settings.dcl import DCLSettings
from modeling.training.settings.fields import Settings
from modeling.training.settings.paper import CycleGANSettings, FCNSettings
from msod_site.jobs.dispatch import live_workers
from msod_site.jobs.models import Queue, Status

START_SECONDS = 10
SHARE_OF_PEAK = 0.8
"""What a training step reaches of a CPU's rate at multiplying large matrices."""
GPU_FLOPS = 1e13
"""A cautious rate for a GPU that has finished no run yet."""
PROCESS_BYTES = 500e6
FIT_FLOPS_A_SAMPLE = 1e10


class Estimate(NamedTuple):
    seconds: float
    bytes: float
    device: str
    from_runs: bool
    """Whether the rate is that of finished runs, rather than of a short test."""

    @property
    def gigabytes(self) -> float:
        return self.bytes / 1e9


def cost(
    settings: Settings, source: Version, target: Version | None = None, transductive: bool = False
) -> Cost:
    own = source.labelled["train"]
    other = 0 if target is None else target.size if transductive else target.counts["train"]
    if isinstance(settings, CycleGANSettings):
        return costs.cost_of(settings, max(source.counts["train"], other))
    if isinstance(settings, FCNSettings):
        return costs.cost_of(settings, own, adversarial=target is not None)
    if isinstance(settings, DCLSettings):
        return costs.cost_of(_like_dcl(settings), own)
    if isinstance(settings, FitSettings):
        return Cost(own * FIT_FLOPS_A_SAMPLE, PROCESS_BYTES)
    assert isinstance(settings, quick.QuickSettings | quick.AdaptSettings | quick.PairedSettings)
    views = sum({"rgb": 1, "pair": 2, "cube": 3}[kind] * n for kind, n in source.kinds.items())
    flops, held = quick.cost_of(settings, own + other, views=views / max(source.size, 1))
    return Cost(flops, held + PROCESS_BYTES)


def _like_dcl(settings: DCLSettings) -> FCNSettings:
    """DCL's last block works on four times FCN's cells, as an FCN's does on twice the side."""
    shared = ("weights", "width_divisor", "steps", "batch_size", "optimiser")
    return FCNSettings(
        branches=1,
        size=2 * settings.size,
        frozen_blocks=min(settings.frozen_blocks, 4),
        **{name: getattr(settings, name) for name in shared},
    )


def estimate(runs: Iterable[tuple[str, Cost]]) -> Estimate:
    """Of these recipes' runs, one after another."""
    workers = live_workers()
    gpu = next((worker for worker in workers if Queue.GPU in worker.queues), None)
    seconds, held, from_runs = 0.0, 0.0, True
    achieved = cache(partial(_achieved, on_cpu=gpu is None))
    for recipe, each in runs:
        rate = achieved(recipe)
        from_runs &= rate is not None
        seconds += START_SECONDS + each.flops / (rate or (GPU_FLOPS if gpu else _cpu_rate()))
        held = max(held, each.bytes)
    device = gpu.device if gpu else workers[0].device if workers else f"{os.cpu_count()} CPU cores"
    return Estimate(seconds, held, device, from_runs)


def _achieved(recipe: str, *, on_cpu: bool) -> float | None:
    """Operations a second in the recipe's latest runs that were long enough to tell."""
    done = Run.objects.filter(recipe=recipe, job__status=Status.DONE, flops__gt=0)
    # A resumed run's time is not its whole work's. One that waited for a part was claimed twice.
    done = done.filter(Q(job__attempt=1) | Q(job__attempt=2, job__parts__isnull=False))
    timed = [
        run
        for run in done.select_related("job").order_by("-pk")[:20]
        if run.job.seconds > 3 * START_SECONDS
        and (run.environment["hardware"]["device"] == "cpu") == on_cpu
    ][:3]
    seconds = sum(run.job.seconds - START_SECONDS for run in timed)
    return sum(run.flops for run in timed) / seconds if timed else None


@cache
def _cpu_rate() -> float:
    side = 768
    matrix, fastest = np.ones((side, side), np.float32), float("inf")
    for _ in range(4):
        started = time.perf_counter()
        matrix @ matrix
        fastest = min(fastest, time.perf_counter() - started)
    return SHARE_OF_PEAK * 2 * side**3 / fastest
