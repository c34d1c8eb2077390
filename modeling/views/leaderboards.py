"""A version's leaderboard, and the pages that compare its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role, Subset, Version
from modeling.evaluating import comparing, leaderboard, pictures
from modeling.evaluating.comparing import Gain, Pair
from modeling.evaluating.curves import AXES, curve_chart
from modeling.evaluating.downloads import DRAWN, Export, download, of_curves, of_table
from modeling.evaluating.tables import Source, Table, labelled, write_table
from modeling.metrics.catalogue import OBJECTS
from modeling.metrics.objects import PEAKS
from modeling.models import Evaluation
from modeling.views import results
from modeling.views.results import Choice, Comparison
from msod_site.errors import UserError

SAMPLES_EACH_WAY = 4


@dataclass
class Board:
    """What all these pages start from."""

    version: Version
    subsets: str
    evaluated: list[str]
    """The choices of subsets that have results."""
    done: list[Evaluation]
    """Best first."""
    pending: list[Evaluation]
    choice: Choice | None

    def chosen(self, ids: Sequence[str]) -> list[Evaluation]:
        by_id = {str(each.pk): each for each in self.done}
        if not by_id.keys() >= set(ids):
            raise Http404
        return [by_id[each] for each in ids]


def board_of(request: MemberRequest, number: int) -> Board:
    version = get_object_or_404(request.dataset.versions, number=number)
    used = Evaluation.objects.filter(version=version).values_list("subsets", flat=True)
    evaluated = sorted(set(used), key=lambda each: (each != Subset.TEST, each)) or [Subset.TEST]
    subsets = asked if (asked := request.GET.get("subsets", "")) in evaluated else evaluated[0]
    # In this order, one that ends in between is in both lists and not in neither.
    pending = leaderboard.unfinished_on(version, subsets)
    done = leaderboard.latest_on(version, subsets)
    if choice := results.choice_of(request, done[0]) if done else None:
        done = leaderboard.ranked(done, choice.metric.key, choice.tag)
    return Board(version, subsets, evaluated, done, pending, choice)


def _page(request: MemberRequest, name: str, board: Board, **context: Any) -> HttpResponse:
    scored = Evaluation.objects.filter(version__dataset=request.dataset).values("version")
    versions = request.dataset.versions.filter(pk__in=scored).order_by("-number")
    context |= vars(board) | {"versions": versions, "here": name}
    context["kept_choices"] = {"subsets": board.subsets}
    return render(request, f"modeling/{name}.html", context)


@dataset_view(Role.REVIEWER)
def latest(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    scored = Evaluation.objects.filter(version__dataset=dataset, overall__isnull=False)
    versions = dataset.versions.order_by("-number")
    if version := versions.filter(pk__in=scored.values("version")).first() or versions.first():
        return redirect("modeling:leaderboard", dataset.pk, version.number)
    return render(request, "modeling/leaderboard.html")


@dataset_view(Role.REVIEWER)
def ranking(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    board = board_of(request, number)
    active = sum(each.job.active for each in board.pending)
    if request.htmx:  # Only what is under way is polled. Once any of it ends, the rest is stale.
        if str(active) != request.GET.get("active"):
            return HttpResponseClientRefresh()
        return _page(request, "_pending", board, active=active)
    if (choice := board.choice) is None:
        return _page(request, "leaderboard", board, active=active)

    key, tag, first = choice.metric.key, choice.tag, board.done[0]
    table = leaderboard.leaderboard_table(board.done, key, tag)
    breakdown = leaderboard.breakdown_table(board.done, key)
    curves = leaderboard.curves_of(board.done, tag)
    exports = {"leaderboard": of_table(table), "situations": of_table(breakdown)}
    exports |= of_curves(
        leaderboard.scope_of(first, tag), curves, Source.of([board.version], PEAKS)
    )
    drawn = curves[: results.CURVES] if choice.family == OBJECTS else []
    return download(request, board.version, exports) or _page(
        request,
        "leaderboard",
        board,
        active=active,
        table=_sortable(request, table, choice),
        breakdown=breakdown if len(breakdown.columns) > 1 else None,
        charts={kind: curve_chart(drawn, kind) for kind in AXES if drawn},
        undrawn=len(curves) > len(drawn),
    )


def _sortable(request: MemberRequest, table: Table, choice: Choice) -> Table:
    query, columns = request.GET.copy(), []
    for column, metric in zip(table.columns, choice.family.metrics, strict=True):
        query["metric"] = metric.key
        columns.append(column._replace(url=f"?{query.urlencode()}", chosen=metric == choice.metric))
    return replace(table, columns=columns)


@dataset_view(Role.REVIEWER)
def compare(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    board = board_of(request, number)
    if (choice := board.choice) is None or len(board.done) < 2:
        return _page(request, "compare", board)
    best, next_best = (str(each.pk) for each in board.done[:2])
    pair = Pair(
        *board.chosen([request.GET.get("first", next_best), request.GET.get("second", best)])
    )
    tables = {
        "paired": comparing.paired_table(pair, choice.family, choice.tag),
        "situations": comparing.tags_table(pair, choice.metric.key),
    }
    return _pair_page(request, "compare", board, pair, tables)


@dataset_view(Role.REVIEWER)
def bands(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    board = board_of(request, number)
    pairs = {f"{p.first.pk}-{p.second.pk}": p for p in comparing.band_pairs(board.done)}
    if board.choice is None or not pairs:
        return _page(request, "bands", board)
    pair = pairs.get(request.GET.get("pair", ""), next(iter(pairs.values())))
    table = comparing.bands_table(list(pairs.values()), board.choice.metric.key)
    return _pair_page(request, "bands", board, pair, {"bands": table}, pairs=pairs)


def _pair_page(
    request: MemberRequest,
    name: str,
    board: Board,
    pair: Pair,
    tables: dict[str, Table],
    **context: Any,
) -> HttpResponse:
    """The tables, and the samples that gain and lose most."""
    assert board.choice is not None
    key, visible = board.choice.metric.key, pictures.visible_results(pair.first, request.user)
    gains = pair.gains(key, set(visible.values_list("entry__name", flat=True)), board.choice.tag)
    exports = {each: of_table(table) for each, table in tables.items()}
    by_sample = partial(comparing.samples_table, pair, key, gains)  # It can be long.
    exports["samples"] = Export(lambda format: write_table(by_sample(), format), ["csv"])
    if response := download(request, board.version, exports):
        return response
    helped = [each for each in gains if each.gain > 0]
    hurt = [each for each in reversed(gains) if each.gain < 0]
    galleries = [
        (title, len(found), _gallery(request, pair, key, found[:SAMPLES_EACH_WAY]))
        for title, found in (("Gained most", helped), ("Lost most", hurt))
    ]
    context |= {"pair": pair, "tables": tables, "galleries": galleries, "samples": len(gains)}
    return _page(request, name, board, **context)


def _gallery(request: MemberRequest, pair: Pair, key: str, gains: list[Gain]) -> list[Comparison]:
    names = [each.name for each in gains]
    first, second = (
        {
            result.entry.name: result
            for result in pictures.visible_results(each, request.user).filter(entry__name__in=names)
        }
        for each in (pair.first, pair.second)
    )

    def one(gain: Gain) -> Comparison:
        before, after = first[gain.name], second[gain.name]
        shown = results.sample_pictures(pair.second, after, key) + [
            (labelled(each.label, each.marks), results.errors_url(each, result, key))
            for each, result in ((pair.first, before), (pair.second, after))
        ]
        caption = f"{gain.first:.3f} → {gain.second:.3f}"
        return Comparison(after, results.sample_url(pair.second, after.entry), shown, caption)

    return [one(gain) for gain in gains]


@dataset_view(Role.REVIEWER)
def figure(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    board = board_of(request, number)
    if board.choice is None:
        return _page(request, "figure", board)
    methods = board.chosen(request.GET.getlist("methods")) or board.done[: results.CURVES]
    names = request.GET.get("samples", "")
    try:
        entries = pictures.choose_samples(methods[0], names.splitlines(), request.user)
        found = pictures.results_by_entry(methods, entries)
    except UserError as error:
        if "export" in request.GET:
            raise
        return _page(request, "figure", board, methods=methods, names=names, error=error)
    drawn = Export(lambda format: pictures.side_by_side(methods, entries, format), DRAWN)
    if response := download(request, board.version, {"figure": drawn} if entries else {}):
        return response
    shown = [dict(results.sample_pictures(methods[0], row[0], "mae")) for row in found]
    views = list(dict.fromkeys(view for each in sorted(shown, key=len)[::-1] for view in each))
    rows = [
        (entry, [(view, urls.get(view)) for view in views], zip(methods, row, strict=True))
        for entry, urls, row in zip(entries, shown, found, strict=True)
    ]
    names = "\n".join(entry.name for entry in entries)
    return _page(request, "figure", board, methods=methods, names=names, views=views, rows=rows)
