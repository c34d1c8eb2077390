"""Gaze over a picture: the heat map, and the scanpaths."""

from collections import defaultdict
from typing import Any

import numpy as np
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache

from annotation.gaze.heat import heat_map
from annotation.models import Assignment
from annotation.tracking import observers
from annotation.tracking.choices import check_size, in_pixels
from datasets.access import MemberRequest, dataset_view, withheld_among
from datasets.formats.fixations import Fixations
from datasets.formats.images import encode_png
from datasets.models import Dataset, FixationSet, Role, Sample
from datasets.views.pictures import requested_side
from msod_site.accounts.models import User
from msod_site.errors import UserError

_SIDE = 640
"""A heat map is smooth, so the browser may enlarge it."""


def may_see_gaze(user: User, sample: Sample) -> bool:
    """Gaze gives away what is salient, so it is withheld like a mask unless a campaign shows it."""
    if not withheld_among(user, [sample.pk]):
        return True
    turns = sample.assignments.filter(user=user, campaign__show_gaze=True, is_correction=False)
    return turns.exclude(
        status__in=(Assignment.Status.SKIPPED, Assignment.Status.RELEASED)
    ).exists()


# Neither the server nor the browser keeps these, so a purge leaves no copy.
@dataset_view(Role.ANNOTATOR)
@never_cache
def heat(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    """`?observer=` chooses one, and `?sigma=&unit=` replaces the set's own sigma."""
    sample, stored = _visible(request, sample_id)
    points, sigma = stored.points(), stored.sigma
    if observer := request.GET.get("observer"):
        points = points[points.observer == observer]
    if "sigma" in request.GET:
        try:
            sigma = float(request.GET["sigma"])
        except ValueError:
            raise UserError("Sigma must be a number.") from None
        unit = request.GET.get("unit", "pixels")
        check_size("Sigma", sigma, unit, 0.05)
        sigma = in_pixels(sigma, unit, observers.degree_of(sample)[0])
    pixels = heat_map(
        points, (sample.height, sample.width), sigma, requested_side(request) or _SIDE
    )
    return HttpResponse(encode_png(pixels), content_type="image/png")


@dataset_view(Role.ANNOTATOR)
@never_cache
def scanpaths(request: MemberRequest, dataset: Dataset, sample_id: int) -> JsonResponse:
    """`Gaze` in layer.js."""
    sample, stored = _visible(request, sample_id)
    degree, measured = observers.degree_of(sample)
    summary, paths = observers.summarise(stored), _paths(sample, stored.points())
    return JsonResponse(
        {
            "size": [sample.width, sample.height],
            "sigma": stored.sigma,
            "degree": degree,
            "measured": measured,
            "score": summary.score,
            "observers": [
                {"name": one.pseudonym, "outlier": one.outlier, "paths": paths[one.pseudonym]}
                for one in observers.standings([summary.observers])
            ],
        }
    )


def _visible(request: MemberRequest, sample_id: int) -> tuple[Sample, FixationSet]:
    sample = get_object_or_404(request.dataset.samples.select_related("fixations"), pk=sample_id)
    if not may_see_gaze(request.user, sample):
        raise PermissionDenied("Labelling is blind, and gaze shows what observers found salient.")
    if sample.fixations is None:
        raise Http404
    return sample, sample.fixations


def _paths(sample: Sample, points: Fixations) -> dict[str, list[Any]]:
    """A set mixes one observer's repeated looks, so those come from their viewings."""
    looks = defaultdict(list)
    for viewing in sample.viewings.select_related("observer").order_by("pk"):
        looks[viewing.observer.pseudonym].append(viewing.rows())
    rows = np.column_stack([points.x, points.y, points.start_ms, points.duration_ms])
    paths = {}
    for name in np.unique(points.observer).tolist():
        own = rows[points.observer == name]
        parts = looks[name] if sum(map(len, looks[name])) == len(own) else [own]
        paths[name] = [part.round(1).tolist() for part in parts]
    return paths
