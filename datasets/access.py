"""Who may do what. Every view of a dataset goes through `dataset_view`."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from datasets.models import Dataset, Mask, Membership, Role, Sample
from msod_site.accounts.models import User
from msod_site.prepared import first, prepared

View = Callable[..., HttpResponseBase]


class MemberRequest(HttpRequest):
    """A request that `dataset_view` has let through. Templates read these attributes too."""

    user: User
    htmx: HtmxDetails
    dataset: Dataset
    role: Role
    is_reviewer: bool
    is_admin: bool


@prepared
def _dataset(pk: int) -> QuerySet[Dataset]:
    return Dataset.objects.filter(pk=pk)


@prepared
def _role(dataset_id: int, user_id: int) -> QuerySet[Membership, int]:
    memberships = Membership.objects.filter(dataset=dataset_id, user=user_id)
    return memberships.values_list("role", flat=True)


def role_in(dataset: Dataset, user: User) -> Role | None:
    if user.is_superuser:
        return Role.ADMIN
    role = first(_role(dataset.pk, user.pk))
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
            dataset = first(_dataset(dataset_id))
            if dataset is None or (role := role_in(dataset, request.user)) is None:
                raise Http404
            request.dataset, request.role = dataset, role
            request.is_reviewer, request.is_admin = role >= Role.REVIEWER, role >= Role.ADMIN
            if role < at_least:
                raise PermissionDenied(f"This needs the {at_least.label.lower()} role.")
            return allowed(request, dataset, **kwargs)

        return guarded

    return decorate


def withheld_from(user: User) -> QuerySet[Sample]:
    """The samples whose ground truth and other people's masks this person must not see.

    Labelling is blind. For an annotator that is every sample, and for a reviewer or admin those
    that they may yet have to label. Whatever shows a mask, or is made from one, asks here.
    """
    blindfolded = Exists(user.blindfolds.filter(sample=OuterRef("pk")))
    copied = Exists(user.blindfolds.filter(sample=OuterRef("copy_of")))
    return Sample.objects.filter(
        blindfolded | copied | ~Q(dataset__in=datasets_of(user, Role.REVIEWER))
    )


def withheld_among(user: User, sample_ids: Iterable[int]) -> set[int]:
    return set(withheld_from(user).filter(pk__in=sample_ids).values_list("pk", flat=True))


def withheld_here(request: MemberRequest, sample_ids: Iterable[int]) -> set[int]:
    """`withheld_among`, for samples of the request's dataset. Most reviewers need no search."""
    if request.is_reviewer and not request.user.blindfolds.exists():
        return set()
    return withheld_among(request.user, sample_ids)


def may_see(request: MemberRequest, mask: Mask) -> bool:
    return mask.author_id == request.user.pk or not withheld_here(request, [mask.sample_id])


def require_sight(user: User, sample_ids: Iterable[int]) -> None:
    """Refuse a file that holds these samples' masks, if any is withheld. Takes a subquery too."""
    if withheld_from(user).filter(pk__in=sample_ids).exists():
        raise PermissionDenied(
            "Labelling is blind, and this shows masks of samples that you may still have to "
            "label. Finish those, give them up or leave their campaign first."
        )
