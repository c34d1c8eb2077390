"""The transaction of the requests that a whole team makes at once."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import OperationalError, connection, transaction


@contextmanager
def in_turn() -> Iterator[None]:
    """`transaction.atomic`, after waiting in line.

    SQLite's writers sleep ever longer between tries, so its lock lies idle while they starve. A
    file lock passes to the next at once. It only orders them: the database still keeps them apart.
    """
    with ExitStack() as stack:
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            line = stack.enter_context((settings.HOME / "writers.lock").open("a"))
            deadline = time.monotonic() + connection.settings_dict["OPTIONS"]["timeout"]
            fcntl.flock(line, fcntl.LOCK_EX)
            if time.monotonic() > deadline:  # Or behind a stuck writer, the timeouts would add up.
                raise OperationalError("database is locked")
        with transaction.atomic():
            yield
