"""Reading and writing every model's rows in a form that either database takes."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any

from django.apps.registry import Apps
from django.db import connection
from django.db.models import JSONField, Model

NOT_DATA = {
    "contenttypes.ContentType",
    "auth.Permission",
    "sessions.Session",
    "accounts.SignInAttempt",
    "jobs.Worker",
    "jobs.Installation",
}
"""What each installation makes for itself."""
BATCH = 2000


def data_models(apps: Apps) -> list[type[Model]]:
    def is_data(model: type[Model]) -> bool:
        targets = [field.related_model for field in model._meta.concrete_fields]
        labels = {each._meta.label for each in (model, *targets) if isinstance(each, type)}
        return not model._meta.proxy and not labels & NOT_DATA

    return [model for model in apps.get_models(include_auto_created=True) if is_data(model)]


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads inside see one moment. Unlike `atomic`, it keeps no writer waiting."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("BEGIN DEFERRED")
        else:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(model: type[Model]) -> Iterator[str]:
    """Lines of JSON: the names of the columns, then each row."""
    names = [field.attname for field in model._meta.concrete_fields]
    encode = json.JSONEncoder(default=_as_text).encode
    yield encode(names) + "\n"
    for row in model._base_manager.order_by("pk").values_list(*names).iterator(BATCH):
        yield encode(row) + "\n"


def _as_text(value: object) -> str:
    """In the form that the column's `to_python` reads back."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def load(model: type[Model], lines: Iterable[bytes]) -> int:
    """Insert what `dump` wrote, exactly: no default, signal or `auto_now` has a say."""
    rows = map(json.loads, lines)
    known = {field.attname: field for field in model._meta.concrete_fields}
    fields = [known[name] for name in next(rows)]
    quoted = connection.ops.quote_name
    columns = ", ".join(quoted(str(field.column)) for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {quoted(model._meta.db_table)} ({columns}) VALUES ({slots})"
    count = 0
    with connection.cursor() as cursor:
        while batch := list(islice(rows, BATCH)):
            ready = [list(map(_for_database, repeat(cursor.db), fields, row)) for row in batch]
            cursor.executemany(sql, ready)
            count += len(batch)
    return count


def _for_database(database: Any, field: Any, value: Any) -> Any:
    if isinstance(field, JSONField):
        return None if value is None and field.null else json.dumps(value)
    return None if value is None else field.get_db_prep_save(field.to_python(value), database)


def last_id(model: type[Model]) -> int:
    """The highest ever given, so that a link to a deleted row never leads to a new one."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", _sequence(model)[:1])
        else:
            sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(sql, _sequence(model))
        row = cursor.fetchone()
    return (row and row[0]) or 0


def set_last_id(model: type[Model], last: int) -> None:
    table, column = _sequence(model)
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
        else:
            sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s, %s)"
            cursor.execute(sql, [table, column, max(last, 1), last > 0])


def _sequence(model: type[Model]) -> list[str]:
    return [model._meta.db_table, str(model._meta.pk.column)]
