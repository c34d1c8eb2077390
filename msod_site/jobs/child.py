"""The fresh process in which a worker runs one attempt: `python -m ... JOB ATTEMPT`."""

import os
import signal
import sys

from msod_site.processes import end_with_parent, start_django


def main(job_id: int, attempt: int) -> None:
    end_with_parent(signal.SIGKILL)
    start_django()
    from msod_site.jobs.context import JobContext, execute
    from msod_site.jobs.models import Job, Queue

    job = Job.objects.get(pk=job_id)
    if job.queue != Queue.SHORT:
        os.nice(5)  # Training yields the processor to short jobs too.
    execute(JobContext(job, attempt))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
