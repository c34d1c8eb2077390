"""The views of click-to-segment."""

from typing import Any

from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect

from annotation import queue
from annotation.assist.prompts import Click, Prompt
from annotation.editor import decoder, embedding, inputs
from annotation.editor.access import assignment_view
from annotation.editor.views import LOOK_AHEAD
from annotation.models import Assignment
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role, Sample
from msod_site.errors import UserError

MOST_CLICKS = 64


@dataset_view(Role.ADMIN, "POST")
def download(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    return redirect("datasets:job", dataset.pk, embedding.start_download(dataset, request.user).pk)


@assignment_view("POST")
def embed(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    """Get this image ready for clicks, then the person's next ones, and say how far it is."""
    try:
        folder = embedding.weights()
    except UserError as missing:
        return JsonResponse({"state": "no-weights", "message": str(missing)})
    ahead = queue.in_hand(request.user.pk).filter(campaign=assignment.campaign_id)
    turns = [assignment, *ahead.exclude(pk=assignment.pk)[: LOOK_AHEAD - 1]]
    revisions = [turn.sample.revision for turn in turns]
    embedding.want(request.dataset, revisions, folder)
    ready = decoder.ask(folder, embedding.cache_key(revisions[0], folder), None) is not None
    return JsonResponse({"state": "ready" if ready else "waiting"})


@assignment_view("POST")
def segment(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    """The runs are null if the image is not embedded, which `embed` puts right."""
    prompt, folder = _prompt(inputs.body(request), assignment.sample), embedding.weights()
    key = embedding.cache_key(assignment.sample.revision, folder)
    return JsonResponse({"runs": decoder.ask(folder, key, prompt)})


def _prompt(sent: dict[str, Any], sample: Sample) -> Prompt:
    def place(point: object) -> tuple[float, float]:
        given = inputs.of_type(point, dict, "A point")
        x = inputs.number(given.get("x"), "x", 0, sample.width)
        return x, inputs.number(given.get("y"), "y", 0, sample.height)

    clicks = inputs.of_type(sent.get("clicks"), list, "The list of clicks")
    corners = inputs.of_type(sent.get("box") or [], list, "The box")
    if len(clicks) > MOST_CLICKS:
        raise UserError(f"One object can take {MOST_CLICKS} clicks. Press Enter to start another.")
    if len(corners) not in (0, 2) or not (clicks or corners):
        raise UserError("Give a click, or two corners of a box.")
    box = None
    if corners:
        (left, right), (top, bottom) = map(sorted, zip(*map(place, corners), strict=True))
        box = left, top, right, bottom
    return Prompt(tuple(Click(*place(each), bool(each.get("inside"))) for each in clicks), box)
