"""The editor's page, the person's queue, and saving their work."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import ensure_csrf_cookie

from annotation import queue, submissions
from annotation.editor import drafts, inputs, runs, tasks
from annotation.editor.access import DESCRIBED, assignment_view
from annotation.models import Assignment, Campaign, Draft
from datasets import tags
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from msod_site.errors import UserError
from msod_site.prepared import prepared

LOOK_AHEAD = 3
"""How many assignments a person holds: the one on screen, and those being got ready."""
_STATIC = Path(__file__).parents[1] / "static"
_MODULES = [
    *("msod/page.js", "datasets/steering.js", "datasets/viewport.js"),
    *sorted(path.relative_to(_STATIC).as_posix() for path in _STATIC.glob("editor/**/*.js")),
]


@dataset_view(Role.ANNOTATOR)
def label(request: MemberRequest, dataset: Dataset, campaign_id: int) -> HttpResponse:
    campaign = _find_campaign(dataset, campaign_id)
    if upcoming := queue.upcoming(campaign, request.user, 1):
        return _page(request, upcoming[0])
    messages.info(request, f'There is nothing for you to label in "{campaign}" just now.')
    return redirect("annotation:labelling", dataset.pk)


@assignment_view()
def edit(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    return _page(request, assignment)


@never_cache
@ensure_csrf_cookie
def _page(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    campaign, task = assignment.campaign, tasks.describe(assignment)
    exit_url = submissions.exit_url(assignment)
    queue_url = reverse("annotation:editor_queue", args=[campaign.dataset_id, campaign.pk])
    context = {
        "assignment": assignment,
        "campaign": campaign,
        "exit_url": exit_url,
        "facets": tags.vocabulary(request.dataset).items(),
        "longest_note": drafts.LONGEST_NOTE,
        "modules": _MODULES,
        "start": {"task": task, "queue": queue_url, "exit": exit_url},
    }
    return render(request, "editor/editor.html", context)


@dataset_view(Role.ANNOTATOR, "POST")
def upcoming(request: MemberRequest, dataset: Dataset, campaign_id: int) -> JsonResponse:
    """What comes next for the person, and the addresses of what they last submitted."""
    campaign, user = _find_campaign(dataset, campaign_id), request.user
    ahead = _ahead(user.pk, campaign.pk) if queue.upcoming(campaign, user, LOOK_AHEAD) else []
    return JsonResponse(
        {
            "tasks": [tasks.describe(assignment) for assignment in ahead],
            "done": _done(user.pk, campaign.pk),
            "left": queue.left_for(user, request.role, [campaign])[campaign.pk],
        }
    )


def _find_campaign(dataset: Dataset, campaign_id: int) -> Campaign:
    if found := _campaign(dataset.pk, campaign_id):
        return found[0]
    raise Http404


@prepared
def _campaign(dataset_id: int, pk: int) -> QuerySet[Campaign]:
    return Campaign.objects.filter(dataset=dataset_id, pk=pk)


@prepared
def _ahead(user_id: int, campaign_id: int) -> QuerySet[Assignment]:
    held = queue.in_hand(user_id).filter(campaign=campaign_id)
    return held.select_related(*DESCRIBED)[:LOOK_AHEAD]


@prepared
def _done(user_id: int, campaign_id: int) -> QuerySet[Assignment, int]:
    own = Assignment.objects.filter(user=user_id, campaign=campaign_id, is_correction=False)
    done = own.filter(status=Assignment.Status.SUBMITTED).order_by("started_at", "pk")
    return done.values_list("pk", flat=True)


@assignment_view()
def task(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    return JsonResponse(tasks.describe(assignment))


@assignment_view("POST")
def draft(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    return _write(request, assignment, drafts.save, dict)


@assignment_view("POST")
def submit(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    return _write(
        request, assignment, drafts.submit, lambda: {"history": tasks.history(assignment)}
    )


def _write(
    request: MemberRequest,
    assignment: Assignment,
    action: Callable[[Assignment, drafts.Write], Draft],
    more: Callable[[], dict[str, Any]],
) -> JsonResponse:
    try:
        saved = action(assignment, drafts.parse(inputs.body(request), assignment))
    except drafts.Stale as stale:
        error = "This image was changed in another tab."
        return JsonResponse(
            {"error": error, "draft": tasks.describe_draft(stale.draft)}, status=409
        )
    return JsonResponse({"version": {"writer": saved.writer, "count": saved.count}} | more())


@assignment_view("POST")
def skip(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    reason = inputs.text(inputs.body(request).get("reason"), "The reason", 300)
    if not reason.strip():
        raise UserError("Say why you are skipping this sample.")
    queue.skip(assignment, reason)
    return JsonResponse({})


@assignment_view("POST")
def tag(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    if assignment.status in (Assignment.Status.SKIPPED, Assignment.Status.RELEASED):
        raise UserError("This sample is no longer yours, so you can't tag it.")
    changes = {
        facet: inputs.text(value, "A tag", 200) for facet, value in inputs.body(request).items()
    }
    tags.set_tags(request.dataset, request.dataset.samples.filter(pk=assignment.sample_id), changes)
    return JsonResponse({})


@assignment_view()
def past(request: MemberRequest, assignment: Assignment, submission_id: int) -> JsonResponse:
    found = get_object_or_404(assignment.submissions, pk=submission_id)
    content = {"runs": runs.encode(found.mask.labels()), "note": found.note, "aids": found.aids}
    return JsonResponse(content)


@assignment_view()
def proposal(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    mask = tasks.proposal_for(assignment)
    if mask is None:
        raise Http404
    return JsonResponse({"runs": runs.encode(mask.labels())})
