from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path

from msod_site.api.door import door


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok", content_type="text/plain")


urlpatterns = [
    path("healthz", health, name="health"),
    re_path(r"^api/", door, name="api"),
    path("", include("msod_site.accounts.urls")),
    path("", include("msod_site.jobs.urls")),
    path("", include("datasets.urls")),
    path("", include("annotation.urls")),
    path("", include("modeling.urls")),
]
