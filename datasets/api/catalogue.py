"""Datasets, their settings and their facets."""

from datetime import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from ninja import Query
from pydantic import Field

from datasets import catalogue, tags
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, ANNOTATOR
from datasets.models import Role
from datasets.versions import about
from datasets.views.catalogue import listed_for
from msod_site.api.routing import Area, Need
from msod_site.api.schemas import In, Out, Page, Paging

area = Area("Datasets", "/datasets")


def _require_site_admin(request: MemberRequest) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("Only a site admin can create a dataset.")


class DatasetSummary(Out):
    id: int
    name: str
    description: str
    synthetic: bool
    """Its pictures were generated."""
    role: str
    """Yours: annotator, reviewer or admin."""
    samples: int
    labelled: int | None
    """Samples with ground truth. Null for an annotator."""
    created_at: datetime


class Dataset(DatasetSummary):
    protocol: str
    licence: str
    citation: str
    facets: dict[str, list[str]]


class NewDataset(In):
    name: str
    description: str = ""
    synthetic: bool = False
    """Its pictures are generated. Its tables and exports will say so."""


class DatasetChange(In):
    name: str | None = None
    description: str | None = None
    protocol: str | None = None
    licence: str | None = None
    citation: str | None = None


class FacetValues(In):
    facet: str
    values: list[str] = Field(min_length=1, max_length=1000)


def _described(request: MemberRequest, datasets: list[Any]) -> list[dict[str, Any]]:
    user = request.user
    roles = {} if user.is_superuser else dict(user.memberships.values_list("dataset", "role"))
    return [
        vars(each)
        | {"role": Role(roles.get(each.pk, Role.ADMIN)).name.lower(), "samples": each.size}
        | {"labelled": each.labelled if each.reviews else None}
        for each in datasets
    ]


def _whole(request: MemberRequest, dataset_id: int) -> dict[str, Any]:
    dataset = listed_for(request.user).get(pk=dataset_id)
    return _described(request, [dataset])[0] | {"facets": tags.vocabulary(dataset)}


@area.route("GET", gives=Page[DatasetSummary])
def list_datasets(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Those that you have a role in, by name."""
    return paging.of(request, listed_for(request.user), lambda page: _described(request, page))


@area.route("POST", Need("a site admin", _require_site_admin), Dataset, 201)
def create_dataset(request: MemberRequest, body: NewDataset) -> Any:
    made = catalogue.create_dataset(**body.model_dump(), user=request.user)
    return _whole(request, made.pk)


@area.route("GET /{id:dataset_id}", ANNOTATOR, Dataset)
def get_dataset(request: MemberRequest, dataset_id: int) -> Any:
    return _whole(request, dataset_id)


@area.route("PATCH /{id:dataset_id}", ADMIN, Dataset)
def change_dataset(request: MemberRequest, body: DatasetChange) -> Any:
    """What is left out stays. Each new version keeps the protocol, licence and citation."""
    dataset = request.dataset
    with transaction.atomic():
        dataset.refresh_from_db()
        new = vars(dataset) | body.given()
        catalogue.describe_dataset(dataset, new["name"], new["description"])
        about.set_terms(dataset, **body.given())
    return _whole(request, dataset.pk)


@area.route("POST /{id:dataset_id}/facets", ADMIN, dict[str, list[str]])
def add_facet_values(request: MemberRequest, body: FacetValues) -> Any:
    """On a new facet, if need be. Gives every facet's values."""
    tags.add_values(request.dataset, body.facet, body.values)
    return tags.vocabulary(request.dataset)


@area.route("DELETE /{id:dataset_id}/facets", ADMIN)
def remove_facet_value(request: MemberRequest, facet: str, value: str) -> None:
    """Only one that no sample has. A facet goes with its last value."""
    tags.remove_value(request.dataset, tags.clean(facet), tags.clean(value))
