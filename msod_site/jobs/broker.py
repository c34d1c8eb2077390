"""Celery's transport where there is no Redis: one table in an SQLite file.

Kombu's own for SQL takes a write lock and several ORM queries at every poll, which keeps an idle
worker busy, and every process that starts a job would wait for SQLAlchemy to load.
"""

import json
import sqlite3
from functools import cached_property
from queue import Empty
from typing import Any

from kombu.transport import virtual

from msod_site import services

TABLE = """
CREATE TABLE IF NOT EXISTS message (id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT, body TEXT);
CREATE INDEX IF NOT EXISTS by_queue ON message (queue);
"""


class Channel(virtual.Channel):
    @cached_property
    def database(self) -> sqlite3.Connection:
        opened = sqlite3.connect(
            services.BROKER_FILE, isolation_level=None, check_same_thread=False
        )
        opened.executescript(TABLE)
        return opened

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self.database.execute(
            "INSERT INTO message VALUES (NULL, ?, ?)", [queue, json.dumps(message)]
        )

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        oldest = "SELECT id, body FROM message WHERE queue = ? ORDER BY id LIMIT 1"
        for number, body in self.database.execute(oldest, [queue]).fetchall():
            # Of two workers that have read it, one deletes it.
            if self.database.execute("DELETE FROM message WHERE id = ?", [number]).rowcount:
                return json.loads(body)
        raise Empty

    def close(self) -> None:
        super().close()
        if opened := vars(self).pop("database", None):
            opened.close()


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "sqlite"
    polling_interval = 0.1
    connection_errors: Any = (*virtual.Transport.connection_errors, sqlite3.OperationalError)
