"""Growing a database by copying its rows in SQL, which takes seconds for millions."""

from django.apps import apps
from django.db import connection, models, transaction

STRIDE = 1000
"""Copy k of a row has its id plus k times this, so only ids below it are copied."""


@transaction.atomic
def multiply(roots, first, last):
    """Make copies `first` to `last` of the roots' rows, and of every row that refers to one."""
    copied = _with_dependants(roots)
    for model in copied:
        fields, quote = model._meta.concrete_fields, connection.ops.quote_name
        varied = _to_vary(model, copied)
        values = []
        for field in fields:
            column = f"original.{quote(field.column)}"
            if field.primary_key or field.related_model in copied:
                values.append(f"{column} + k * {STRIDE}")
            elif field.name in varied and not field.is_relation:
                is_number = isinstance(field, models.IntegerField)
                values.append(f"{column} + k * {STRIDE}" if is_number else f"{column} || '-' || k")
            else:
                values.append(column)
        table = quote(model._meta.db_table)
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {table} ({', '.join(quote(field.column) for field in fields)}) "
                f"WITH RECURSIVE copies(k) AS "
                f"(SELECT {first} UNION ALL SELECT k + 1 FROM copies WHERE k < {last}) "
                f"SELECT {', '.join(values)} FROM copies CROSS JOIN {table} AS original "
                f"WHERE original.{quote(model._meta.pk.column)} < {STRIDE}"
            )


def _with_dependants(roots):
    found, everything = set(roots), apps.get_models(include_auto_created=True)
    while (
        more := {
            model
            for model in everything
            if any(field.related_model in found for field in model._meta.concrete_fields)
        }
        - found
    ):
        found |= more
    return found


def _to_vary(model, copied):
    """Names, and a field of each unique set that no copied reference already tells apart."""
    meta = model._meta
    unique = [[field.name] for field in meta.concrete_fields if field.unique]
    unique += [each.fields for each in meta.total_unique_constraints]
    alike = (n for n in unique if not any(meta.get_field(f).related_model in copied for f in n))
    named = {"name", "stem"} if meta.model_name in ("sample", "entry") else set()
    return named | {names[-1] for names in alike}
