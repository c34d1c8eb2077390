"""Starting evaluations, and one evaluation's page and pictures."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets.access import MemberRequest, dataset_view, require_sight
from datasets.activity import follow_url
from datasets.formats.images import encode_jpeg
from datasets.imaging.spec import canonical_hash
from datasets.models import Dataset, Role
from modeling.catalogue import runs_for
from modeling.evaluating import pictures
from modeling.evaluating.curves import AXES, curve_chart
from modeling.evaluating.downloads import download, of_curves, of_table
from modeling.evaluating.forms import EvaluationForm, MapsForm
from modeling.evaluating.leaderboard import (
    curves_of,
    evaluation_table,
    main_tags,
    scope_of,
    with_methods,
)
from modeling.evaluating.maps import remove_maps
from modeling.evaluating.scoring import truth_of
from modeling.evaluating.tables import Source
from modeling.metrics.objects import PEAKS
from modeling.models import Evaluation, ImageResult
from modeling.views.results import CURVES, choice_of, comparisons, worst_first
from msod_site.forms import refusals_on
from msod_site.storage import blobs
from msod_site.storage.responses import picture_response

PER_PAGE = 12


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def evaluate(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = EvaluationForm(dataset, request.user, request.POST or None, request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            first, *others = form.start()
            return redirect(first.leaderboard_url if others else first)
    return render(request, "modeling/evaluate.html", {"form": form})


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def upload(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    posted = request.POST or None, request.FILES or None
    form = MapsForm(dataset, request.user, *posted, initial=request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            return redirect(follow_url(dataset, form.start()))
    return render(request, "modeling/upload_maps.html", {"form": form})


@dataset_view(Role.ADMIN, "POST")
def remove(request: MemberRequest, dataset: Dataset, maps_id: int) -> HttpResponse:
    maps = get_object_or_404(dataset.map_sets, pk=maps_id)
    remove_maps(maps, request.user)
    messages.success(request, f"Removed the maps of {maps}, and their results.")
    return redirect("modeling:evaluate", dataset.pk)


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, evaluation_id: int) -> HttpResponse:
    own = with_methods(Evaluation.objects.filter(version__dataset=dataset))
    evaluation = get_object_or_404(own, pk=evaluation_id)
    runs = runs_for(request.user, Role.REVIEWER)
    run = evaluation.model and runs.filter(trained=evaluation.model).first()
    context: dict[str, Any] = {"evaluation": evaluation, "run": run}
    if evaluation.overall is None:
        return render(request, "modeling/evaluation.html", context)

    choice = choice_of(request, evaluation)
    table = evaluation_table(evaluation, choice.family)
    situations = [tag for tag in choice.tags if tag.facet == "situation"]
    curves = [
        curve._replace(label=tag.value if tag else "All images")
        for tag in [None, *(situations or main_tags(evaluation))]
        for curve in curves_of([evaluation], tag)
    ]
    exports = {"scores": of_table(table)} | of_curves(
        f"{scope_of(evaluation)}, by {evaluation.label}",
        curves,
        Source.of([evaluation.version], PEAKS),
    )
    if response := download(request, evaluation, exports):
        return response

    # A peak belongs to a set of images, so it can't order them.
    metrics = [metric for metric in choice.family.metrics if metric.key not in PEAKS]
    choice = choice if choice.metric in metrics else choice._replace(metric=metrics[0])
    results = worst_first(evaluation, request.user, choice.metric.key, choice.tag)
    page = Paginator(results, PER_PAGE).get_page(request.GET.get("page"))
    # The page says once what every curve would be marked with.
    drawn = [curve._replace(marks=()) for curve in curves[:CURVES]]
    context |= {
        "choice": choice,
        "metrics": metrics,
        "undrawn": len(curves) > len(drawn),
        "table": replace(table, rows=[row._replace(marks=()) for row in table.rows]),
        "charts": {kind: curve_chart(drawn, kind) for kind in AXES if drawn},
        "page": page,
        "comparisons": comparisons(evaluation, page, choice.metric.key),
    }
    return render(request, "modeling/evaluation.html", context)


@dataset_view(Role.REVIEWER)
def prediction(request: MemberRequest, dataset: Dataset, result_id: int) -> HttpResponse:
    result = _visible_result(request, result_id)
    return picture_response(request, result.sha256, lambda: blobs.read_bytes(result.sha256))


@dataset_view(Role.REVIEWER)
def errors(request: MemberRequest, dataset: Dataset, result_id: int) -> HttpResponse:
    """Against the mask or, with `?gaze`, against the fixations."""
    result = _visible_result(request, result_id)
    gaze = "gaze" in request.GET and result.entry.fixations is not None
    return picture_response(
        request,
        f"errors {result.sha256} {gaze} {_content_of(result)}",
        lambda: encode_jpeg(pictures.errors_of(result, gaze=gaze)),
        "image/jpeg",
    )


@dataset_view(Role.REVIEWER)
def fixations(request: MemberRequest, dataset: Dataset, result_id: int) -> HttpResponse:
    result = _visible_result(request, result_id)
    if result.entry.fixations is None:
        raise Http404
    return picture_response(
        request,
        f"scored fixations {_content_of(result)}",
        lambda: encode_jpeg(pictures.gaze_picture(result.entry)),
        "image/jpeg",
    )


def _visible_result(request: MemberRequest, result_id: int) -> ImageResult:
    own = ImageResult.objects.filter(evaluation__version__dataset=request.dataset)
    related = ("entry__revision", "entry__ground_truth__mask", "entry__fixations")
    result = get_object_or_404(own.select_related(*related), pk=result_id)
    require_sight(request.user, [result.entry.sample_id])
    return result


def _content_of(result: ImageResult) -> str:
    """As the sample is now, so that no picture outlives a purge."""
    return canonical_hash([result.entry.revision.spec, truth_of(result.entry)])
