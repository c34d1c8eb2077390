"""Who may reach each route.

Each module here has `ROUTES`, and may have `rows(world)`, which returns more arguments for them.
"""

from typing import NamedTuple

from datasets.activity import start_job
from msod_site.jobs import lifecycle

VISITORS = ["anonymous", "outsider", "annotator", "reviewer", "admin"]
ANYONE, SIGNED_IN, ANNOTATOR, REVIEWER, ADMIN, SITE_ADMIN = range(6)


class Rule(NamedTuple):
    """The least visitor who gets through. None where the method is not offered."""

    get: int | None = None
    post: int | None = None
    query: str = ""
    args: dict[str, str] = {}
    """Arguments to take from `world` under another name."""


def cancelled_job(dataset):
    """For a row that must name a job."""
    job = start_job([dataset], "never.run", "A job", {})
    lifecycle.cancel(job)
    return job
