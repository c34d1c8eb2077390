"""What requests and responses are made of."""

import math
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja import Schema
from ninja.parser import Parser
from pydantic import ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema, from_json

from msod_site.api.notes import Noted
from msod_site.errors import UserError

LARGEST = 2**63 - 1
Id = Annotated[int, Field(ge=1, le=LARGEST)]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]


class In(Noted):
    """What a client sends. An unknown key is refused, since it is usually a misspelt one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self) -> dict[str, Any]:
        """The fields that were sent, and not as null."""
        return self.model_dump(exclude_unset=True, exclude_none=True)


class Out(Schema, Noted):
    """What a client gets, read from a row's attributes or a dictionary's keys."""


def one_of(choices: Iterable[str]) -> GetPydanticSchema:
    """`Annotated[str, one_of(TABLE)]` is a `Literal` whose values the site's own table gives."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema(list(choices)))


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def named_by(attribute: str) -> Any:
    """A resolver that gives a related row, such as a person or a version, as its name."""
    return staticmethod(lambda row: _text(getattr(row, attribute)))


class Page[Item](Out):
    count: int
    """Of the whole list."""
    next: str | None
    """The address of the following page, if there is one."""
    items: list[Item]


class Paging(In):
    limit: int = Field(100, ge=1, le=1000)
    offset: Count = 0

    def of(
        self,
        request: HttpRequest,
        rows: QuerySet[Any, Any] | Sequence[Any],
        describe: Callable[[list[Any]], Iterable[Any]] = list,
    ) -> dict[str, Any]:
        """`describe` gets the whole page at once, so that it needs no query for each row."""
        count, end = rows.count() if isinstance(rows, QuerySet) else len(rows), self.end
        query = request.GET.copy()
        query["offset"] = str(end)
        return {
            "count": count,
            "next": request.build_absolute_uri(f"?{query.urlencode()}") if end < count else None,
            "items": list(describe(list(rows[self.offset : end]))),
        }

    @property
    def end(self) -> int:
        return self.offset + self.limit


class StorableOnly(Parser):
    """Refuses what a database can't hold, before any endpoint sees it."""

    def parse_body(self, request: HttpRequest) -> Any:
        body = request.body.removeprefix(BOM_UTF8)  # Windows' editors write one.
        parsed = from_json(body, allow_inf_nan=False)  # It refuses lone surrogates too.
        check_storable(parsed)
        return parsed

    def parse_querydict(
        self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest
    ) -> dict[str, Any]:
        parsed = super().parse_querydict(data, list_fields, request)
        check_storable(parsed)
        return parsed


def check_storable(value: object) -> None:
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            check_storable(each)
    elif isinstance(value, str) and "\0" in value:
        raise UserError("Text can't hold a NUL character.")
    elif isinstance(value, int | float) and (abs(value) > LARGEST or math.isnan(value)):
        raise UserError(f"Numbers must be within ±{LARGEST}.")
