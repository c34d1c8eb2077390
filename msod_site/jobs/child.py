"""The fresh process in which a worker runs one attempt: `python -m ... JOB ATTEMPT`."""

import os
import sys
import threading

import django


def _exit_with_parent() -> None:
    """The worker holds the other end of stdin, so it closes however the worker dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(job_id: int, attempt: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    django.setup()
    from msod_site.jobs.context import JobContext, execute
    from msod_site.jobs.models import Job, Queue

    job = Job.objects.get(pk=job_id)
    if job.queue == Queue.LONG and hasattr(os, "nice"):
        os.nice(10)  # Training yields the processor to people using the site.
    execute(JobContext(job, attempt))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
