"""Scoring models, detectors and uploaded maps."""

from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, UploadedFile
from pydantic import Field

from datasets.access import MemberRequest
from datasets.api.base import (
    ADMIN,
    REVIEWER,
    Job,
    SubsetName,
    dataset_area,
    find_version,
    on_disk,
    tag_parts,
)
from modeling.api import inputs
from modeling.detectors import DETECTORS
from modeling.evaluating import launch
from modeling.evaluating.leaderboard import Tag, with_methods
from modeling.evaluating.maps import LONGEST_NAME, remove_maps
from modeling.evaluating.methods import AUTO
from modeling.evaluating.methods import Method as MethodValue
from modeling.evaluating.tables import CONTENT_TYPES
from modeling.metrics.catalogue import METRICS
from modeling.metrics.objects import PEAKS
from modeling.models import Evaluation as EvaluationRow
from modeling.views import evaluations
from modeling.views.results import choice_of, worst_first
from msod_site.api.routing import JPEG, PNG, ask, relay
from msod_site.api.schemas import Id, In, Out, Page, Paging, named_by, one_of
from msod_site.errors import UserError

area = dataset_area("Evaluations")
Format = Annotated[str, one_of(CONTENT_TYPES)]
FILES = " ".join(kind.partition(";")[0] for kind in CONTENT_TYPES.values())


class Mark(Out):
    """A reason not to take a result at face value."""

    label: str
    meaning: str
    disqualifies: bool


class Evaluation(Out):
    id: int
    label: str
    model_id: int | None
    detector: str
    maps_id: int | None
    mode: str
    version: str
    version_hash: str
    subsets: str
    marks: list[Mark]
    """Show these wherever you show its scores."""
    scores: dict[str, float | None] | None
    """By metric, once its job is done."""
    job: Job

    resolve_version = named_by("version")
    resolve_scores = staticmethod(lambda row: scores_in(row.overall))


class EvaluationDetail(Evaluation):
    overall: dict[str, Any] | None
    """The scores, with their intervals, counts and curves."""
    by_tag: dict[str, Any]
    """The same, by facet and value."""
    environment: dict[str, Any]


class Started(Out):
    evaluations: list[Evaluation]


class Method(In):
    """Give one of `model_id`, `detector` and `maps_id`."""

    model_id: Id | None = None
    detector: Annotated[str, one_of(DETECTORS)] | None = None
    maps_id: Id | None = None
    mode: str = AUTO
    """Such as `rgb`. `auto` uses every view or band that a sample has."""

    def value(self, request: MemberRequest) -> MethodValue:
        maps = request.dataset.map_sets.filter(pk=self.maps_id or 0).first()
        if self.maps_id and maps is None:
            raise UserError(f"{request.dataset} has no uploaded maps with the id {self.maps_id}.")
        model = inputs.model_of(request, self.model_id)
        return MethodValue(model, self.detector or "", maps, self.mode)


class OnSubsets(In):
    subsets: list[SubsetName] = ["test"]


class NewEvaluations(OnSubsets):
    methods: list[Method] = Field(min_length=1, max_length=100)


class NewMaps(OnSubsets):
    name: str = Field(max_length=LONGEST_NAME)
    """The method's, as tables will show it."""


class Maps(Out):
    id: int
    name: str
    created_at: datetime


class Result(Out):
    id: int
    name: str
    sample_id: int = Field(validation_alias="entry.sample_id")
    tags: dict[str, str] = Field(validation_alias="entry.tags")
    scores: dict[str, float]
    seen: bool
    """The model was trained or selected on it."""

    resolve_name = named_by("entry")


class Measure(In):
    metric: Annotated[str, one_of(METRICS)] | None = None
    tag: str | None = None
    """Such as `situation:shadow`."""

    def as_query(self) -> dict[str, Any]:
        facet, _, value = tag_parts(self.tag or "")
        return {"metric": self.metric, "tag": self.tag and str(Tag(facet, value))}

    def check(self, choice: Any) -> None:
        """A page falls back on its usual choice, and shows which. A script would not notice."""
        if self.metric not in (None, choice.metric.key):
            raise UserError(f"These results have no {self.metric}.")
        if self.tag and choice.tag is None:
            known = ", ".join(map(str, choice.tags[:20])) or "none"
            raise UserError(f"No scored sample has that tag. Their tags are: {known}.")


def scores_in(summary: dict[str, Any] | None) -> dict[str, float | None] | None:
    return None if summary is None else {key: summary.get(key) for key in METRICS}


def _own(request: MemberRequest) -> QuerySet[EvaluationRow]:
    own = with_methods(EvaluationRow.objects.filter(version__dataset=request.dataset))
    return own.select_related("job__created_by")


