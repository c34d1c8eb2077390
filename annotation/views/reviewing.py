"""Reviewing one sample."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from annotation import people, queue, review
from annotation.consensus import pictures
from annotation.consensus.votes import count_votes
from annotation.models import Assignment, Item, Method
from annotation.views import candidates
from annotation.views.campaigns import whole_number
from annotation.views.worklist import LISTS, Worklist
from datasets import curation, truth
from datasets.access import MemberRequest, dataset_view, require_sight, withheld_among
from datasets.formats.images import encode_png
from datasets.imaging.views import views_of
from datasets.models import Dataset, Role, Sample
from datasets.views.pictures import requested_side
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.storage.responses import picture_response

Status = Assignment.Status


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    sample, worklist = _sample(dataset, sample_id), Worklist.of(request)
    if withheld_among(request.user, [sample.pk]):
        return render(request, "annotation/withheld.html", {"sample": sample})
    item = review.current_item(sample, gaze=True)
    context = {
        "sample": sample,
        "item": item,
        "worklist": worklist,
        "list_name": LISTS[worklist.show],
        "seen": stamp_of(sample, item),
        "truths": truth.history(sample),
        "views": views_of(sample.revision.scene()),
        "size": pictures.outline_size(sample.height, sample.width),
        **choices_on(request, sample, item),
    }
    if item:
        context |= _neighbours(worklist, item)
        context["away"] = away_from(item)
    if last := request.GET.get("last"):
        context["last_url"] = worklist.url(whole_number(last))
    return render(request, "annotation/review_sample.html", context)


@dataset_view(Role.REVIEWER, "POST")
def decide(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    sample, worklist, posted = _sample(dataset, sample_id), Worklist.of(request), request.POST
    action, choice = posted.get("action"), posted.get("choice", "")
    if action == "look":
        queue.give_up(sample, request.user)
        return redirect(worklist.url(sample.pk))
    item = item_as_seen(request.user, sample, posted.get("seen"))
    if action == "correct":
        return redirect("annotation:edit", dataset.pk, correct(request, sample, item, choice).pk)
    if action == "leave_out":
        rater = find_rater(item, choice)
        review.leave_out(rater, not rater.left_out)
        return redirect(worklist.url(sample.pk) + "&merge")
    if action == "withdraw":
        review.withdraw(sample, request.user)
        return redirect(worklist.url(sample.pk))
    if "restore" in posted:
        earlier = get_object_or_404(sample.truths, pk=whole_number(posted["restore"]))
        review.restore(earlier, request.user)
        return redirect(worklist.url(sample.pk))
    messages.success(request, _close(request, sample, item, choice))
    return redirect(_onward(worklist, sample, item))


@dataset_view(Role.REVIEWER)
def heat_map(request: MemberRequest, dataset: Dataset, item_id: int) -> HttpResponse:
    item = get_object_or_404(Item, pk=item_id, campaign__dataset=dataset)
    require_sight(request.user, [item.sample_id])
    masks = review.masks_to_merge(item)
    if not masks:
        raise Http404
    side = requested_side(request)

    def make() -> bytes:
        return encode_png(pictures.heat_map(count_votes([mask.labels() for mask in masks]), side))

    return picture_response(request, f"heat {side} {[mask.sha256 for mask in masks]}", make)


def _sample(dataset: Dataset, sample_id: int) -> Sample:
    related = dataset.samples.select_related("current", "tagset", "ground_truth__mask")
    return get_object_or_404(related, pk=sample_id)


def stamp_of(sample: Sample, item: Item | None) -> str:
    """Changes when the masks or the ground truth do, so that nothing is decided unseen."""
    return f"{sample.ground_truth_id} {item and (item.pk, item.edition)}"


def item_as_seen(user: User, sample: Sample, seen: str | None) -> Item | None:
    """What a decision is about. It refuses if the sample is withheld, or has changed."""
    require_sight(user, [sample.pk])
    item = review.current_item(sample, gaze=True)
    if seen != stamp_of(sample, item):
        raise review.changed(sample)
    return item


def away_from(item: Item) -> QuerySet[Assignment]:
    """Those who skipped it, or still have it."""
    away = item.assignments.filter(status__in=(Status.SKIPPED, Status.RETURNED, Status.OPEN))
    away = away.exclude(skip_reason=Assignment.LOOKED).select_related("user")
    return away.prefetch_related("comments").order_by("pk")


def choices_on(request: MemberRequest, sample: Sample, item: Item | None) -> dict[str, Any]:
    drawn: dict[str, list[Any]] = {"raters": [], "merges": []}
    if item and (raters := review.readable(item)):
        had = people.turns_had(request.user.pk).filter(item=item)
        if item.state == Item.State.LABELLING and not had.exists():
            queue.give_up(sample, request.user)  # In case they join the campaign later.
        drawn = candidates.of_raters(item.campaign, raters)
    known = [candidates.of_truth(sample.ground_truth)] if sample.ground_truth else []
    results = drawn["merges"] + known
    kept = [each["value"] for each in drawn["raters"] if not each["rater"].left_out]
    chosen = item.campaign.method if item and len(kept) > 1 else next(iter(kept), "")
    if known and not (kept and ("merge" in request.GET or _is_open_question(sample, item))):
        chosen = "truth"
    return {
        "raters": drawn["raters"],
        "results": results,
        "candidates": drawn["raters"] + results,
        "chosen": chosen,
        "has_heat": len(kept) > 1,
        "gaze": next((each for each in drawn["raters"] if each["rater"].from_gaze), None),
        "drawn": sum(not each["rater"].from_gaze for each in drawn["raters"]),
    }


def _is_open_question(sample: Sample, item: Item | None) -> bool:
    """Otherwise Enter keeps the ground truth, so that haste can't undo a colleague's correction."""
    current = sample.ground_truth
    reviewed = current and current.stale and current.created_by_id
    return item is not None and item.state != Item.State.DONE and not reviewed


def _neighbours(worklist: Worklist, item: Item) -> dict[str, Any]:
    previous = worklist.before(item).last()
    following = worklist.after(item).select_related("sample").first()
    return {
        "previous_url": previous and worklist.url(previous.sample_id),
        "next_url": following and worklist.url(following.sample_id),
        "following": following,
        "remaining": worklist.items().count(),
    }


def _close(request: MemberRequest, sample: Sample, item: Item | None, choice: str) -> str:
    """The decisions after which the reviewer moves on. Returns what was done."""
    action = request.POST.get("action")
    if action == "archive":
        curation.set_archived(Sample.objects.filter(pk=sample.pk), True)
        return f"Archived {sample}."
    if action == "send_back":
        rater = find_rater(item, choice)
        review.send_back(rater, request.user, _pins(request.POST))
        return f"Sent {sample} back to {rater.user}."
    if action == "reject":
        review.reject_gaze(find_rater(item, request.POST.get("gaze", "")))
        return f"Rejected the mask from gaze of {sample}."
    if action != "accept":
        raise UserError("Choose what to do with the sample.")
    return accept_choice(request.user, sample, item, choice)


def accept_choice(user: User, sample: Sample, item: Item | None, choice: str) -> str:
    """Make "truth", a method's merge or "rater-ID" the ground truth. Returns what was done."""
    if choice == "truth" and sample.ground_truth:
        settled = item is None or item.state == Item.State.DONE
        if not (settled and sample.ground_truth.created_by == user):
            review.restore(sample.ground_truth, user)
        return f"Kept the ground truth of {sample}."
    if item and choice in Method.values:
        return f"Accepted {sample}: {review.accept(item, user, choice).method}."
    rater = find_rater(item, choice)
    review.pick(rater, user)
    return f"Accepted {sample}: the mask of {rater.user}."


