"""The API as a whole. The apps' areas are joined by name, so that nothing here imports upward."""

import json
from functools import cache
from importlib.metadata import version

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import Resolver404, path, resolve
from django.utils.cache import patch_cache_control
from django.utils.module_loading import import_string
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.responses import NinjaJSONEncoder

from msod_site.api.door import PREFIX
from msod_site.api.errors import Error, failure, failure_for
from msod_site.api.schemas import StorableOnly, check_storable

AREAS = {
    "msod_site": ["account"],
    "datasets": [
        *("catalogue", "people", "imports", "samples", "pictures", "surveys", "alignment"),
        *("calibration", "versions", "exports", "jobs"),
    ],
    "annotation": ["campaigns", "labelling", "aids", "review", "labels", "gaze_imports", "gaze"],
    "modeling": ["runs", "models", "evaluations", "leaderboards", "studies"],
}
DESCRIPTION = """Everything that the site can do, with the same roles and the same blind labelling.

Send a token from your account's page as `Authorization: Bearer TOKEN`. Lists take `limit` and
`offset`. Slow work answers 202 with a job, or with something that has one: ask for that job until
its `active` is false. Every failure has the shape of `Error`."""

api = NinjaAPI(
    title="MSOD API",
    version=version("msod"),
    description=DESCRIPTION,
    openapi_url=None,
    parser=StorableOnly(),
)
for app, modules in AREAS.items():
    for module in modules:
        api.add_router("", import_string(f"{app}.api.{module}.area").router)
# Ninja's own handlers have another shape.
for kind in list(api._exception_handlers):
    api.add_exception_handler(kind, failure_for)  # type: ignore[arg-type]


@cache
def openapi_text() -> str:
    schema = api.get_openapi_schema(path_prefix=PREFIX)
    error = Error.model_json_schema(ref_template="#/components/schemas/{model}")
    schema["components"]["schemas"] |= error.pop("$defs") | {"Error": error}
    return json.dumps(schema, cls=NinjaJSONEncoder)


@require_safe
def openapi(request: HttpRequest) -> HttpResponse:
    return HttpResponse(openapi_text(), "application/json")


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api.html")


urlpatterns = [
    path(f"{PREFIX[1:]}docs", reference),
    path(f"{PREFIX[1:]}openapi.json", openapi),
    path(PREFIX[1:], api.urls),
]


def answer(request: HttpRequest) -> HttpResponseBase:
    try:
        check_storable(request.path_info)
        match = request.resolver_match = resolve(request.path_info, __name__)
        if match.func is not reference:
            request.user = AnonymousUser()  # Only a token says who is asking.
        response = match.func(request, *match.args, **match.kwargs)
    except Resolver404:
        hint = "They take ids, not names, and have no closing slash."
        return failure(404, f"There is no such address. {PREFIX}docs lists them. {hint}")
    except Exception as error:
        return failure_for(request, error)
    if response.status_code == 405:
        allowed = response["Allow"]
        response = failure(405, f"This address takes {allowed}, not {request.method}.")
        response["Allow"] = allowed
    if "Cache-Control" not in response:
        patch_cache_control(response, no_store=True)
    return response
