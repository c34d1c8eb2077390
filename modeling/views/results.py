"""Evaluations, arranged for the pages that show them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse

from datasets.access import withheld_from
from modeling.models import Evaluation, ImageResult
from modeling.training.examples import has_second_view
from msod_site.accounts.models import User


class Metric(NamedTuple):
    key: str
    label: str
    meaning: str


METRICS = [
    Metric("mae", "MAE", "Mean absolute error. Lower is better."),
    Metric("max_f", "Max-F", "max_f: the peak of the mean of the images' F curves."),
    Metric("max_f_pr", "Max-F (PR)", "max_f_pr: the peak of F along the mean PR curve."),
    Metric("adaptive_precision", "Adp. P", "Precision at twice each map's mean."),
    Metric("adaptive_recall", "Adp. R", "Recall at twice each map's mean."),
    Metric("adaptive_f", "Adp. F", "F at twice each map's mean, averaged over images."),
    Metric("weighted_f", "Weighted F", "Weighs each error by where it lies."),
    Metric("s_measure", "S", "Structure measure."),
    Metric("mean_e", "Mean E", "Enhanced alignment, averaged over thresholds."),
]


class Cell(NamedTuple):
    value: float
    best: bool = False


class Comparison(NamedTuple):
    """A sample's views, its ground truth and a prediction."""

    result: ImageResult
    url: str
    pictures: list[tuple[str, str]]


def cells(summary: Mapping[str, Any], rivals: Sequence[Mapping[str, Any]] = ()) -> list[Cell]:
    """One for each metric. With two or more rivals, the best as printed is marked."""
    row = []
    for key, *_ in METRICS:
        values = [round(rival[key], 3) for rival in rivals]
        best = (min if key == "mae" else max)(values) if len(values) > 1 else None
        row.append(Cell(summary[key], round(summary[key], 3) == best))
    return row


def pr_chart(summaries: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    # Confident maps never have a low recall, and their curves would crowd into one corner.
    lowest = min(summary["recall"][0] for summary in summaries.values())
    return {
        "x": "Recall",
        "y": "Precision",
        "xRange": [min(int(lowest * 10) / 10, 0.8), 1],
        "yRange": [0, 1],
        "height": 230,
        "lines": [_pr_line(label, summary) for label, summary in summaries.items()],
    }


def _pr_line(label: str, summary: Mapping[str, Any]) -> dict[str, Any]:
    # Of thresholds with the same recall, the highest is the one worth drawing.
    points: dict[float, float] = {}
    for recall, precision in zip(summary["recall"], summary["precision"], strict=True):
        points.setdefault(round(recall, 4), round(precision, 4))
    return {"label": label, "x": list(points), "y": list(points.values())}


def worst_first(evaluation: Evaluation, user: User) -> QuerySet[ImageResult]:
    """Without the samples that the person may still have to label."""
    related = ("entry__revision", "entry__ground_truth", "entry__tagset")
    withheld = withheld_from(user).filter(pk=OuterRef("entry__sample"))
    return (
        evaluation.results.exclude(Exists(withheld))
        .select_related(*related)
        .order_by("-scores__mae", "entry__name")
    )


def comparisons(evaluation: Evaluation, results: Iterable[ImageResult]) -> list[Comparison]:
    dataset_id = evaluation.version.dataset_id

    def url(route: str, *args: object) -> str:
        return reverse(route, args=[dataset_id, *args])

    rows = []
    for result in results:
        entry = result.entry
        assert entry.ground_truth is not None
        pictures = [
            (label, url("datasets:picture", entry.revision_id, view) + "?side=320")
            for label, view in _views(result, evaluation.model.bands if evaluation.model else [])
        ]
        pictures += [
            ("Ground truth", url("datasets:mask", entry.ground_truth.mask_id)),
            ("Prediction", url("modeling:prediction", result.pk)),
        ]
        rows.append(Comparison(result, url("datasets:sample", entry.sample_id), pictures))
    return rows


def _views(result: ImageResult, bands: Sequence[int]) -> list[tuple[str, str]]:
    """Label and key of the views that the model saw."""
    scene = result.entry.revision.scene()
    views = [("RGB", "rgb"), ("NIR", "nir")]
    if bands and scene.kind == "cube":
        first = "-".join(str(band - 1) for band in bands[:3])
        views = [
            (f"Bands {', '.join(map(str, bands[:3]))}", f"bands-{first}"),
            (f"Band {bands[-1]}", f"band-{bands[-1] - 1}"),
        ]
    return views if has_second_view(scene, bands) else views[:1]
