"""A version's ranking, and comparisons of its rows."""

from typing import Annotated, Any

from ninja import Query

from datasets.access import MemberRequest
from datasets.api.base import REVIEWER, dataset_area
from modeling.api.evaluations import FILES, Evaluation, Format, Mark, Measure, scores_in
from modeling.evaluating import comparing, leaderboard, pictures
from modeling.evaluating.comparing import Pair
from modeling.views import leaderboards
from msod_site.api.routing import ask
from msod_site.api.schemas import Id, Out, Page, Paging, one_of
from msod_site.errors import UserError

area = dataset_area("Leaderboards")
_BOARD = "/versions/{id:number}/leaderboard"
_PAIR = f"{_BOARD}/compare/{{id:first}}/{{id:second}}"
_FILE = "{slug:name}.{slug:format}"


class OnBoard(Measure):
    subsets: str | None = None
    """Joined by `+`. By default the test subset, if it has results."""


class Figure(OnBoard):
    methods: list[Id] = []
    """Evaluations. By default, the best six."""
    samples: list[str] = []
    """Names. By default, one of each situation."""


class Place(Out):
    evaluation: Evaluation
    scores: dict[str, float | None]
    """Over the samples with the tag, if one was asked for."""
    intervals: dict[str, list[float] | None]


class Leaderboard(Out):
    subsets: str
    metric: str | None
    ranking: list[Place]
    """Best first. Results on images that the model was trained on come last."""
    pending: list[Evaluation]
    """Under way, or failed."""


class PairedTest(Out):
    images: int
    first: float
    second: float
    difference: float
    interval: list[float] | None
    p: float


class Comparison(Out):
    first_id: int
    second_id: int
    marks: list[Mark]
    tests: dict[str, PairedTest | None]
    """By metric."""


class Gain(Out):
    name: str
    tags: str
    first: float
    second: float
    gain: float
    """Above 0 where the second is better."""


def _board(request: MemberRequest, number: int, asked: OnBoard) -> leaderboards.Board:
    sent = request.GET
    ask(request, **_query(asked))
    board, request.GET = leaderboards.board_of(request, number), sent
    if _query(asked)["subsets"] not in (None, board.subsets):
        raise UserError(f"There are results only on: {', '.join(board.evaluated)}.")
    if board.choice:
        asked.check(board.choice)
    return board


def _query(asked: OnBoard) -> dict[str, Any]:
    # An unescaped "+" arrives as a space.
    return asked.as_query() | {"subsets": asked.subsets and asked.subsets.replace(" ", "+")}


def _pair(board: leaderboards.Board, first: int, second: int) -> Pair:
    return Pair(*board.chosen([str(first), str(second)]))


def _compared(pair: Pair, choice: Any) -> dict[str, Any]:
    tests = {metric.key: pair.test(metric.key, choice.tag) for metric in choice.family.metrics}
    ids = {"first_id": pair.first.pk, "second_id": pair.second.pk}
    return ids | {"marks": pair.marks, "tests": tests}


def _export(request: MemberRequest, view: Any, number: int, asked: OnBoard, **query: Any) -> Any:
    """A page without results would answer with itself."""
    ask(request, **_query(asked), **query)
    response = view(request, request.dataset.pk, number=number)
    if "Content-Disposition" not in response:
        raise UserError("There are no results to make that from yet.")
    return response


@area.route(f"GET {_BOARD}", REVIEWER, Leaderboard)
def get_leaderboard(request: MemberRequest, number: int, asked: Query[OnBoard]) -> Any:
    """Each method's newest evaluation."""
    board = _board(request, number, asked)
    choice = board.choice
    summaries = [
        leaderboard.summary_of(each, choice.tag if choice else None) for each in board.done
    ]
    ranking = [
        {"evaluation": each, "scores": scores_in(summary), "intervals": summary["intervals"]}
        for each, summary in zip(board.done, summaries, strict=True)
    ]
    return vars(board) | {"metric": choice and choice.metric.key, "ranking": ranking}


@area.route(f"GET {_PAIR}", REVIEWER, Comparison)
def compare_methods(
    request: MemberRequest, number: int, first: int, second: int, asked: Query[OnBoard]
) -> Any:
    """Paired tests of two of its evaluations, on every metric of the metric's family."""
    board = _board(request, number, asked)
    return _compared(_pair(board, first, second), board.choice)


@area.route(f"GET {_PAIR}/samples", REVIEWER, Page[Gain])
def list_gains(
    request: MemberRequest,
    number: int,
    first: int,
    second: int,
    asked: Query[OnBoard],
    paging: Query[Paging],
) -> Any:
    """From the sample that gains most to the one that loses most."""
    board = _board(request, number, asked)
    pair = _pair(board, first, second)
    assert board.choice is not None
    visible = pictures.visible_results(pair.first, request.user)
    names = set(visible.values_list("entry__name", flat=True))
    return paging.of(request, pair.gains(board.choice.metric.key, names, board.choice.tag))


@area.route(f"GET {_PAIR}/{_FILE}", REVIEWER, FILES)
def export_comparison(
    request: MemberRequest,
    number: int,
    first: int,
    second: int,
    name: Annotated[str, one_of(["paired", "situations", "samples"])],
    format: Format,
    asked: Query[OnBoard],
) -> Any:
    _pair(_board(request, number, asked), first, second)
    chosen = {"first": first, "second": second, "export": f"{name}.{format}"}
    return _export(request, leaderboards.compare, number, asked, **chosen)


@area.route(f"GET {_BOARD}/bands", REVIEWER, Page[Comparison])
def list_band_gains(
    request: MemberRequest, number: int, asked: Query[OnBoard], paging: Query[Paging]
) -> Any:
    """Each method that was scored with three bands and with more, against itself."""
    board = _board(request, number, asked)
    pairs = comparing.band_pairs(board.done)
    return paging.of(request, pairs, lambda page: [_compared(one, board.choice) for one in page])


@area.route(f"GET {_BOARD}/figure.{{slug:format}}", REVIEWER, "image/svg+xml application/pdf")
def export_figure(
    request: MemberRequest,
    number: int,
    format: Annotated[str, one_of(["svg", "pdf"])],
    asked: Query[Figure],
) -> Any:
    """Samples, their ground truth and each method's map, side by side."""
    _board(request, number, asked)
    chosen = {"methods": asked.methods, "samples": "\n".join(asked.samples)}
    return _export(request, leaderboards.figure, number, asked, **chosen, export=f"figure.{format}")


@area.route(f"GET {_BOARD}/{_FILE}", REVIEWER, FILES)
def export_leaderboard(
    request: MemberRequest,
    number: int,
    name: Annotated[str, one_of(["leaderboard", "situations", "bands", "pr", "f"])],
    format: Format,
    asked: Query[OnBoard],
) -> Any:
    """A table or curves, with the version's hash and the metrics' conventions."""
    _board(request, number, asked)
    view = leaderboards.bands if name == "bands" else leaderboards.ranking
    return _export(request, view, number, asked, export=f"{name}.{format}")
