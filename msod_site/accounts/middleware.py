from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, JsonResponse
from django_htmx.http import HttpResponseClientRefresh

from msod_site.middleware import from_script


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs a signed-in person unless it says otherwise.

    A script would follow a redirect and take the sign-in page for success, so it gets a 401.
    """

    def handle_no_permission(self, request: HttpRequest, view: Callable[..., Any]) -> HttpResponse:  # type: ignore[override]
        if from_script(request):
            return JsonResponse({"error": "You are signed out. Sign in again."}, status=401)
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh()
        return super().handle_no_permission(request, view)