def _choice(request: MemberRequest, evaluation_id: int, asked: Measure) -> tuple[Any, Any]:
    evaluation, sent = get_object_or_404(_own(request), pk=evaluation_id), request.GET
    if evaluation.overall is None:
        raise UserError("This evaluation has no results yet. Wait for its job.")
    ask(request, **asked.as_query())
    choice, request.GET = choice_of(request, evaluation), sent
    asked.check(choice)
    return evaluation, choice


@area.route("POST /versions/{id:number}/evaluations", ADMIN, Started, 202)
def start_evaluations(request: MemberRequest, number: int, body: NewEvaluations) -> Any:
    """One for each method. One that is done or under way is given again, not repeated."""
    version, methods = find_version(request, number), [each.value(request) for each in body.methods]
    started = launch.start_evaluations(methods, version, subsets=body.subsets, user=request.user)
    return {"evaluations": started}


@area.route("POST /versions/{id:number}/maps", ADMIN, Job, 202)
def upload_maps(
    request: MemberRequest, number: int, archive: File[UploadedFile], given: Form[NewMaps]
) -> Any:
    """A zip or tar of grey images from a method that was run elsewhere, named after the samples."""
    where: dict[str, Any] = {"version": find_version(request, number), "subsets": given.subsets}
    with on_disk(archive) as path:
        return launch.start_upload(given.name, path, path.name, **where, user=request.user)


@area.route("GET /maps", ADMIN, Page[Maps])
def list_maps(request: MemberRequest, paging: Query[Paging]) -> Any:
    return paging.of(request, request.dataset.map_sets.order_by("-pk"))


@area.route("DELETE /maps/{id:maps_id}", ADMIN)
def delete_maps(request: MemberRequest, maps_id: int) -> None:
    """With their results."""
    remove_maps(get_object_or_404(request.dataset.map_sets, pk=maps_id), request.user)


@area.route("GET /evaluations", REVIEWER, Page[Evaluation])
def list_evaluations(
    request: MemberRequest,
    paging: Query[Paging],
    version: Id | None = None,
    model_id: Id | None = None,
) -> Any:
    """Newest first. `version` is a version's number."""
    found = _own(request).defer("by_tag").order_by("-pk")
    found = found.filter(version=find_version(request, version)) if version else found
    return paging.of(request, found.filter(model=model_id) if model_id else found)


@area.route("GET /evaluations/{id:evaluation_id}", REVIEWER, EvaluationDetail)
def get_evaluation(request: MemberRequest, evaluation_id: int) -> Any:
    return get_object_or_404(_own(request), pk=evaluation_id)


@area.route("GET /evaluations/{id:evaluation_id}/results", REVIEWER, Page[Result])
def list_results(
    request: MemberRequest, evaluation_id: int, asked: Query[Measure], paging: Query[Paging]
) -> Any:
    """Each sample's scores, worst first, without the samples that you may have to label."""
    evaluation, choice = _choice(request, evaluation_id, asked)
    keys = [metric.key for metric in choice.family.metrics if metric.key not in PEAKS]
    key = asked.metric or keys[0]
    if key not in keys:
        raise UserError(f"{key} belongs to a set of images, so it can't order them.")
    return paging.of(request, worst_first(evaluation, request.user, key, choice.tag))


@area.route("GET /evaluations/{id:evaluation_id}/{slug:name}.{slug:format}", REVIEWER, FILES)
def export_evaluation(
    request: MemberRequest,
    evaluation_id: int,
    name: Annotated[str, one_of(["scores", "pr", "f"])],
    format: Format,
    metric: Annotated[str, one_of(METRICS)] | None = None,
) -> Any:
    """Its table by tag, of the metric's family, or its curves."""
    _choice(request, evaluation_id, Measure(metric=metric))
    ask(request, metric=metric, export=f"{name}.{format}")
    return evaluations.detail(request, request.dataset.pk, evaluation_id=evaluation_id)


@area.route("GET /results/{id:result_id}/map", REVIEWER, PNG)
def get_saliency_map(request: MemberRequest) -> Any:
    return relay(request, evaluations.prediction)


@area.route("GET /results/{id:result_id}/errors", REVIEWER, JPEG)
def get_errors(request: MemberRequest, gaze: bool = False) -> Any:
    """Against the mask or, with `gaze`, against the fixations."""
    return relay(request, evaluations.errors, gaze=gaze)


@area.route("GET /results/{id:result_id}/fixations", REVIEWER, JPEG)
def get_scored_fixations(request: MemberRequest) -> Any:
    return relay(request, evaluations.fixations)
