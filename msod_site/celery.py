"""The Celery app. `python -m msod_site.celery QUEUE` consumes one queue."""

import os
import signal
import sqlite3
import sys
import warnings
from contextlib import closing

import django
from celery import Celery
from celery.exceptions import SecurityWarning
from kombu.transport.sqlalchemy import Transport

from msod_site import services
from msod_site.processes import end_with_parent

RUN_JOB = "msod.run_job"
SLOTS = {"short": 2, "long": 1}
"""How many jobs of each queue a worker runs at once."""

# Not a transport option, because this transport hands those to SQLAlchemy, which refuses it.
Transport.polling_interval = 0.1

# Celery's Django fix-up would put the working folder, and any `datasets` in it, first on the path.
app = Celery("msod", include=["msod_site.jobs.tasks"], fixups=[])
app.conf.update(
    broker_url=services.REDIS_URL or f"sqla+sqlite:///{services.BROKER_FILE}",
    broker_connection_retry_on_startup=True,
    # Early acknowledgement: the job's row and the sweep recover lost work, not the broker.
    task_acks_late=False,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)


def declare_queues() -> None:
    """Make the broker's tables once, before several processes race to."""
    with app.connection_for_write() as connection:
        for name in SLOTS:
            app.amqp.queues[name](connection.default_channel).declare()


def drop_delivered_messages() -> None:
    """The SQL transport only hides a delivered message, and scans them all on every poll."""
    with closing(sqlite3.connect(services.BROKER_FILE)) as broker, broker:
        broker.execute("DELETE FROM kombu_message WHERE NOT visible")


def consume(queue: str) -> None:
    end_with_parent(signal.SIGTERM)
    os.nice(5)  # Pages come before jobs, from the first start on.
    django.setup()
    # Containers run as root, and its advice names an option that `msod` does not have.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    options = f"--pool threads --concurrency {SLOTS[queue]} --queues {queue} --hostname {queue}@%h"
    alone = "--without-gossip --without-mingle --without-heartbeat"
    app.worker_main(["--quiet", "worker", *options.split(), *alone.split()])


if __name__ == "__main__":
    # The tasks register with the importable module's app, not with this script's copy.
    from msod_site import celery

    celery.consume(sys.argv[1])
