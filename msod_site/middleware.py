"""Turns a refusal into a response."""

import logging
import os

from django.contrib import messages
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from msod_site.errors import UserError

logger = logging.getLogger(__name__)


def from_script(request: HttpRequest) -> bool:
    """Whether the request wants JSON back, as our scripts' requests do."""
    return request.headers.get("Accept") == "application/json"


class ShowRefusals(MiddlewareMixin):
    """A view may let `UserError` pass: the person sees it on the page that they came from."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OSError | OperationalError):
            return _unavailable(request, report_outage(request, error))
        if not isinstance(error, UserError):
            return None
        if from_script(request):
            return JsonResponse({"error": str(error)}, status=400)
        origin = request.headers.get("Referer")
        if request.method == "POST" and url_has_allowed_host_and_scheme(origin, request.get_host()):
            messages.error(request, str(error))
            return redirect(str(origin))
        return render(request, "refusal.html", {"reason": error}, status=400)


def report_outage(request: HttpRequest, error: OSError | OperationalError) -> str:
    """Such as a full disk. Paths and addresses stay in the log."""
    logger.error("%s failed", request.path, exc_info=error)
    cause = "The database can't be used"
    if isinstance(error, OSError):
        cause = os.strerror(error.errno) if error.errno else "Its store is away"
    return f"The server could not do that. {cause}. Tell an admin."


def _unavailable(request: HttpRequest, reason: str) -> HttpResponse:
    if from_script(request):
        return JsonResponse({"error": reason}, status=503)
    # Without the request, since finding out who is signed in needs the database.
    return HttpResponse(render_to_string("refusal.html", {"reason": reason}), status=503)
