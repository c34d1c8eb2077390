"""The options with which a command reads a table of no known tracker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from django.core.management.base import CommandParser

from annotation.gaze.reading import ColumnMap, UnknownTableError
from annotation.gaze.reading.recording import HEADINGS, Origin, Space, TimeUnit
from msod_site.errors import UserError

_HINT = "Use --x, --y, and --duration or --start."


def add_column_options(parser: CommandParser) -> None:
    table = parser.add_argument_group("for a table of no known tracker")
    for role in HEADINGS:
        table.add_argument(f"--{role}", metavar="HEADING", default="")
    table.add_argument("--space", choices=get_args(Space), default=ColumnMap.space)
    table.add_argument("--origin", choices=get_args(Origin), default=ColumnMap.origin)
    table.add_argument("--time-unit", choices=get_args(TimeUnit), default=ColumnMap.time_unit)


@contextmanager
def chosen_columns(options: dict[str, Any]) -> Iterator[ColumnMap | None]:
    """Read inside this, so that an unknown table's refusal names the options."""
    given = {name: options[name] for name in (*HEADINGS, "space", "origin", "time_unit")}
    mapped = any(given[role] for role in HEADINGS)
    if not mapped and any(value != getattr(ColumnMap, name, "") for name, value in given.items()):
        raise UserError(f"--space, --origin and --time-unit describe mapped columns. {_HINT}")
    try:
        yield ColumnMap(**given) if mapped else None
    except UnknownTableError as error:
        raise UserError(f"{error} {_HINT}") from error
