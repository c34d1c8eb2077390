"""The Celery app. `python -m msod_site.celery WORKER LANE QUEUE...` is one lane of a worker."""

import os
import signal
import sys
import warnings

from celery import Celery
from celery.exceptions import SecurityWarning
from kombu.exceptions import OperationalError

from msod_site import services
from msod_site.errors import UserError
from msod_site.processes import end_with_parent, start_django

RUN_JOB = "msod.run_job"
WORKER_VARIABLE = "_MSOD_WORKER"

# Celery's Django fix-up would put the working folder, and any `datasets` in it, first on the path.
app = Celery("msod", include=["msod_site.jobs.tasks"], fixups=[])
app.conf.update(
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # Early acknowledgement: the job's row and the sweep recover lost work, not the broker.
    task_acks_late=False,
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
if services.REDIS_URL:
    app.conf.update(
        broker_url=services.REDIS_URL,
        # A page must not hang while Redis is away.
        broker_transport_options={"socket_connect_timeout": 1, "socket_timeout": 5},
        # A busy worker must leave the next job to an idle one.
        worker_disable_prefetch=True,
    )
else:
    # Nothing listens at that address, but kombu warns if there is none.
    app.conf.update(broker_transport="msod_site.jobs.broker:Transport", broker_url="localhost")


def check_broker() -> None:
    with app.connection_for_write() as connection:
        try:
            connection.ensure_connection(max_retries=1)
        except OperationalError as error:
            raise UserError(f"The broker can't be reached: {error}") from error


def consume(worker: str, lane: str, *queues: str) -> None:
    end_with_parent(signal.SIGTERM)
    os.nice(5)  # Pages come before jobs, from the first start on.
    os.environ[WORKER_VARIABLE] = worker
    # Celery writes its own shutdown lines there, however quiet it is told to be.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    start_django()
    from msod_site.jobs.models import SLOTS

    # Containers run as root, and its advice names an option that `msod` does not have.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    options = f"--pool threads --concurrency {SLOTS[lane]} --queues {','.join(queues)}"
    alone = f"--hostname {lane}@%h --without-gossip --without-mingle --without-heartbeat"
    app.worker_main(["--quiet", "worker", *options.split(), *alone.split()])


if __name__ == "__main__":
    # The tasks register with the importable module's app, not with this script's copy.
    from msod_site import celery

    celery.consume(*sys.argv[1:])
