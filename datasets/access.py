"""Who may do what. Every view of a dataset goes through `dataset_view`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from datasets.models import Dataset, Mask, Role
from msod_site.accounts.models import User

View = Callable[..., HttpResponseBase]


class MemberRequest(HttpRequest):
    """A request that `dataset_view` has let through. Templates read these attributes too."""

    user: User
    htmx: HtmxDetails
    dataset: Dataset
    role: Role
    is_reviewer: bool
    is_admin: bool


def role_in(dataset: Dataset, user: User) -> Role | None:
    if user.is_superuser:
        return Role.ADMIN
    role = dataset.memberships.filter(user=user).values_list("role", flat=True).first()
    return None if role is None else Role(role)


def datasets_of(user: User, at_least: Role = Role.ANNOTATOR) -> QuerySet[Dataset]:
    if user.is_superuser:
        return Dataset.objects.all()
    return Dataset.objects.filter(memberships__user=user, memberships__role__gte=at_least)


def dataset_view(at_least: Role, *methods: str) -> Callable[[View], View]:
    """Guard a view whose URL has `dataset_id`, and call it as `view(request, dataset, ...)`.

    It answers GET unless other methods are named. Outsiders can't tell that the dataset exists.
    """

    def decorate(view: View) -> View:
        allowed = require_http_methods(list(methods or ("GET", "HEAD")))(view)

        @wraps(view)
        def guarded(request: MemberRequest, dataset_id: int, **kwargs: Any) -> HttpResponseBase:
            dataset = get_object_or_404(Dataset, pk=dataset_id)
            role = role_in(dataset, request.user)
            if role is None:
                raise Http404
            request.dataset, request.role = dataset, role
            request.is_reviewer, request.is_admin = role >= Role.REVIEWER, role >= Role.ADMIN
            if role < at_least:
                raise PermissionDenied(f"This needs the {at_least.label.lower()} role.")
            return allowed(request, dataset, **kwargs)

        return guarded

    return decorate


def may_see(request: MemberRequest, mask: Mask) -> bool:
    """Labelling is blind: an annotator sees no mask but their own."""
    return request.is_reviewer or mask.author_id == request.user.pk
