"""Inserting a row for each of 100,000 samples while everyone else waits for the write lock."""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import Model


def insert_like(template: Model, varying: Sequence[str], rows: Iterable[Sequence[int]]) -> None:
    """Insert copies of an unsaved row, each with its own integers in the `varying` columns.

    Copies that exist already are passed over. `bulk_create` spends far longer on its objects than
    the database does on the rows.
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
