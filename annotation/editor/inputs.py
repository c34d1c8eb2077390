"""Reading what the editor's page sends."""

import json
from typing import Any

from django.http import HttpRequest

from datasets.models import Sample
from msod_site.errors import UserError


def body(request: HttpRequest) -> dict[str, Any]:
    try:
        sent = json.loads(request.body)
    except ValueError, RecursionError:
        raise UserError("The request is not JSON.") from None
    return of_type(sent, dict, "The request")


def of_type[Value](value: object, kind: type[Value], name: str) -> Value:
    if not isinstance(value, kind):
        raise UserError(f"{name} is missing, or is not a {kind.__name__}.")
    return value


def text(value: object, name: str, longest: int) -> str:
    typed = of_type(value, str, name)
    if len(typed) > longest:
        raise UserError(f"{name} is longer than {longest:,} characters.")
    # Half an emoji, or a NUL, can't be stored.
    return typed.encode(errors="replace").decode().replace("\0", "")


def number(value: object, name: str, least: float, most: float) -> float:
    if not isinstance(value, int | float) or not least <= value <= most:
        raise UserError(f"{name} must be a number from {least:,.0f} to {most:,.0f}.")
    return value


def parameter(request: HttpRequest, name: str, least: int, most: int) -> int:
    given = request.GET.get(name, "")
    return int(
        number(int(given) if given.isdecimal() and len(given) < 10 else None, name, least, most)
    )


def pixel(request: HttpRequest, sample: Sample) -> tuple[int, int]:
    """The row and column that `?x=&y=` names."""
    return parameter(request, "y", 0, sample.height - 1), parameter(
        request, "x", 0, sample.width - 1
    )
