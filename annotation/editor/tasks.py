"""What the page is told about an assignment. A gold sample's reads like any other's."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.crypto import salted_hmac

from annotation.editor import drafts
from annotation.models import Assignment, Draft, Submission
from datasets.imaging.views import views_of
from datasets.models import Mask
from datasets.views.spectra import band_labels
from msod_site.prepared import prepared


def describe(assignment: Assignment) -> dict[str, Any]:
    """`Task` in server.js."""
    sample = assignment.sample
    scene, draft = sample.revision.scene(), drafts.current(assignment)
    handed_in = assignment.latest_id is not None
    picture = reverse("datasets:picture", args=[sample.dataset_id, sample.current_id, "rgb"])
    # Two installations can take turns at one address, and then share the browser's storage.
    key = salted_hmac(
        "draft", f"{assignment.pk} {assignment.user_id} {sample.key}", algorithm="sha1"
    ).hexdigest()
    return {
        "id": assignment.pk,
        "key": key,
        "url": reverse("annotation:edit", args=[sample.dataset_id, assignment.pk]),
        "pictures": picture.removesuffix("rgb"),
        "spectrum": reverse("datasets:spectrum", args=[sample.dataset_id, sample.current_id]),
        "name": sample.name,
        "kind": sample.kind,
        "width": sample.width,
        "height": sample.height,
        "views": views_of(scene),
        "bands": band_labels(scene),
        "wavelengths": scene.wavelengths_nm if all(scene.wavelengths_nm) else None,
        "colourBands": scene.rgb_bands,
        "status": assignment.status,
        "correction": assignment.is_correction,
        "proposal": proposal_for(assignment) is not None,
        "gaze": gaze_url(assignment),
        "draft": describe_draft(draft),
        "submitted": draft.submitted,
        "tags": sample.tags,
        "comments": list(assignment.comments.values("x", "y", "text")) if handed_in else [],
        "history": history(assignment) if handed_in else [],
    }


def describe_draft(draft: Draft) -> dict[str, Any]:
    fields = ("runs", "note", "aids", "seconds", "writer", "count")
    return {field: getattr(draft, field) for field in fields}


def history(assignment: Assignment) -> list[dict[str, Any]]:
    return [{"id": pk, "at": at, "coverage": share} for pk, at, share in _past(assignment.pk)]


@prepared
def _past(assignment_id: int) -> QuerySet[Submission, tuple[int, datetime, float]]:
    rows = Submission.objects.filter(assignment=assignment_id).order_by("-pk")
    return rows.values_list("pk", "created_at", "mask__coverage")


def gaze_url(assignment: Assignment) -> str:
    """Empty unless the sample has gaze that the person may see while they draw."""
    sample = assignment.sample
    if not (sample.fixations_id and (assignment.is_correction or assignment.campaign.show_gaze)):
        return ""
    return reverse("annotation:gaze_sample", args=[sample.dataset_id, sample.pk])


def proposal_for(assignment: Assignment) -> Mask | None:
    if not assignment.campaign.allow_proposals:
        return None
    return assignment.sample.masks.filter(origin=Mask.Origin.PROPOSED).order_by("pk").last()
