"""A dataset's Experiments page: what the models see, how they score, and what to do next."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.core.paginator import Paginator
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from datasets.access import MemberRequest, dataset_view
from datasets.activity import jobs_for, pictures_for
from datasets.models import Dataset, Role, Version
from modeling.catalogue import runs_for, usable_models, usable_versions
from modeling.models import Evaluation, Recipe, TrainedModel
from modeling.views.results import METRICS, Comparison, cells, comparisons, pr_chart, worst_first
from modeling.views.runs import PURPOSES
from msod_site.jobs.models import ACTIVE, Queue

RUNS_PER_PAGE = 12
CURVES = 6


class Advice(NamedTuple):
    text: str
    action: str
    url: str


@dataset_view(Role.REVIEWER)
def experiments(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    active = jobs_for(dataset, request.user).filter(queue=Queue.LONG, status__in=ACTIVE)
    if request.htmx and not active.exists():
        return HttpResponseClientRefresh()  # Only the runs were being polled; results are new too.
    visible = runs_for(request.user, Role.REVIEWER)
    pictures = pictures_for(request.user).filter(job=OuterRef("job")).order_by("-pk")
    runs = visible.filter(job__datasets=dataset).annotate(
        picture=Subquery(pictures.values("pk")[:1])
    )
    evaluations = list(
        Evaluation.objects.filter(version__dataset=dataset, overall__isnull=False)
        .select_related("model", "version__dataset")
        .defer("by_tag")
        .order_by("-pk")
    )
    trained_on = {run.pk: run.data for run in visible.filter(trained__evaluations__in=evaluations)}
    context = {
        "advice": _advice(request, dataset, evaluations) if request.is_admin else None,
        "recipes": [(recipe, PURPOSES[recipe]) for recipe in Recipe],
        "active": active.filter(run=None).select_related("evaluation"),
        "busy": active.exists(),
        "latest": evaluations[0] if evaluations else None,
        "comparisons": _best_to_worst(request, evaluations[0]) if evaluations else [],
        "metrics": METRICS,
        "tables": _tables(evaluations, trained_on),
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "modeling/experiments.html", context)


def _best_to_worst(request: MemberRequest, evaluation: Evaluation) -> list[Comparison]:
    """The best image, the worst, and two between, so that the sample does not flatter."""
    results = worst_first(evaluation, request.user)
    last = results.count() - 1
    places = sorted({round(last * third / 3) for third in range(4)}, reverse=True)
    return comparisons(evaluation, [results[place] for place in places if last >= 0])


def _tables(evaluations: Sequence[Evaluation], trained_on: dict[int, str]) -> list[dict[str, Any]]:
    """For each version, newest first, each model's latest evaluation, best first."""
    by_version: dict[Version, dict[int, Evaluation]] = defaultdict(dict)
    for evaluation in evaluations:
        by_version[evaluation.version].setdefault(evaluation.model_id, evaluation)
    tables = []
    for version in sorted(by_version, key=lambda each: -each.number):
        summaries: dict[Evaluation, Any] = {
            each: each.overall for each in by_version[version].values()
        }
        ranked = sorted(summaries, key=lambda each: -summaries[each]["max_f"])
        rivals = list(summaries.values())
        tables.append(
            {
                "version": version,
                "images": rivals[0]["images"],
                "rows": [
                    (each, trained_on.get(each.model.run_id, ""), cells(summaries[each], rivals))
                    for each in ranked
                ],
                "chart": pr_chart({each.model.name: summaries[each] for each in ranked[:CURVES]}),
            }
        )
    return tables


def _advice(
    request: MemberRequest, dataset: Dataset, evaluations: Sequence[Evaluation]
) -> Advice | None:
    def url(route: str, *args: str) -> str:
        return reverse(route, args=[dataset.pk, *args])

    version = dataset.versions.order_by("number").last()
    if version is None:
        text = "freeze a version. Runs read only versions, so that they can be repeated."
        return Advice(text, "Go to versions", url("datasets:versions"))
    usable = usable_models(request.user)
    own = usable.filter(run__job__datasets=dataset)
    saliency = usable.filter(kind=TrainedModel.Kind.SALIENCY)
    newest = (own & saliency).first()
    if newest is None and version.labelled["train"]:
        return Advice(f"train a model on {version}.", "Train", url("modeling:train", "quick"))
    newest = newest or saliency.first()
    scored = {each.model for each in evaluations if each.version == version}
    if newest and version.labelled["test"] and newest not in scored:
        text = f"see how {newest} does on the test subset of {version}."
        return Advice(text, "Evaluate", url("modeling:evaluate") + f"?model={newest.pk}")
    if newest is None:
        text = f"{version} has no masks to learn from. Label it, or train on another dataset."
        return Advice(text, "Train", url("modeling:train", "quick"))

    sources = usable_versions(request.user).exclude(dataset=dataset)
    is_target = version.counts["train"] and set(version.kinds) != {"rgb"}
    if not is_target or not any(source.labelled["train"] for source in sources):
        return None
    done = set(own.filter(run__target=version).values_list("run__recipe", flat=True))
    if Recipe.ADAPT in done:
        return None
    if Recipe.CYCLEGAN in done:
        return Advice(f"adapt a model to {version}.", "Adapt", url("modeling:train", "adapt"))
    text = f"learn pseudo-NIR for {version}, the first step of adapting a model to it."
    return Advice(text, "Learn pseudo-NIR", url("modeling:train", "cyclegan"))
