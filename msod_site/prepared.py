"""Queries that are turned into SQL once, for the requests that a whole team makes all day.

Django takes several times longer to build a small query than the database does to answer it, and
in a transaction everyone else waits for that too.
"""

from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import cache, wraps
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, QuerySet


class _Slot(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


def prepared[**Arguments, Row](
    build: Callable[Arguments, QuerySet[Any, Row]],
) -> Callable[Arguments, list[Row]]:
    """Make a function that builds a queryset return its rows instead.

    It is called once, with stand-ins for its positional arguments. So it may only pass those to
    filters, and must not read the clock. They are numbers, text or times, never None. For several,
    write `In(F(name), values)`. Keyword arguments are real, and each set gets its own query.

    >>> @prepared
    ... def newest(dataset_id, *, count):
    ...     return Sample.objects.filter(dataset=dataset_id).order_by("-pk")[:count]
    """

    @cache
    def compiled(slots: int, **shape: Any) -> tuple[Any, Any, str, tuple[Any, ...]]:
        queryset = build(*map(_Slot, range(slots)), **shape)  # type: ignore[arg-type]
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column[0] for column in compiler.select])
        compiler.get_converters = lambda _: converters
        return queryset, compiler, sql, params

    @wraps(build)
    def run(*values: Any, **shape: Any) -> list[Row]:
        queryset, shared, sql, params = compiled(len(values), **shape)
        connection = connections[DEFAULT_DB_ALIAS]  # Each thread has its own.
        adapt = connection.ops.adapt_datetimefield_value
        given = [adapt(value) if isinstance(value, datetime) else value for value in values]
        filled = [given[each.position] if isinstance(each, _Slot) else each for each in params]
        compiler, rows = copy(shared), queryset.all()
        compiler.connection, compiler.as_sql = connection, lambda: (sql, filled)
        rows.query.get_compiler = lambda *_, **__: compiler
        try:
            return list(rows)
        except OverflowError:  # No row has an id that large.
            return []

    return run


def first[Row](rows: list[Row]) -> Row | None:
    return rows[0] if rows else None
