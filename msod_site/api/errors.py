"""One shape for every failure."""

import errno
import logging
from collections.abc import Sequence

from django.core.exceptions import (
    BadRequest,
    PermissionDenied,
    RequestDataTooBig,
    SuspiciousOperation,
    TooManyFilesSent,
)
from django.db import OperationalError
from django.http import Http404, HttpRequest, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel, Field

from msod_site.errors import UserError
from msod_site.middleware import report_outage

CODES = {
    400: "refused",
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    413: "too_large",
    422: "invalid",
    500: "server_error",
    503: "unavailable",
}
_MOST_FIELDS = 20
_UNREADABLE = (BadRequest, SuspiciousOperation, MultiPartParserError, UnreadablePostError)
log = logging.getLogger(__name__)


class FieldError(BaseModel):
    field: str
    error: str


class Error(BaseModel):
    error: str = Field(description="What went wrong, written for a person.")
    code: str = Field(description=f"One of {', '.join(CODES.values())}.")
    fields: list[FieldError] = Field(description="Empty unless the code is invalid.")


def failure(status: int, message: str, fields: Sequence[dict[str, str]] = ()) -> JsonResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    content = {"error": message, "code": CODES[status], "fields": fields}
    return JsonResponse(content, status=status, headers=headers)


def failure_for(request: HttpRequest, error: Exception) -> JsonResponse:
    match error:
        case UserError():
            return failure(400, str(error))
        case AuthenticationError():
            return failure(401, "Send a live API token, as “Authorization: Bearer TOKEN”.")
        case PermissionDenied():
            return failure(403, str(error) or "Your role does not allow this.")
        case Http404():
            return failure(404, "There is no such thing here, or none that you may see.")
        case ValidationError():
            return _invalid(error)
        case RequestDataTooBig():
            return failure(413, "The request is too large. Send files as files, not in JSON.")
        case TooManyFilesSent():
            return failure(413, "That is too many files for one request. Send a zip of them.")
        case OSError(errno=errno.ENAMETOOLONG):
            return failure(400, "A file's name is too long.")
        case HttpError(status_code=400):
            return failure(400, f"The body can't be read as JSON: {error.__cause__}")
    if isinstance(error, _UNREADABLE):
        return failure(400, f"The request can't be read: {error}")
    if isinstance(error, OSError | OperationalError):
        return failure(503, report_outage(request, error))
    log.error("The API failed at %s %s", request.method, request.path, exc_info=error)
    return failure(500, "Something went wrong in MSOD. The server's log has the details.")


def _invalid(error: ValidationError) -> JsonResponse:
    fields = [
        # The place starts with where it was sent and, in a body, the name of our own argument.
        {"field": ".".join(map(str, place[2:] if place[0] == "body" else place[1:])), "error": text}
        for place, text in ((each["loc"], each["msg"]) for each in error.errors[:_MOST_FIELDS])
    ]
    return failure(422, f"{fields[0]['field'] or 'The body'}: {fields[0]['error']}.", fields)
