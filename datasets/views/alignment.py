"""The queue of misaligned samples, and the page on which a person judges one."""

import json
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from datasets import aligning
from datasets.access import MemberRequest, dataset_view
from datasets.activity import follow_url
from datasets.filters import SampleFilter
from datasets.formats.images import encode_jpeg
from datasets.imaging import registration
from datasets.imaging.alignment import from_points, stretch
from datasets.imaging.scene import Scene
from datasets.imaging.spec import canonical_hash
from datasets.models import Alignment, Dataset, Revision, Role, Sample
from datasets.views.spectra import band_labels
from msod_site.errors import UserError
from msod_site.storage.responses import picture_response


def _filter(request: MemberRequest) -> SampleFilter:
    """The misaligned samples, unless the URL asks for others."""
    query = request.GET if "alignment" in request.GET else QueryDict(f"alignment={Alignment.OFF}")
    return SampleFilter(request.dataset, query)


def _query(form: SampleFilter) -> str:
    return form.query if "alignment" in form.chosen else f"alignment=&{form.query}"


@dataset_view(Role.ADMIN, "GET", "POST")
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = _filter(request)
    if request.method == "POST":
        if "accept" in request.POST:
            job = aligning.start_accepting(dataset, request.user, _query(form))
        else:
            job = aligning.start_estimate(
                dataset, request.user, _query(form), rig="rig" in request.POST
            )
        return redirect(follow_url(dataset, job))
    samples = aligning.alignable(form.samples())
    page = Paginator(samples.select_related("current__proposal"), 28)
    context = {
        "filter": form,
        "query": _query(form),
        "page": page.get_page(request.GET.get("page")),
        **samples.aggregate(
            confident=Count("pk", filter=Q(current__proposal__confident=True)),
            doubtful=Count("pk", filter=Q(current__proposal__confident=False)),
        ),
    }
    return render(request, "datasets/alignment.html", context)


@dataset_view(Role.ADMIN, "GET", "POST")
def detail(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    sample = get_object_or_404(alignable_in(dataset), pk=sample_id)
    form = _filter(request)
    following = aligning.alignable(form.samples()).filter(key__gt=sample.key).first()
    if following:
        onward = reverse("datasets:align", args=[dataset.pk, following.pk])
    else:
        onward = reverse("datasets:alignment", args=[dataset.pk])
    onward += f"?{_query(form)}"
    if "estimate" in request.POST:
        return redirect(
            follow_url(dataset, aligning.start_estimate(dataset, request.user, only=sample))
        )
    if request.method == "POST":
        if request.POST.get("revision") != str(sample.current_id):
            raise UserError(f"{sample} has changed since you opened it. Look again.")
        aligning.accept(sample.revision, _matrices(request), request.user)
        messages.success(request, f"The alignment of {sample} is saved.")
        return redirect(onward)
    context = {"sample": sample, "onward": onward, "query": _query(form), "state": state_of(sample)}
    return render(request, "datasets/align.html", context)


@dataset_view(Role.ADMIN, "POST")
def fit(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    """The transform that point pairs describe. Stores nothing."""
    scene = get_object_or_404(alignable_in(dataset), pk=sample_id).revision.scene()
    try:
        asked = json.loads(request.body)
        band, points, targets = int(asked["band"]), asked["fixed"], asked["moving"]
    except ValueError, KeyError, TypeError, OverflowError:
        raise UserError("Send a band, and its fixed and moving points.") from None
    shapes = (scene.height, scene.width), registration.own_shape(scene, band)
    return JsonResponse({"matrix": from_points(points, targets, *shapes).tolist()})


@dataset_view(Role.ADMIN)
def picture(request: MemberRequest, dataset: Dataset, revision_id: int, band: int) -> HttpResponse:
    """A band on its own grid."""
    revision = get_object_or_404(Revision, pk=revision_id, sample__dataset=dataset)
    return picture_response(
        request,
        f"unaligned {canonical_hash(revision.spec)} {band}",
        lambda: encode_jpeg(revision.scene().unaligned(band), 93),
        "image/jpeg",
    )


def alignable_in(dataset: Dataset) -> QuerySet[Sample]:
    return aligning.alignable(dataset.samples.select_related("current__proposal"))


def _matrices(request: MemberRequest) -> dict[int, Any]:
    try:
        return {int(band): one for band, one in json.loads(request.POST["matrices"]).items()}
    except ValueError, KeyError, AttributeError:
        raise UserError("Send a matrix, or null, for each band.") from None


def state_of(sample: Sample) -> dict[str, Any]:
    scene: Scene = sample.revision.scene()
    where = [sample.dataset_id, sample.revision.pk]
    stored, proposed = registration.stored_matrices(scene), aligning.proposed(sample.revision)
    labels = band_labels(scene)
    if scene.kind == "cube":
        band = registration.fixed_band(scene)
        fixed = {"label": labels[band], "url": reverse("datasets:unaligned", args=[*where, band])}
    else:
        fixed = {"label": "RGB", "url": reverse("datasets:picture", args=[*where, "rgb"])}
    shape = scene.height, scene.width
    return {
        "size": shape[::-1],
        "fixed": fixed,
        "bands": [
            {
                "band": band,
                "label": labels[band],
                "url": reverse("datasets:unaligned", args=[*where, band]),
                "size": registration.own_shape(scene, band)[::-1],
                "captured": stretch(shape, registration.own_shape(scene, band)).tolist(),
                "stored": stored.get(band),
                "proposed": proposed.get(band),
            }
            for band in registration.movable_bands(scene)
        ],
    }
