"""A worker: one Celery process per queue, so that training never holds up an import."""

import logging
import time
from collections.abc import Callable

from msod_site import celery
from msod_site.jobs import lifecycle
from msod_site.processes import python_module, supervise
from msod_site.storage import cache

logger = logging.getLogger(__name__)
CHORES: dict[Callable[[], None], float] = {
    lifecycle.sweep: 5,
    cache.trim: 300,
    celery.drop_delivered_messages: 3600,
}
"""Seconds between the runs of each."""


def work(
    beside: dict[str, list[str]] | None = None, on_tick: Callable[[], None] = lambda: None
) -> None:
    """Run jobs, and any other commands given, until told to stop."""
    celery.declare_queues()
    due = dict.fromkeys(CHORES, time.monotonic() + 5)

    def tick() -> None:
        on_tick()
        for chore, seconds in CHORES.items():
            if time.monotonic() >= due[chore]:
                due[chore] = time.monotonic() + seconds
                try:
                    chore()
                except Exception:
                    logger.exception("%s failed, and will be tried again", chore.__name__)

    consumers = {
        f"worker for {queue} jobs": python_module("msod_site.celery", queue)
        for queue in celery.SLOTS
    }
    supervise((beside or {}) | consumers, tick)
