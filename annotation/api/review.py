"""The lists of the Review page, and a reviewer's decisions."""

from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query
from pydantic import Field

from annotation import queue, review
from annotation.api.campaigns import MergeMethod
from annotation.api.labelling import Assignment
from annotation.models import Assignment as AssignmentRow
from annotation.models import Item as ItemRow
from annotation.views import reviewing
from annotation.views.worklist import LISTS, Worklist
from datasets.access import MemberRequest, require_sight
from datasets.api.base import REVIEWER, Side, dataset_area, find_sample
from datasets.api.samples import GroundTruth
from datasets.models import Sample
from msod_site.api.routing import PNG, relay
from msod_site.api.schemas import Id, In, Out, Page, Paging, named_by, one_of
from msod_site.errors import UserError

area = dataset_area("Review")
_ONE = "/review/{id:sample_id}"


class Item(Out):
    """A sample in a campaign."""

    id: int
    sample_id: int
    name: str
    campaign_id: int
    state: str
    reason: str
    """Why it needs review."""
    agreement: float | None
    """The raters' mean pairwise IoU."""
    boundary_f: float | None
    kappa: float | None

    resolve_name = named_by("sample")


class Rater(Out):
    id: int
    name: str
    mask_id: int
    note: str
    left_out: bool
    from_gaze: bool
    agreement: float | None
    """IoU with the majority of the others."""


class Outline(Out):
    value: str
    """A way to merge, or `truth`."""
    name: str
    path: str
    """SVG path data."""


class Absent(Out):
    name: str
    status: str
    skip_reason: str

    resolve_name = named_by("user")


class Review(Out):
    seen: str
    """Send it with a decision, which is refused if the masks have changed since."""
    item: Item | None
    truth: GroundTruth | None
    raters: list[Rater]
    results: list[Outline]
    away: list[Absent]
    """Who skipped it, or still has it."""


class Decision(In):
    seen: str
    """From `get_review`."""


class OnRater(Decision):
    rater_id: Id


class Pick(Decision):
    """A way to merge or one rater's mask. With neither, the present ground truth."""

    method: MergeMethod | None = None
    rater_id: Id | None = None

    @property
    def choice(self) -> str:
        if self.method and self.rater_id:
            raise UserError("Give a method or a rater, not both.")
        return f"rater-{self.rater_id}" if self.rater_id else self.method or "truth"


class LeaveOut(OnRater):
    left_out: bool = True


class Pin(In):
    x: float
    y: float
    text: str


class SendBack(OnRater):
    comments: list[Pin] = Field(min_length=1, max_length=100)


class Restore(Decision):
    truth_id: Id


def _described(rater: AssignmentRow) -> dict[str, Any]:
    assert rater.latest is not None
    return vars(rater) | {"mask_id": rater.latest.mask_id, "note": rater.latest.note}


def _as_seen(request: MemberRequest, sample_id: int, body: Decision) -> tuple[Sample, Any]:
    sample = find_sample(request, sample_id)
    return sample, reviewing.item_as_seen(request.user, sample, body.seen)


def _rater(request: MemberRequest, sample_id: int, body: OnRater) -> AssignmentRow:
    return reviewing.find_rater(_as_seen(request, sample_id, body)[1], f"rater-{body.rater_id}")


@area.route("GET /review", REVIEWER, Page[Item])
def list_review_items(
    request: MemberRequest,
    paging: Query[Paging],
    show: Annotated[str, one_of(LISTS)] = "review",
    campaign_id: Id | None = None,
) -> Any:
    """Worst agreement first, without the samples that you may have to label."""
    queue.recover(request.dataset)
    items = Worklist.named(request, show, campaign_id).items()
    return paging.of(request, items.select_related("sample"))


@area.route(f"GET {_ONE}", REVIEWER, Review)
def get_review(request: MemberRequest, sample_id: int) -> Any:
    """The masks to choose among. Once you have seen them, you are never given it to label."""
    sample = find_sample(request, sample_id)
    require_sight(request.user, [sample.pk])
    item: ItemRow | None = review.current_item(sample, gaze=True)
    choices = reviewing.choices_on(request, sample, item)
    return {
        "raters": [_described(each["rater"]) | each for each in choices["raters"]],
        "results": choices["results"],
        "seen": reviewing.stamp_of(sample, item),
        "item": item,
        "truth": sample.ground_truth,
        "away": reviewing.away_from(item) if item else [],
    }


@area.route(f"POST {_ONE}/look", REVIEWER, Review)
def give_up_labelling(request: MemberRequest, sample_id: int) -> Any:
    """See a withheld sample's masks, by making sure that you never label it."""
    queue.give_up(find_sample(request, sample_id), request.user)
    return get_review(request, sample_id)


@area.route(f"POST {_ONE}/accept", REVIEWER, Review)
def accept_mask(request: MemberRequest, sample_id: int, body: Pick) -> Any:
    """Make it the ground truth."""
    reviewing.accept_choice(request.user, *_as_seen(request, sample_id, body), body.choice)
    return get_review(request, sample_id)


@area.route(f"POST {_ONE}/correct", REVIEWER, Assignment, 201)
def start_correction(request: MemberRequest, sample_id: int, body: Pick) -> Any:
    """An assignment that starts from that mask. What you submit becomes the ground truth."""
    return reviewing.correct(request, *_as_seen(request, sample_id, body), body.choice)


@area.route(f"POST {_ONE}/leave-out", REVIEWER, Review)
def leave_rater_out(request: MemberRequest, sample_id: int, body: LeaveOut) -> Any:
    """Take a mask out of the merge, or put it back."""
    review.leave_out(_rater(request, sample_id, body), body.left_out)
    return get_review(request, sample_id)


@area.route(f"POST {_ONE}/send-back", REVIEWER, Review)
def send_back(request: MemberRequest, sample_id: int, body: SendBack) -> Any:
    pins = [review.Pin(**pin.model_dump()) for pin in body.comments]
    review.send_back(_rater(request, sample_id, body), request.user, pins)
    return get_review(request, sample_id)


@area.route(f"POST {_ONE}/reject", REVIEWER, Review)
def reject_gaze_mask(request: MemberRequest, sample_id: int, body: OnRater) -> Any:
    review.reject_gaze(_rater(request, sample_id, body))
    return get_review(request, sample_id)


@area.route(f"POST {_ONE}/withdraw", REVIEWER, Review)
def withdraw_ground_truth(request: MemberRequest, sample_id: int, body: Decision) -> Any:
    """It stays in the history, and in the versions that have it."""
    review.withdraw(_as_seen(request, sample_id, body)[0], request.user)
    return get_review(request, sample_id)


@area.route(f"POST {_ONE}/restore", REVIEWER, Review)
def restore_ground_truth(request: MemberRequest, sample_id: int, body: Restore) -> Any:
    """Go back to an entry of `list_ground_truth`."""
    sample, _ = _as_seen(request, sample_id, body)
    review.restore(get_object_or_404(sample.truths, pk=body.truth_id), request.user)
    return get_review(request, sample_id)


@area.route("GET /items/{id:item_id}/heat", REVIEWER, PNG)
def get_agreement_map(request: MemberRequest, side: Side | None = None) -> Any:
    """To lay over the picture: where the raters agree, and where not."""
    return relay(request, reviewing.heat_map, side=side)
