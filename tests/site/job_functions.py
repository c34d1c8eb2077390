"""Jobs for the tests to run. A real worker imports this module by its dotted name."""

import os
import signal
import time
from pathlib import Path

from django.utils.module_loading import import_string

from datasets.models import Mask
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


def write_once(job, folder):
    """Checkpoints, waits until it is let go, then makes its one write."""
    state = blobs.scratch() / "state"
    state.write_text(f"attempt {job.attempt}")
    earlier = job.load_checkpoint()
    resumed = earlier and earlier.read_text()
    job.save_checkpoint(state)
    Path(folder, f"pid-{job.attempt}").write_text(str(os.getpid()))
    while not Path(folder, f"go-{job.attempt}").exists():
        time.sleep(0.05)
    with job.atomic():
        job.job.points.create(step=job.attempt, values={})
        job.finish({"resumed": resumed})


def store(job, megabytes):
    return {"sha256": blobs.put_bytes(bytes(megabytes * 2**20))}


def measure(job, mask_id):
    return {"area": int(Mask.objects.get(pk=mask_id).labels().sum())}


def die_at_the_first_finish(job, function, params):
    """Runs another job's function, and is killed with all its writes made and none committed."""
    if job.attempt == 1:
        job.finish = lambda result: os.kill(os.getpid(), signal.SIGKILL)
    return import_string(function)(job, **params)
