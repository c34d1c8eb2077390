"""A dataset's Experiments page: what the models see, how they score, and what to do next."""

from typing import NamedTuple

from django.core.paginator import Paginator
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django_htmx.http import HttpResponseClientRefresh

from datasets.access import MemberRequest, dataset_view
from datasets.activity import jobs_for, pictures_for
from datasets.models import Dataset, Role
from modeling.catalogue import runs_for, usable_models, usable_versions
from modeling.evaluating.curves import curve_chart
from modeling.evaluating.leaderboard import curves_of, families_of, latest_on, ranked, with_methods
from modeling.metrics.catalogue import FIXATIONS, OBJECTS
from modeling.models import Evaluation, Recipe, TrainedModel
from modeling.views.results import CURVES, Comparison, comparisons, worst_first
from modeling.views.runs import PURPOSES
from msod_site.jobs.models import ACTIVE

RUNS_PER_PAGE = 12


class Advice(NamedTuple):
    text: str
    action: str
    url: str


@dataset_view(Role.REVIEWER)
def experiments(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    active = jobs_for(dataset, request.user).filter(status__in=ACTIVE)
    active = active.exclude(run=None, evaluation=None, study=None)
    if request.htmx and not active.exists():
        return HttpResponseClientRefresh()  # Only the runs were being polled; results are new too.
    visible = runs_for(request.user, Role.REVIEWER)
    pictures = pictures_for(request.user).filter(job=OuterRef("job")).order_by("-pk")
    runs = visible.filter(job__datasets=dataset).annotate(
        picture=Subquery(pictures.values("pk")[:1])
    )
    scored = Evaluation.objects.filter(version__dataset=dataset, overall__isnull=False)
    latest = with_methods(scored).order_by("pk").last()
    context: dict[str, object] = {
        "advice": _advice(request, dataset, scored) if request.is_admin else None,
        "recipes": PURPOSES.items(),
        "active": active.filter(run=None).select_related("evaluation__version", "study__version"),
        "busy": active.exists(),
        "latest": latest,
        "page": Paginator(runs, RUNS_PER_PAGE).get_page(request.GET.get("page")),
    }
    if latest:
        rivals = ranked(
            latest_on(latest.version, latest.subsets), (families_of(latest) or [OBJECTS])[0].leading
        )
        curves = curves_of(rivals[:CURVES])
        context |= {
            "comparisons": _best_to_worst(request, latest),
            "best": rivals[:CURVES],
            "methods": len(rivals),
            "chart": curves and curve_chart(curves) | {"height": 230},
        }
    return render(request, "modeling/experiments.html", context)


def _best_to_worst(request: MemberRequest, evaluation: Evaluation) -> list[Comparison]:
    """The best image, the worst, and two between, so that the sample does not flatter."""
    key = "mae" if OBJECTS in families_of(evaluation) else FIXATIONS.leading
    results = worst_first(evaluation, request.user, key)
    ids = list(results.values_list("pk", flat=True))
    places = sorted({round((len(ids) - 1) * third / 3) for third in range(4)}, reverse=True)
    chosen = [ids[place] for place in places if ids]
    found = results.order_by().in_bulk(chosen)
    return comparisons(evaluation, [found[pk] for pk in chosen], key)


def _advice(
    request: MemberRequest, dataset: Dataset, scored: QuerySet[Evaluation]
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
    is_watched = any(version.gazed.values()) and "rgb" not in version.kinds
    if newest is None and is_watched and not scored.exists():
        text = f"compare RGB with spectral features on {version}, against its fixations."
        return Advice(text, "Set up the study", url("modeling:new_study", "martinez"))
    if newest is None and version.labelled["train"]:
        return Advice(f"train a model on {version}.", "Train", url("modeling:train", "quick"))
    newest = newest or saliency.first()
    if (
        newest
        and version.labelled["test"]
        and not scored.filter(model=newest, version=version).exists()
    ):
        text = f"see how {newest} does on the test subset of {version}."
        return Advice(text, "Evaluate", url("modeling:evaluate") + f"?model={newest.pk}")
    if newest is None:
        text = f"{version} has no masks to learn from. Label it, or train on another dataset."
        return Advice(text, "Train", url("modeling:train", "quick"))

    sources = usable_versions(request.user).exclude(dataset=dataset).filter(kinds__has_key="rgb")
    is_target = version.counts["train"] and set(version.kinds) != {"rgb"}
    if not is_target or not any(source.labelled["train"] for source in sources):
        return None
    done = set(own.filter(run__target=version).values_list("run__recipe", flat=True))
    if done & {Recipe.ADAPT, Recipe.FCN}:
        return None
    if Recipe.CYCLEGAN in done or own.filter(run__recipe=Recipe.PAIRED, run__source=version):
        return Advice(f"adapt a model to {version}.", "Adapt", url("modeling:train", "adapt"))
    text = f"learn pseudo-NIR for {version}, the first step of adapting a model to it."
    return Advice(text, "Learn pseudo-NIR", url("modeling:train", "cyclegan"))
