"""Samples, their tags and their history."""

from datetime import datetime
from typing import Any, Literal

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import Field

from datasets import curation, tags, truth
from datasets.access import MemberRequest, require_sight, withheld_from
from datasets.api.base import ANNOTATOR, REVIEWER, Counted, Filter, dataset_area, find_sample
from datasets.imaging.views import views_of
from datasets.views.spectra import band_labels
from msod_site.api.schemas import Id, In, Out, Page, Paging, named_by
from msod_site.errors import UserError

area = dataset_area("Samples")


class Sample(Out):
    id: int
    name: str
    kind: Literal["rgb", "pair", "cube"]
    height: int
    width: int
    tags: dict[str, str]
    archived: bool
    alignment: str
    revision_id: int = Field(validation_alias="current_id")
    withheld: bool
    """Labelling is blind, and you may have to label it."""
    mask_id: int | None
    """Of its ground truth. Null if it has none, or is withheld."""

    @staticmethod
    def resolve_mask_id(sample: Any) -> int | None:
        return sample.ground_truth.mask_id if sample.ground_truth and not sample.withheld else None


class SampleDetail(Sample):
    views: list[Any]
    """What `get_picture` can show."""
    bands: list[str]

    @staticmethod
    def resolve_views(sample: Any) -> list[Any]:
        return list(views_of(sample.revision.scene()))

    @staticmethod
    def resolve_bands(sample: Any) -> list[str]:
        return band_labels(sample.revision.scene())


class Revision(Out):
    id: int
    reason: str
    spec: dict[str, Any]
    """How its files are read."""
    originals: list[dict[str, Any]]
    """The files as they came. Empty for an annotator."""
    created_by: str | None
    created_at: datetime

    resolve_created_by = named_by("created_by")

    @staticmethod
    def resolve_originals(revision: Any, context: dict[str, Any]) -> list[dict[str, Any]]:
        return revision.originals if context["request"].is_reviewer else []


class Mask(Out):
    id: int
    origin: Literal["drawn", "imported", "merged", "proposed"]
    author: str | None
    coverage: float
    """The salient share of the pixels."""

    resolve_author = named_by("author")


class GroundTruth(Out):
    id: int
    mask_id: int
    method: str
    """After one that is `withdrawn`, the sample had none."""
    inputs: list[Mask]
    has_soft_map: bool
    note: str
    stale: bool
    """A mask was submitted after it was made."""
    purged_at: datetime | None
    created_by: str | None
    created_at: datetime

    resolve_created_by = named_by("created_by")

    @staticmethod
    def resolve_has_soft_map(row: Any) -> bool:
        return bool(row.soft_map)


class SampleChange(In):
    tags: dict[str, str] = {}
    """Values by facet. An empty one clears the facet, and other facets stay."""
    archived: bool | None = None


class BulkChange(SampleChange):
    """Give `ids` or a `filter`. An empty filter chooses every sample that is not archived."""

    ids: list[Id] | None = Field(None, max_length=10_000)
    filter: Filter | None = None


def _shown(request: MemberRequest, samples: QuerySet[Any]) -> QuerySet[Any]:
    withheld = Exists(withheld_from(request.user).filter(pk=OuterRef("pk")))
    return samples.select_related("tagset", "ground_truth").annotate(withheld=withheld)


@transaction.atomic
def _change(request: MemberRequest, samples: QuerySet[Any], change: SampleChange) -> int:
    values = {tags.clean(facet): text and tags.clean(text) for facet, text in change.tags.items()}
    count = tags.set_tags(request.dataset, samples, values) if values else samples.count()
    if change.archived is not None:
        curation.set_archived(samples, change.archived)
    return count


@area.route("GET /samples", ANNOTATOR, Page[Sample])
def list_samples(request: MemberRequest, filter: Query[Filter], paging: Query[Paging]) -> Any:
    """By name."""
    ids = filter.form(request).samples().values_list("pk", flat=True)
    rows = _shown(request, request.dataset.samples.order_by("key"))
    return paging.of(request, ids, lambda page: rows.filter(pk__in=page))


@area.route("PATCH /samples", REVIEWER, Counted)
def change_samples(request: MemberRequest, body: BulkChange) -> Any:
    """Tag, archive or restore many at once."""
    if (body.ids is None) == (body.filter is None):
        raise UserError("Choose the samples by ids or by a filter.")
    if body.filter is None:
        chosen = request.dataset.samples.filter(pk__in=body.ids or [])
    elif body.tags and body.archived is not None:
        raise UserError("New tags can change what a filter matches, so tag and archive apart.")
    else:
        chosen = body.filter.form(request).samples()
    return {"count": _change(request, chosen, body)}


@area.route("GET /samples/{id:sample_id}", ANNOTATOR, SampleDetail)
def get_sample(request: MemberRequest, sample_id: int) -> Any:
    return get_object_or_404(_shown(request, request.dataset.samples.all()), pk=sample_id)


@area.route("PATCH /samples/{id:sample_id}", REVIEWER, SampleDetail)
def change_sample(request: MemberRequest, sample_id: int, body: SampleChange) -> Any:
    _change(request, request.dataset.samples.filter(pk=sample_id), body)
    return get_sample(request, sample_id)


@area.route("GET /samples/{id:sample_id}/revisions", ANNOTATOR, Page[Revision])
def list_revisions(request: MemberRequest, sample_id: int, paging: Query[Paging]) -> Any:
    """Newest first."""
    revisions = find_sample(request, sample_id).revisions.select_related("created_by")
    return paging.of(request, revisions.order_by("-pk"))


@area.route("GET /samples/{id:sample_id}/truths", REVIEWER, Page[GroundTruth])
def list_ground_truth(request: MemberRequest, sample_id: int, paging: Query[Paging]) -> Any:
    """The sample's whole history, newest first."""
    sample = find_sample(request, sample_id)
    require_sight(request.user, [sample.pk])
    return paging.of(request, truth.history(sample))
