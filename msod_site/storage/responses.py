"""Pictures as HTTP responses. The view has checked permission before it gets here."""

import hashlib
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import get_conditional_response

from msod_site.storage import cache


def picture_response(
    request: HttpRequest, key: str, make: Callable[[], bytes], content_type: str = "image/png"
) -> HttpResponse:
    """Serve a picture from the cache. The key must name everything that it depends on.

    The browser keeps it but asks each time, so permission is checked each time and the next
    person at a shared computer does not inherit it.
    """
    etag = f'"{hashlib.sha256(key.encode()).hexdigest()[:32]}"'
    response = get_conditional_response(request, etag=etag) or HttpResponse(
        cache.fetch(key, make), content_type=content_type
    )
    response["ETag"] = etag
    response["Cache-Control"] = "private, no-cache"
    return response
