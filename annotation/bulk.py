"""Writing rows while everyone else waits for the write lock.

`save`, `bulk_create` and `bulk_update` spend far longer in Python than the database does.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model


def insert_like(template: Model, varying: Sequence[str], rows: Iterable[Sequence[int]]) -> None:
    """Insert copies of an unsaved row, each with its own integers in the `varying` columns.

    Copies that exist already are passed over.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [f for f in template._meta.concrete_fields if not f.primary_key]
    same = {
        str(field.column): field.get_db_prep_save(getattr(template, field.attname), connection)
        for field in fields
        if field.column not in varying
    }
    table, *columns = map(connection.ops.quote_name, [template._meta.db_table, *varying, *same])
    slots = ", ".join(["%s"] * len(columns))
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots}) ON CONFLICT DO NOTHING"
    with connection.cursor() as cursor:
        cursor.executemany(sql, [(*row, *same.values()) for row in rows])


def save_columns(rows: Sequence[Model], names: Sequence[str]) -> None:
    """As `save(update_fields=names)` on each, for rows of one model."""
    if not rows:
        return
    connection, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields: list[Any] = [*map(meta.get_field, names), meta.pk]
    *changes, key = (f"{connection.ops.quote_name(field.column)} = %s" for field in fields)
    sql = f"UPDATE {connection.ops.quote_name(meta.db_table)} SET {', '.join(changes)} WHERE {key}"
    values = [
        [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
        for row in rows
    ]
    with connection.cursor() as cursor:
        cursor.executemany(sql, values)


def set_each(model: type[Model], column: str, changes: Iterable[tuple[int, int]]) -> None:
    """Set one column from pairs of a value and a row's id, without loading the rows."""
    connection = connections[DEFAULT_DB_ALIAS]
    table, column = map(connection.ops.quote_name, [model._meta.db_table, column])
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {table} SET {column} = %s WHERE id = %s", list(changes))


def delete_where(model: type[Model], **columns: int) -> None:
    """For rows that nothing refers to."""
    connection = connections[DEFAULT_DB_ALIAS]
    table, *names = map(connection.ops.quote_name, [model._meta.db_table, *columns])
    matching = " AND ".join(f"{name} = %s" for name in names)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table} WHERE {matching}", list(columns.values()))
