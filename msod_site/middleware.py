"""Turns a refusal into a response."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from msod_site.errors import UserError


def from_script(request: HttpRequest) -> bool:
    """Whether the request wants JSON back, as our scripts' requests do."""
    return request.headers.get("Accept") == "application/json"


class ShowRefusals(MiddlewareMixin):
    """A view may let `UserError` pass: the person sees it on the page that they came from."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, UserError):
            return None
        if from_script(request):
            return JsonResponse({"error": str(error)}, status=400)
        origin = request.headers.get("Referer")
        if request.method == "POST" and url_has_allowed_host_and_scheme(origin, request.get_host()):
            messages.error(request, str(error))
            return redirect(str(origin))
        return render(request, "refusal.html", {"reason": error}, status=400)
