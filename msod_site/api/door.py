"""The site's one route into the API.

The endpoints are loaded at the first request for one. Every job and command that reverses a URL
loads the site's routes, and would otherwise wait for the API's schemas to be built.
"""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.csrf import csrf_exempt

PREFIX = "/api/v1/"


@login_not_required
@csrf_exempt
def door(request: HttpRequest) -> HttpResponseBase:
    """No endpoint reads a cookie, so another site can't forge a request to one."""
    if PREFIX.startswith(request.path_info):
        return redirect(f"{PREFIX}docs")
    from msod_site.api.root import answer

    return answer(request)
