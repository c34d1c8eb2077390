from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets import tags
from datasets.access import MemberRequest, dataset_view, require_sight
from datasets.models import Dataset, Role
from modeling.catalogue import runs_for
from modeling.forms import EvaluationForm
from modeling.models import Evaluation, ImageResult
from modeling.views.results import METRICS, cells, comparisons, pr_chart, worst_first
from msod_site.forms import refusals_on
from msod_site.storage import blobs
from msod_site.storage.responses import picture_response

PER_PAGE = 12


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def evaluate(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = EvaluationForm(request.POST or None, dataset, request.user, request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            return redirect(form.start())
    return render(request, "modeling/evaluate.html", {"form": form})


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, evaluation_id: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, pk=evaluation_id, version__dataset=dataset)
    run = runs_for(request.user, Role.REVIEWER).filter(trained=evaluation.model).first()
    context: dict[str, Any] = {"evaluation": evaluation, "run": run}
    if evaluation.overall is None:
        return render(request, "modeling/evaluation.html", context)

    situations = _situations(evaluation)
    situation = request.GET.get("situation", "")
    results = worst_first(evaluation, request.user)
    if situation in situations:
        results = results.filter(entry__tagset__in=tags.sets_with("situation", situation))
    page = Paginator(results, PER_PAGE).get_page(request.GET.get("page"))
    groups = situations | {
        f"{facet}: {value}": summary
        for facet, values in evaluation.by_tag.items()
        for value, summary in values.items()
        if facet != "situation"
    }
    context |= {
        "metrics": METRICS,
        "overall": cells(evaluation.overall),
        "groups": [(label, each["images"], cells(each)) for label, each in groups.items()],
        "chart": pr_chart({"All images": evaluation.overall} | situations),
        "situations": situations,
        "situation": situation if situation in situations else "",
        "page": page,
        "comparisons": comparisons(evaluation, page),
    }
    return render(request, "modeling/evaluation.html", context)


@dataset_view(Role.REVIEWER)
def prediction(request: MemberRequest, dataset: Dataset, result_id: int) -> HttpResponse:
    result = get_object_or_404(ImageResult, pk=result_id, evaluation__version__dataset=dataset)
    require_sight(request.user, [result.entry.sample_id])
    return picture_response(request, result.sha256, lambda: blobs.read_bytes(result.sha256))


def _situations(evaluation: Evaluation) -> dict[str, Any]:
    """Summaries by situation, in the dataset's own order."""
    summaries = evaluation.by_tag.get("situation", {})
    usual = tags.vocabulary(evaluation.version.dataset).get("situation", [])
    return {value: summaries[value] for value in [*usual, *summaries] if value in summaries}