def correct(request: MemberRequest, sample: Sample, item: Item | None, choice: str) -> Assignment:
    if item and choice in Method.values:
        return review.correct_merge(item, request.user, choice)
    if choice in ("truth", ""):
        start = sample.ground_truth.mask if sample.ground_truth else None
        return review.start_correction(sample, request.user, start)
    return review.start_correction(sample, request.user, find_rater(item, choice).mask)


def find_rater(item: Item | None, choice: str) -> Assignment:
    for rater in review.readable(item) if item else ():
        if choice == f"rater-{rater.pk}":
            return rater
    raise UserError("Choose a rater's mask first.")


def _pins(posted: QueryDict) -> list[review.Pin]:
    columns = (posted.getlist(name) for name in ("x", "y", "text"))
    try:
        return [review.Pin(float(x), float(y), text) for x, y, text in zip(*columns, strict=True)]
    except ValueError:
        raise UserError("Each comment needs a place in the picture.") from None


def _onward(worklist: Worklist, sample: Sample, item: Item | None) -> str:
    """The next in the list, then any that were passed over, then the list itself."""
    if item is None:
        return worklist.url(sample.pk)
    following = worklist.after(item).first() or worklist.before(item).first()
    return f"{worklist.url(following.sample_id)}&last={sample.pk}" if following else worklist.url()
