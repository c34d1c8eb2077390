"""Looks at all of a dataset's samples: statistics and duplicates."""

from collections import Counter
from typing import Any

from ninja import Query

from datasets import tags
from datasets.access import MemberRequest
from datasets.api.base import REVIEWER, Filter, dataset_area
from datasets.views import duplicates, statistics
from msod_site.api.routing import PNG, relay
from msod_site.api.schemas import Out, Page, Paging

area = dataset_area("Statistics")


class Combination(Out):
    tags: dict[str, str]
    count: int


class Bar(Out):
    label: str
    count: int


class Statistics(Out):
    total: int
    by_tag: dict[str, dict[str, int]]
    """By facet and value. An empty value stands for untagged."""
    combinations: list[Combination]
    labelled: int
    """Samples whose ground truth you may see."""
    sizes: list[Bar]
    """Of those, by the salient share of the pixels."""


class Duplicates(Out):
    exact: bool
    """They have the same files, and not just the same picture."""
    sample_ids: list[int]


@area.route("GET /statistics", REVIEWER, Statistics)
def get_statistics(request: MemberRequest, filter: Query[Filter]) -> Any:
    form = filter.form(request)
    counts = tags.tally(form.samples(), *form.facets)
    by_tag: dict[str, Counter[str]] = {facet: Counter() for facet in form.facets}
    combinations = []
    for values, count in sorted(counts.items()):
        tagged = dict(zip(form.facets, values, strict=True))
        combinations.append({"tags": tagged, "count": count})
        for facet, value in tagged.items():
            by_tag[facet][value] += count
    percent = statistics.salient_percent(request, form.samples())
    return {
        "total": counts.total(),
        "by_tag": by_tag,
        "combinations": combinations,
        "labelled": len(percent),
        "sizes": statistics.sizes(percent)["bars"],
    }


@area.route("GET /statistics/average", REVIEWER, PNG)
def get_average_mask(request: MemberRequest, filter: Query[Filter]) -> Any:
    """A heat map of where the salient objects are."""
    return relay(request, statistics.average, **filter.form(request).chosen)


@area.route("GET /duplicates", REVIEWER, Page[Duplicates])
def list_duplicates(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Exact groups come first. `change_samples` archives the spare ones."""
    groups = duplicates.groups_in(request.dataset)
    return paging.of(request, [{"exact": exact, "sample_ids": ids} for exact, ids in groups])
