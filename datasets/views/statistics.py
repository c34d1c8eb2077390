"""What a dataset holds: counts by tag, where the salient objects are, and how large."""

from collections import Counter
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from datasets import tags
from datasets.access import MemberRequest, dataset_view, withheld_from
from datasets.filters import TAG_PREFIX, UNTAGGED, SampleFilter
from datasets.formats.images import encode_png
from datasets.imaging.overlay import heat_map, on_common_grid
from datasets.models import Dataset, Mask, Role, Sample
from msod_site.parallel import in_threads
from msod_site.storage.responses import picture_response

MOST_AVERAGED = 2000
SIZE_EDGES = (0, 1, 2, 5, 10, 20, 30, 50, 100)
MOST_VALUES = 12


@dataset_view(Role.REVIEWER)
def page(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = SampleFilter(dataset, request.GET)
    samples = form.samples()
    counts = tags.tally(samples, *form.facets)
    percent = salient_percent(request, samples)
    context = {
        "filter": form,
        "total": counts.total(),
        "facets": [_bars(form, counts, facet) for facet in form.facets],
        "cross": _situation_by_scene(form, counts),
        "labelled": len(percent),
        "most_averaged": MOST_AVERAGED,
        "median": np.median(percent[percent > 0]) if percent.any() else None,
        "sizes": sizes(percent),
    }
    return render(request, "datasets/statistics.html", context)


@dataset_view(Role.REVIEWER)
def average(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    """The mean of the ground truth of the samples that match the filter."""
    samples = _labelled(request, SampleFilter(dataset, request.GET).samples())
    hashes = list(samples.values_list("ground_truth__mask__sha256", flat=True))
    hashes = hashes[:: len(hashes) // (MOST_AVERAGED + 1) + 1]

    def make() -> bytes:
        grids = in_threads(lambda sha256: on_common_grid(Mask(sha256=sha256).labels()), hashes)
        return encode_png(heat_map(sum(grids, on_common_grid(np.zeros((1, 1), np.uint8)))))

    return picture_response(request, f"average {hashes}", make)


def salient_percent(request: MemberRequest, samples: QuerySet[Sample]) -> np.ndarray:
    """Of each ground truth that the person may see."""
    coverage = _labelled(request, samples).values_list("ground_truth__mask__coverage", flat=True)
    return np.array(coverage, float) * 100


def _labelled(request: MemberRequest, samples: QuerySet[Sample]) -> QuerySet[Sample]:
    withheld = withheld_from(request.user).filter(dataset=request.dataset)
    return samples.filter(ground_truth__isnull=False).exclude(pk__in=withheld)


def _totals(form: SampleFilter, counts: Counter[tuple[str, ...]], *facets: str) -> Counter[Any]:
    places = [list(form.facets).index(facet) for facet in facets]
    totals: Counter[Any] = Counter()
    for values, count in counts.items():
        totals[tuple(values[place] for place in places)] += count
    return totals


def _bars(form: SampleFilter, counts: Counter[tuple[str, ...]], facet: str) -> dict[str, Any]:
    totals = _totals(form, counts, facet)
    values = [value for value in [*form.facets[facet], ""] if totals[value,]]
    commonest = sorted(values, key=lambda value: -totals[value,])[:MOST_VALUES]
    bars = [
        {
            "label": value or "untagged",
            "count": totals[value,],
            "query": urlencode(form.chosen | {TAG_PREFIX + facet: value or UNTAGGED}),
        }
        for value in values
        if value in commonest
    ]
    return {"name": facet, "bars": bars, "most": max(totals.values(), default=0)}


def _situation_by_scene(form: SampleFilter, counts: Counter[tuple[str, ...]]) -> dict[str, Any]:
    if not {"situation", "scene"} <= form.facets.keys():
        return {}
    totals = _totals(form, counts, "situation", "scene")
    situations, scenes = (
        [value for value in [*form.facets[facet], ""] if any(key[at] == value for key in totals)]
        for at, facet in enumerate(("situation", "scene"))
    )
    if not any(situations) or not any(scenes):
        return {}
    rows = {row: [totals[row, scene] for scene in scenes] for row in situations}
    return {"columns": scenes, "rows": list(rows.items())}


def sizes(percent: np.ndarray) -> dict[str, Any]:
    counts = np.histogram(percent[percent > 0], SIZE_EDGES)[0].tolist()
    bars = [{"label": "nothing salient", "count": int((percent == 0).sum())}] * (0 in percent)
    bars += [
        {"label": f"{low}–{high}%", "count": count}
        for low, high, count in zip(SIZE_EDGES, SIZE_EDGES[1:], counts, strict=False)
    ]
    return {"bars": bars, "most": max([*counts, int((percent == 0).sum())])}
