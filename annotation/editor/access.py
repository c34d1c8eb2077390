"""Labelling is blind: the editor's views reach a person's own assignments and no others."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from django.http.response import HttpResponseBase

from annotation.models import Assignment
from datasets.access import MemberRequest, View, dataset_view
from datasets.models import Dataset, Role
from msod_site.prepared import first, prepared

DESCRIBED = ("campaign", "sample__current", "sample__tagset")
"""What `tasks.describe` reads of an assignment."""


def own_assignments(request: MemberRequest) -> QuerySet[Assignment]:
    return _own(request.user.pk, request.dataset.pk, request.is_reviewer).select_related(*DESCRIBED)


def _own(user_id: int, dataset_id: int, reviewer: bool) -> QuerySet[Assignment]:
    own = Assignment.objects.filter(user=user_id, campaign__dataset=dataset_id)
    # A correction starts from the ground truth, which a former reviewer may no longer see.
    return own if reviewer else own.filter(is_correction=False)


@prepared
def _one(pk: int, user_id: int, dataset_id: int, *, reviewer: bool) -> QuerySet[Assignment]:
    return _own(user_id, dataset_id, reviewer).filter(pk=pk).select_related("sample")


def assignment_view(*methods: str) -> Callable[[View], View]:
    """Guard a view whose URL has `assignment_id`, and call it as `view(request, assignment)`."""

    def decorate(view: View) -> View:
        @dataset_view(Role.ANNOTATOR, *methods)
        @wraps(view)
        def guarded(
            request: MemberRequest, dataset: Dataset, assignment_id: int, **kwargs: Any
        ) -> HttpResponseBase:
            user, reviewer = request.user, request.is_reviewer
            assignment = first(_one(assignment_id, user.pk, dataset.pk, reviewer=reviewer))
            if assignment is None:
                raise Http404
            assignment.user = user
            return view(request, assignment, **kwargs)

        return guarded

    return decorate
