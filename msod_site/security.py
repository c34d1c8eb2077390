"""What keeps users' text and files from being run."""

import logging
import re
from collections.abc import Callable

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from msod_site.errors import printable

POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
SECRET_IN_LINK = re.compile(r"(/(?:join|setup|reset/\w+)/)[^/\s]{20,}")
Responder = Callable[[HttpRequest], HttpResponseBase]


def content_policy(respond: Responder) -> Responder:
    """Middleware: a page may load and run only MSOD's own files, and nothing inline."""

    def with_policy(request: HttpRequest) -> HttpResponseBase:
        response = respond(request)
        response["Content-Security-Policy"] = POLICY
        return response

    return with_policy


class LogFormatter(logging.Formatter):
    """Only a record's first line starts at the margin, and no link in it can be followed."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name == "django.security.DisallowedHost":  # No fault of ours, so no traceback.
            text = record.getMessage().replace(" ALLOWED_HOSTS", " MSOD_ALLOWED_HOSTS")
        else:
            text = SECRET_IN_LINK.sub(r"\1(hidden)", super().format(record))
        return printable(text).replace("\n", "\n  ")
