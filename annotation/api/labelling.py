"""A person's own labelling. A gold sample reads like any other here."""

import secrets
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, UploadedFile
from pydantic import Field, RootModel

from annotation import campaigns, queue
from annotation.editor import drafts, runs, tasks, views
from annotation.editor.access import own_assignments
from annotation.models import Assignment as AssignmentRow
from annotation.views.labelling import cards_of
from datasets.access import MemberRequest
from datasets.api.base import ANNOTATOR, dataset_area, on_disk
from datasets.formats.masks import encode_mask, read_mask
from datasets.formats.refusals import naming
from msod_site.api.routing import PNG, relay
from msod_site.api.schemas import In, Out, Page, Paging, one_of
from msod_site.errors import UserError
from msod_site.storage import blobs

area = dataset_area("Labelling")
_ONE = "/assignments/{id:assignment_id}"


class MyCampaign(Out):
    id: int
    name: str
    guidelines: str
    paused: bool
    ended: bool
    left: int
    """Samples that you hold or could be given."""
    masks: int
    """That you have submitted."""


class Comment(Out):
    x: float
    y: float
    text: str


class Assignment(Out):
    id: int
    campaign_id: int
    status: Annotated[str, one_of(AssignmentRow.Status.values)]
    is_correction: bool
    sample_id: int
    name: str = Field(validation_alias="sample.name")
    height: int = Field(validation_alias="sample.height")
    width: int = Field(validation_alias="sample.width")
    revision_id: int = Field(validation_alias="sample.current_id")
    """For `get_picture`."""
    tags: dict[str, str] = Field(validation_alias="sample.tags")
    comments: list[Comment]
    """A reviewer's, on returned work."""


class Taken(Out):
    assignments: list[Assignment]
    """Empty if there is nothing for you. A colleague who runs out may take any but the first."""


class Take(In):
    count: int = Field(1, ge=1, le=views.LOOK_AHEAD)


class Submission(Out):
    id: int
    mask_id: int
    note: str
    aids: list[str]
    created_at: datetime


class Work(In):
    note: str = Field("", max_length=drafts.LONGEST_NOTE)
    seconds: float = Field(0, ge=0, le=365 * 24 * 3600)
    """All the active time that you have spent on the sample."""
    aids: list[Annotated[str, one_of(drafts.AIDS)]] = []


class Skip(In):
    reason: str = Field(max_length=300)


class TagValues(RootModel[dict[str, str]]):
    """Values by facet. An empty one clears the facet."""


def _own(request: MemberRequest) -> QuerySet[AssignmentRow]:
    return own_assignments(request).prefetch_related("comments")


def _assignment(request: MemberRequest, assignment_id: int) -> AssignmentRow:
    return get_object_or_404(_own(request), pk=assignment_id)


@area.route("GET /labelling", ANNOTATOR, Page[MyCampaign])
def list_my_campaigns(request: MemberRequest, paging: Query[Paging]) -> Any:
    """Those in which you label."""
    queue.recover(request.dataset)
    cards = cards_of(request, list(campaigns.listed(request.dataset)))
    mine = [
        vars(card["campaign"]) | {"left": card["left"], "masks": card["done"]["masks"]}
        for card in cards
        if card["mine"]
    ]
    return paging.of(request, mine)


@area.route("POST /campaigns/{id:campaign_id}/queue", ANNOTATOR, Taken)
def take_assignments(request: MemberRequest, campaign_id: int, body: Take) -> Any:
    """Reserve what you label next. Until you submit or skip it, asking again gives the same."""
    campaign = get_object_or_404(request.dataset.campaigns, pk=campaign_id)
    return {"assignments": queue.upcoming(campaign, request.user, body.count)}


@area.route("GET /assignments", ANNOTATOR, Page[Assignment])
def list_my_assignments(
    request: MemberRequest,
    paging: Query[Paging],
    status: Annotated[str, one_of(AssignmentRow.Status.values)] | None = None,
) -> Any:
    """Newest first."""
    own = _own(request).order_by("-pk")
    return paging.of(request, own.filter(status=status) if status else own)


@area.route(f"GET {_ONE}", ANNOTATOR, Assignment)
def get_assignment(request: MemberRequest, assignment_id: int) -> Any:
    """Only your own, whatever your role."""
    return _assignment(request, assignment_id)


@area.route(f"GET {_ONE}/submissions", ANNOTATOR, Page[Submission])
def list_submissions(request: MemberRequest, assignment_id: int, paging: Query[Paging]) -> Any:
    """Newest first."""
    return paging.of(request, _assignment(request, assignment_id).submissions.order_by("-pk"))


@area.route(f"POST {_ONE}/submissions", ANNOTATOR, Submission, 201)
def submit_mask(
    request: MemberRequest, assignment_id: int, mask: File[UploadedFile], work: Form[Work]
) -> Any:
    """A PNG of the sample's size, white on black or with numbered objects.

    An all-black one says that nothing is salient. Submit again to revise it.
    """
    assignment = _assignment(request, assignment_id)
    _write(drafts.submit, assignment, mask, work)
    return assignment.latest


@area.route(f"GET {_ONE}/draft", ANNOTATOR, PNG)
def get_draft(request: MemberRequest, assignment_id: int) -> Any:
    """What the editor would open, as 8-bit labels."""
    assignment = _assignment(request, assignment_id)
    sample, draft = assignment.sample, drafts.current(assignment)
    return HttpResponse(encode_mask(runs.decode(draft.runs, sample.height, sample.width)), PNG)


@area.route(f"POST {_ONE}/draft", ANNOTATOR)
def save_draft(
    request: MemberRequest, assignment_id: int, mask: File[UploadedFile], work: Form[Work]
) -> None:
    """Replace what the editor would open, without submitting it."""
    _write(drafts.save, _assignment(request, assignment_id), mask, work)


@area.route(f"POST {_ONE}/skip", ANNOTATOR)
def skip_assignment(request: MemberRequest, body: Skip) -> None:
    """For good. The sample goes to someone else, and reviewers see the reason."""
    relay(request, views.skip)


@area.route(f"POST {_ONE}/tags", ANNOTATOR)
def tag_assignment(request: MemberRequest, body: TagValues) -> None:
    relay(request, views.tag)


@area.route(f"GET {_ONE}/proposal", ANNOTATOR, PNG)
def get_proposal(request: MemberRequest, assignment_id: int) -> Any:
    """A model's mask to start from, as 8-bit labels, where the campaign allows it."""
    mask = tasks.proposal_for(_assignment(request, assignment_id))
    if mask is None:
        raise Http404
    return HttpResponse(blobs.read_bytes(mask.sha256), PNG)


def _write(
    action: Callable[[AssignmentRow, drafts.Write], object],
    assignment: AssignmentRow,
    upload: UploadedFile,
    work: Work,
) -> None:
    """As a new tab of the editor would, so that the editor then opens this very mask."""
    with on_disk(upload) as path, naming(path.name):
        labels, sample = read_mask(path), assignment.sample
    if labels.shape != (sample.height, sample.width):
        height, width = labels.shape
        raise UserError(f"{sample} is {sample.width}×{sample.height}, not {width}×{height}.")
    seen = drafts.current(assignment)
    versions = drafts.Version(secrets.token_hex(8), 1), drafts.Version(seen.writer, seen.count)
    write = drafts.Write(runs.encode(labels), work.note, work.aids, work.seconds, *versions, [])
    try:
        action(assignment, write)
    except drafts.Stale:
        raise UserError("This mask was changed in the editor just now. Try again.") from None
