"""Jobs for the tests to run. A real worker imports this module by its dotted name."""

import os
import time
from pathlib import Path

from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.models import Job
from msod_site.storage import blobs


def add(job, first, second):
    job.log("adding")
    job.scalars(1, {"loss/train": 0.5, "loss/bad": float("nan")})
    return {"sum": first + second, "pid": os.getpid()}


def refuse(job):
    raise UserError("The cause.")


def crash(job):
    return 1 / 0


def die(job):
    os._exit(7)


def hold(job, folder):
    """Checkpoints, says its process id, and runs until stopped. A second attempt resumes."""
    if checkpoint := job.load_checkpoint():
        return {"resumed": checkpoint.read_text()}
    state = blobs.scratch() / "state-of-hold"
    state.write_text("step 1")
    job.save_checkpoint(state)
    Path(folder, "pid").write_text(str(os.getpid()))
    time.sleep(120)  # Silent, as in one long library call: only the worker can stop it.
    return {}


def gather(job, parts=(), shared=()):
    """Creates a job for each (name, params), waits for them and the shared ones, and adds up."""
    with job.atomic():
        if not job.job.children.exists():
            for name, params in parts:
                lifecycle.create(f"{__name__}.{name}", name, params)
    waited = Job.objects.filter(pk__in=shared) | job.job.children.all()
    job.wait_for(list(waited))
    return {"sum": sum(part.result["sum"] for part in waited.all())}


def fail_once(job):
    if job.attempt == 1:
        raise UserError("The cause.")
    return {"sum": 10}
