"""Writing many rows while everyone else waits for the write lock.

`bulk_create` and `bulk_update` spend far longer in Python than the database does on the rows.
"""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import Model


def insert_like(template: Model, varying: Sequence[str], rows: Iterable[Sequence[int]]) -> None:
    """Insert copies of an unsaved row, each with its own integers in the `varying` columns.

    Copies that exist already are passed over.
    """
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


def save_columns(rows: Sequence[Model], columns: Sequence[str]) -> None:
    """Save columns of plain numbers or text, on rows of one model."""
    if not rows:
        return
    quoted = connection.ops.quote_name
    changes = ", ".join(f"{quoted(column)} = %s" for column in columns)
    sql = f"UPDATE {quoted(rows[0]._meta.db_table)} SET {changes} WHERE id = %s"
    with connection.cursor() as cursor:
        cursor.executemany(sql, [[getattr(row, name) for name in [*columns, "pk"]] for row in rows])
