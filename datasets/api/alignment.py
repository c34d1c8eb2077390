"""Lining up a sample's views or bands. A matrix takes x, y, 1 on the sample's grid to the band."""

from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import Field

from datasets import aligning
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, Filter, Job, dataset_area
from datasets.imaging.spec import Matrix
from datasets.views import alignment
from msod_site.api.routing import JPEG, relay
from msod_site.api.schemas import Count, Id, In, Out, Page, Paging
from msod_site.errors import UserError

area = dataset_area("Alignment")
Points = Annotated[list[tuple[float, float]], Field(max_length=1000)]


class Proposal(Out):
    matrices: dict[int, Matrix]
    confident: bool
    shift: float
    """The furthest that it moves a pixel."""
    for_rig: bool


class Alignable(Out):
    id: int
    name: str
    alignment: str
    revision_id: int = Field(validation_alias="current_id")
    proposal: Proposal | None

    @staticmethod
    def resolve_proposal(sample: Any) -> Any:
        return getattr(sample.revision, "proposal", None)


class MovableBand(Out):
    band: int
    """From 0. A pair's NIR is band 3."""
    label: str
    size: tuple[int, int]
    """Its own width and height."""
    captured: Matrix
    stored: Matrix | None
    proposed: Matrix | None


class SampleAlignment(Out):
    revision_id: int
    bands: list[MovableBand]


class Chosen(In):
    filter: Filter = Filter(alignment="off")


class Estimation(Chosen):
    rig: bool = False
    """One transform for all the samples of a camera."""


class NewAlignment(In):
    revision_id: Id
    """The one that you looked at."""
    matrices: dict[Count, Matrix | None]
    """By band. Null means as captured."""


class PointPairs(In):
    band: Count
    fixed: Points
    """x and y on the sample's grid."""
    moving: Points
    """The same points in the band."""


class Fitted(Out):
    matrix: Matrix


def _sample(request: MemberRequest, sample_id: int) -> Any:
    return get_object_or_404(alignment.alignable_in(request.dataset), pk=sample_id)


@area.route("GET /alignments", ADMIN, Page[Alignable])
def list_alignments(request: MemberRequest, filter: Query[Filter], paging: Query[Paging]) -> Any:
    """Pairs and cubes, with any estimate that waits. `alignment=off` gives the misaligned."""
    samples = aligning.alignable(filter.form(request).samples())
    return paging.of(request, samples.select_related("current__proposal"))


@area.route("POST /alignments/estimate", ADMIN, Job, 202)
def estimate_alignments(request: MemberRequest, body: Estimation) -> Any:
    query = body.filter.form(request).query
    return aligning.start_estimate(request.dataset, request.user, query, rig=body.rig)


@area.route("POST /alignments/accept", ADMIN, Job, 202)
def accept_confident_alignments(request: MemberRequest, body: Chosen) -> Any:
    return aligning.start_accepting(request.dataset, request.user, body.filter.form(request).query)


@area.route("GET /samples/{id:sample_id}/alignment", ADMIN, SampleAlignment)
def get_alignment(request: MemberRequest, sample_id: int) -> Any:
    sample = _sample(request, sample_id)
    return alignment.state_of(sample) | {"revision_id": sample.current_id}


@area.route("PUT /samples/{id:sample_id}/alignment", ADMIN, SampleAlignment)
def set_alignment(request: MemberRequest, sample_id: int, body: NewAlignment) -> Any:
    """It adds a revision. No mask moves, and no version changes."""
    sample = _sample(request, sample_id)
    if body.revision_id != sample.current_id:
        raise UserError(f"{sample} has changed since that revision. Look again.")
    aligning.accept(sample.revision, body.matrices, request.user)
    return get_alignment(request, sample_id)


@area.route("POST /samples/{id:sample_id}/alignment/estimate", ADMIN, Job, 202)
def estimate_alignment(request: MemberRequest, sample_id: int) -> Any:
    return aligning.start_estimate(request.dataset, request.user, only=_sample(request, sample_id))


@area.route("POST /samples/{id:sample_id}/alignment/fit", ADMIN, Fitted)
def fit_points(request: MemberRequest, body: PointPairs) -> Any:
    """The transform that pairs of points describe. It stores nothing."""
    return relay(request, alignment.fit)


@area.route("GET /revisions/{id:revision_id}/unaligned/{id:band}", ADMIN, JPEG)
def get_unaligned_band(request: MemberRequest) -> Any:
    """On its own grid."""
    return relay(request, alignment.picture)
