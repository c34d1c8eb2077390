"""Freezing versions, reading them and comparing them."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from ninja import Query
from pydantic import Field

from datasets.access import MemberRequest, withheld_among
from datasets.api.base import ADMIN, REVIEWER, Filter, Job, SubsetName, dataset_area, find_version
from datasets.formats import split_lists
from datasets.models import Entry as EntryRow
from datasets.versions import diff, freeze, manifest
from datasets.versions.preview import counts_by_tag, preview_freeze
from datasets.versions.rules import LARGEST_SEED, MOST_FOLDS, Choices
from datasets.views import changes
from msod_site.api.routing import PNG, relay
from msod_site.api.schemas import In, Out, Page, Paging, named_by, one_of
from msod_site.errors import UserError

area = dataset_area("Versions")


class Version(Out):
    number: int
    name: str
    """As it is cited: `orchard@3`."""
    hash: str
    notes: str
    ratio: str
    seed: int
    fold: int
    """From 1, if it is one of k folds."""
    split: dict[str, Any]
    """The rest of how it was chosen and split."""
    counts: dict[str, int]
    labelled: dict[str, int]
    gazed: dict[str, int]
    kinds: dict[str, int]
    warnings: list[str]
    purged_at: datetime | None
    created_by: str | None
    created_at: datetime

    resolve_name = staticmethod(lambda version: str(version))
    resolve_created_by = named_by("created_by")


class VersionDetail(Version):
    about: dict[str, Any]
    """The dataset's name, licence and so on, when it was frozen."""
    leaks: list[Any]
    by_tag: dict[str, dict[str, list[int]]]
    """By facet and value, the counts in train, val and test."""

    resolve_by_tag = staticmethod(lambda version: counts_by_tag(version))


class Entry(Out):
    """A sample, as a version froze it."""

    name: str
    subset: SubsetName
    sample_id: int
    revision_id: int
    tags: dict[str, str]
    withheld: bool
    mask_id: int | None
    """Null if it is unlabelled, or withheld."""


class Split(In):
    """A setting that is left out stays as it was in the last version."""

    ratio: str | None = Field(None, max_length=60, examples=["5:1:4"])
    folds: int | None = Field(None, ge=2, le=MOST_FOLDS)
    seed: int | None = Field(None, ge=0, le=LARGEST_SEED)
    stratify: list[str] | None = None
    group_by: list[str] | None = None
    """Samples with one value of these facets stay on one side."""
    group_duplicates: bool | None = None
    filter: Filter | None = None
    members: dict[str, SubsetName] | None = None
    """Each sample's subset by name, in place of a filter."""
    lists: dict[str, str] | None = None
    """In place of `members`: the text of published lists, by names such as `train.txt`."""
    unlabelled: bool | None = None
    """Whether samples without ground truth join. By default, only if all are so."""
    resplit: bool = False
    """Place every sample afresh. Old models may have trained on the new test set."""

    def choices(self, request: MemberRequest) -> Choices:
        plain = self.model_dump(include=Split.model_fields.keys() - {"filter", "lists"})
        if self.lists is not None:
            if self.members is not None:
                raise UserError("Give members or lists, not both.")
            files = {name: text.encode() for name, text in self.lists.items()}
            for name, data in files.items():
                split_lists.check_size(name, len(data))
            plain["members"] = freeze.members_of_lists(request.dataset, files)
        if self.filter and self.filter.archived:
            raise UserError("Archived samples are never frozen. Restore them first.")
        return Choices(**plain, query=self.filter.form(request).query if self.filter else "")


class NewVersion(Split):
    notes: str = ""


class SplitPreview(Out):
    parts: list[str]
    """The subsets or folds. Each list of counts is in this order."""
    counts: list[int]
    by_tag: dict[str, dict[str, list[int]]]
    unlabelled: list[int]
    left_out: int
    """For lack of ground truth."""
    kept: int
    """Samples that stay in their subsets."""
    grouped: int
    misaligned: int
    warnings: list[str]
    leaks: list[Any]


class Change(Out):
    name: str
    kinds: list[str]
    old: Entry | None
    new: Entry | None


@area.route("GET /versions", REVIEWER, Page[Version])
def list_versions(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Newest first."""
    versions = request.dataset.versions.select_related("created_by").defer("leaks")
    return paging.of(request, versions.order_by("-number"))


@area.route("POST /versions", ADMIN, Job, 202)
def freeze_version(request: MemberRequest, body: NewVersion) -> Any:
    """The job's result has the `version`, its `hash` and its `counts`."""
    choices = asdict(body.choices(request))
    return freeze.start_freeze(request.dataset, **choices, notes=body.notes, user=request.user)


@area.route("POST /versions/preview", ADMIN, SplitPreview)
def preview_split(request: MemberRequest, body: Split) -> Any:
    """What freezing would make. It writes nothing."""
    return preview_freeze(request.dataset, body.choices(request))


@area.route("GET /versions/{id:number}", REVIEWER, VersionDetail)
def get_version(request: MemberRequest, number: int) -> Any:
    return find_version(request, number)


@area.route("GET /versions/{id:number}/entries", REVIEWER, Page[Entry])
def list_entries(
    request: MemberRequest, number: int, paging: Query[Paging], subset: SubsetName | None = None
) -> Any:
    """By name."""

    def describe(entries: list[EntryRow]) -> list[dict[str, Any]]:
        withheld = withheld_among(request.user, [entry.sample_id for entry in entries])
        return [
            vars(entry)
            | {"tags": entry.tags}
            | _mask(entry.ground_truth and entry.ground_truth.mask_id, entry.sample_id in withheld)
            for entry in entries
        ]

    return paging.of(request, manifest.entries_of(find_version(request, number), subset), describe)


@area.route("GET /versions/{id:number}/changes/{id:old}", REVIEWER, Page[Change])
def list_changes(
    request: MemberRequest,
    number: int,
    old: int,
    paging: Query[Paging],
    kind: Annotated[str, one_of(diff.KINDS)] | None = None,
) -> Any:
    """The samples that differ from those of the version numbered `old`, by name."""

    def describe(found: list[diff.Change]) -> list[dict[str, Any]]:
        withheld = withheld_among(request.user, [change.side.sample for change in found])
        return [
            vars(change)
            | {key: _side(change.name, getattr(change, key), withheld) for key in ("old", "new")}
            for change in found
        ]

    every = diff.compare(find_version(request, old), find_version(request, number))
    return paging.of(request, [each for each in every if kind in (None, *each.kinds)], describe)


@area.route("GET /masks/{id:mask_id}/changes/{id:old_id}", REVIEWER, PNG)
def get_mask_change(request: MemberRequest) -> Any:
    """To lay over the picture: what a mask gained and lost since an older one of its sample."""
    return relay(request, changes.picture)


def _mask(mask_id: object, withheld: bool) -> dict[str, Any]:
    return {"withheld": withheld, "mask_id": None if withheld else mask_id}


def _side(name: str, side: diff.Side | None, withheld: set[int]) -> dict[str, Any] | None:
    if side is None:
        return None
    ids = {"sample_id": side.sample, "revision_id": side.revision}
    described = {"name": name, "subset": side.subset, "tags": side.tags}
    return described | ids | _mask(side.mask, side.sample in withheld)
