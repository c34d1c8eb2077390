"""Labelling is blind: the editor's views reach a person's own assignments and no others."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from annotation.models import Assignment
from datasets.access import MemberRequest, View, dataset_view
from datasets.models import Dataset, Role


def own_assignments(request: MemberRequest) -> QuerySet[Assignment]:
    own = Assignment.objects.filter(user=request.user, campaign__dataset=request.dataset)
    # A correction starts from the ground truth, which a former reviewer may no longer see.
    allowed = own if request.is_reviewer else own.filter(is_correction=False)
    return allowed.select_related("campaign", "sample__current", "sample__tagset")


def assignment_view(*methods: str) -> Callable[[View], View]:
    """Guard a view whose URL has `assignment_id`, and call it as `view(request, assignment)`."""

    def decorate(view: View) -> View:
        @dataset_view(Role.ANNOTATOR, *methods)
        @wraps(view)
        def guarded(
            request: MemberRequest, dataset: Dataset, assignment_id: int, **kwargs: Any
        ) -> HttpResponseBase:
            assignment = get_object_or_404(own_assignments(request), pk=assignment_id)
            return view(request, assignment, **kwargs)

        return guarded

    return decorate
