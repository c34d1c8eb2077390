"""Evaluations, arranged for the pages that show them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from datasets.models import Entry
from datasets.tags import sets_with
from modeling.evaluating.leaderboard import Tag, families_of, tags_of
from modeling.evaluating.pictures import visible_results
from modeling.metrics.catalogue import FIXATIONS, METRICS, OBJECTS, Family, Metric, family_of
from modeling.models import Evaluation, ImageResult
from modeling.training.examples import has_second_view
from msod_site.accounts.models import User

CURVES = 6
"""As many as a chart has colours."""
Picture = tuple[str, str]
"""Label and URL."""


class Choice(NamedTuple):
    """The metric and the tag that a page was asked for, and the others that it can offer."""

    metric: Metric
    tag: Tag | None
    families: list[Family]
    tags: list[Tag]

    @property
    def family(self) -> Family:
        return family_of(self.metric.key)


def choice_of(request: HttpRequest, evaluation: Evaluation) -> Choice:
    """From `?metric=` and `?tag=`. What the evaluation does not have is passed over."""
    families, tags = families_of(evaluation) or [OBJECTS], tags_of(evaluation)
    offered = {metric.key: metric for family in families for metric in family.metrics}
    metric = offered.get(request.GET.get("metric", ""), offered[families[0].leading])
    tag = next((each for each in tags if str(each) == request.GET.get("tag")), None)
    return Choice(metric, tag, families, tags)


class Comparison(NamedTuple):
    """A sample's views, its truth, and what was predicted."""

    result: ImageResult
    url: str
    pictures: list[Picture]
    caption: str


def worst_first(
    evaluation: Evaluation, user: User, key: str, tag: Tag | None = None
) -> QuerySet[ImageResult]:
    """Those on which the metric is defined, without samples that the person may have to label."""
    results = visible_results(evaluation, user).filter(scores__has_key=key)
    if tag:
        results = results.filter(entry__tagset__in=sets_with(*tag))
    descending = "-" if METRICS[key].lower_is_better else ""
    return results.order_by(f"{descending}scores__{key}", "entry")


def comparisons(
    evaluation: Evaluation, results: Iterable[ImageResult], key: str
) -> list[Comparison]:
    def one(result: ImageResult) -> Comparison:
        pictures = [
            *sample_pictures(evaluation, result, key),
            ("Prediction", _url_in(evaluation, "modeling:prediction", result.pk)),
            ("Errors", errors_url(evaluation, result, key)),
        ]
        caption = f"{METRICS[key].label} {result.scores[key]:.3f}"
        return Comparison(result, sample_url(evaluation, result.entry), pictures, caption)

    return [one(result) for result in results]


def sample_pictures(evaluation: Evaluation, result: ImageResult, key: str) -> list[Picture]:
    """The views that the method could see, and the truth that the metric is measured against."""
    entry = result.entry
    pictures = [
        (label, _url_in(evaluation, "datasets:picture", entry.revision_id, view) + "?side=320")
        for label, view in _views(entry, evaluation.model.bands if evaluation.model else ())
    ]
    if entry.ground_truth and not _against_gaze(entry, key):
        mask = _url_in(evaluation, "datasets:mask", entry.ground_truth.mask_id)
        return [*pictures, ("Ground truth", mask)]
    return [*pictures, ("Fixations", _url_in(evaluation, "modeling:result_fixations", result.pk))]


def errors_url(evaluation: Evaluation, result: ImageResult, key: str) -> str:
    query = "?gaze" if _against_gaze(result.entry, key) else ""
    return _url_in(evaluation, "modeling:result_errors", result.pk) + query


def sample_url(evaluation: Evaluation, entry: Entry) -> str:
    return _url_in(evaluation, "datasets:sample", entry.sample_id)


def _url_in(evaluation: Evaluation, route: str, *args: object) -> str:
    return reverse(route, args=[evaluation.version.dataset_id, *args])


def _against_gaze(entry: Entry, key: str) -> bool:
    return entry.fixations_id is not None and family_of(key) == FIXATIONS


def _views(entry: Entry, bands: Sequence[int]) -> list[tuple[str, str]]:
    scene = entry.revision.scene()
    views = [("RGB", "rgb"), ("NIR", "nir")]
    if bands and scene.kind == "cube":
        first = "-".join(str(band - 1) for band in bands[:3])
        views = [
            (f"Bands {', '.join(map(str, bands[:3]))}", f"bands-{first}"),
            (f"Band {bands[-1]}", f"band-{bands[-1] - 1}"),
        ]
    return views if has_second_view(scene, bands) else views[:1]
