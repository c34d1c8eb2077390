"""Declaring endpoints.

    area = Area("Tokens")

    @area.route("DELETE /tokens/{id:token_id}")
    def revoke_token(request: SignedInRequest, token_id: int) -> None: ...

The function's name is the operation's id, and its docstring the description. It takes only those
of the path's parameters that it needs. A JSON body is the argument called `body`.
"""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, NamedTuple

from django.http import HttpRequest, QueryDict
from django.http.response import HttpResponseBase
from django.urls import register_converter
from django.urls.converters import IntConverter
from ninja import Router
from ninja.errors import ValidationError
from ninja.security import HttpBearer

from msod_site.accounts import tokens
from msod_site.accounts.models import User

PNG, JPEG, ZIP, CSV = "image/png", "image/jpeg", "application/zip", "text/csv"
BINARY = "application/octet-stream"
_FILE = {"schema": {"type": "string", "format": "binary"}}
_FAILURE = {
    "description": "A failure",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}},
}


class IdConverter(IntConverter):
    regex = "[0-9]{1,18}"  # Any longer would overflow a column.


register_converter(IdConverter, "id")


class Need(NamedTuple):
    """Who may use an endpoint. It is checked before the request's content is looked at."""

    who: str = "any account"
    check: Callable[[Any], object] = lambda request: None


class Bearer(HttpBearer):
    def __init__(self, need: Need) -> None:
        super().__init__()
        self.need = need

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := tokens.owner_of(token):
            request.user = user
            self.need.check(request)
        return user


ANY_ACCOUNT = Need()


class Area:
    """The endpoints under one heading of the reference."""

    def __init__(self, heading: str, prefix: str = "") -> None:
        self.router, self.prefix = Router(tags=[heading]), prefix

    def route[Endpoint: Callable[..., Any]](
        self,
        line: str,
        need: Need = ANY_ACCOUNT,
        gives: Any = None,
        status: int = 200,
        *,
        takes_bytes: bool = False,
    ) -> Callable[[Endpoint], Endpoint]:
        """`gives` is a schema, a file's media types joined by spaces, or None for no content."""
        method, _, path = line.partition(" ")
        path, is_file = self.prefix + path, isinstance(gives, str)
        responses: dict[Any, Any] = {"default": _FAILURE}
        extra: dict[str, Any] = {"responses": responses}
        if is_file:
            responses[status] = {"content": dict.fromkeys(gives.split(), _FILE)}
        if takes_bytes:
            extra["requestBody"] = {"content": {BINARY: _FILE}}

        def register(endpoint: Endpoint) -> Endpoint:
            wanted = inspect.signature(endpoint).parameters

            @wraps(endpoint)
            def view(request: HttpRequest, **arguments: Any) -> Any:
                _refuse_unknown_keys(request, operation.models)
                return endpoint(request, **{k: v for k, v in arguments.items() if k in wanted})

            view.__signature__ = _signature(wanted.values(), path)  # type: ignore[attr-defined]
            self.router.add_api_operation(
                path,
                [method],
                view,
                auth=Bearer(need),
                response={204 if gives is None else status: None if is_file else gives},
                operation_id=endpoint.__name__,
                summary=endpoint.__name__.replace("_", " ").capitalize(),
                description=f"{inspect.getdoc(endpoint) or ''}\n\nNeeds {need.who}.".strip(),
                openapi_extra=extra,
            )
            operation = self.router.path_operations[path].operations[-1]
            return endpoint

        return register


def relay(
    request: HttpRequest, view: Callable[..., HttpResponseBase], **query: object
) -> HttpResponseBase:
    """Answer with the view that serves the site this file, and so with that view's own checks.

    It gets the path's parameters, and `query` as `ask` writes it.
    """
    assert request.resolver_match is not None
    ask(request, **query)
    return view(request, **request.resolver_match.kwargs)


def ask(request: HttpRequest, **query: object) -> None:
    """Word the query as a page's address would: None and False are left out."""
    asked = QueryDict(mutable=True)
    for key, value in query.items():
        if value is not None and value is not False:
            asked.setlist(key, list(map(str, value if isinstance(value, list) else [value])))
    request.GET = asked  # type: ignore[assignment]


def _signature(own: Iterable[inspect.Parameter], path: str) -> inspect.Signature:
    """With every parameter of the path. A body that has no required field may be left out."""
    named = inspect.Parameter.KEYWORD_ONLY
    parameters = {
        name: inspect.Parameter(name, named, annotation=int if kind == "id" else str)
        for kind, name in re.findall(r"{(\w+):(\w+)}", path)
    }
    parameters |= {each.name: each.replace(kind=named) for each in own}
    body = parameters.get("body")
    if body and not any(field.is_required() for field in body.annotation.model_fields.values()):
        parameters["body"] = body.replace(default=body.annotation())
    return inspect.Signature(list(parameters.values()))


def _refuse_unknown_keys(request: HttpRequest, models: list[Any]) -> None:
    """A misspelt filter that was ignored would select too much."""
    queries = [each for each in models if each.__ninja_param_source__ == "query"]
    known = [key for each in queries for key in each.__ninja_flatten_map__]
    if unknown := [key for key in request.GET if key not in known]:
        message = f"No such parameter. There are: {', '.join(known) or 'none'}"
        raise ValidationError([{"loc": ("query", key), "msg": message} for key in unknown])
