"""Every picture of a sample or a mask. Nothing else serves the store's files."""

from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404

from datasets.access import MemberRequest, dataset_view, may_see, require_sight
from datasets.formats.images import encode_jpeg, encode_png
from datasets.imaging import overlay as mask_pictures
from datasets.imaging.spec import canonical_hash
from datasets.imaging.views import parse_view, render, thumbnail
from datasets.models import Dataset, GroundTruth, Mask, Revision, Role
from msod_site.errors import UserError
from msod_site.storage import blobs
from msod_site.storage.responses import picture_response

SIDES = ("160", "320", "640", "1280")
"""The longest sides that `?side=` takes. A few, so that pages share cached pictures."""


@dataset_view(Role.ANNOTATOR)
def picture(request: MemberRequest, dataset: Dataset, revision_id: int, view: str) -> HttpResponse:
    """A view of a sample, as JPEG or, with `?lossless`, as PNG."""
    revision = get_object_or_404(Revision, pk=revision_id, sample__dataset=dataset)
    side, lossless = requested_side(request), "lossless" in request.GET

    def make() -> bytes:
        scene = revision.scene()
        chosen = parse_view(view, scene)
        pixels = thumbnail(scene, chosen, side) if side else render(scene, chosen)
        return encode_png(pixels) if lossless else encode_jpeg(pixels, 85 if side else 93)

    key = f"view {canonical_hash(revision.spec)} {view} {side} {lossless}"
    return picture_response(request, key, make, "image/png" if lossless else "image/jpeg")


@dataset_view(Role.ANNOTATOR)
def overlay(request: MemberRequest, dataset: Dataset, mask_id: int) -> HttpResponse:
    found, side = visible_mask(request, mask_id), requested_side(request)
    return picture_response(
        request,
        f"overlay {found.sha256} {side}",
        lambda: encode_png(mask_pictures.overlay(found.labels(), side)),
    )


@dataset_view(Role.ANNOTATOR)
def mask(request: MemberRequest, dataset: Dataset, mask_id: int) -> HttpResponse:
    """White on black, at full size."""
    found = visible_mask(request, mask_id)
    return picture_response(
        request, f"binary {found.sha256}", lambda: encode_png(mask_pictures.binary(found.labels()))
    )


@dataset_view(Role.REVIEWER)
def soft_map(request: MemberRequest, dataset: Dataset, truth_id: int) -> HttpResponse:
    """A merged ground truth's share of votes, or STAPLE's probability, from 0 to 255."""
    with_map = GroundTruth.objects.exclude(soft_map="")
    truth = get_object_or_404(with_map, pk=truth_id, sample__dataset=dataset)
    require_sight(request.user, [truth.sample_id])
    return picture_response(request, truth.soft_map, lambda: blobs.read_bytes(truth.soft_map))


@dataset_view(Role.REVIEWER)
def original(
    request: MemberRequest, dataset: Dataset, revision_id: int, index: int
) -> FileResponse:
    """A file as it was imported. It is withheld like a mask, since a cube's file can hold one."""
    revision = get_object_or_404(Revision, pk=revision_id, sample__dataset=dataset)
    require_sight(request.user, [revision.sample_id])
    if index >= len(revision.originals):
        raise Http404
    file = revision.originals[index]
    return FileResponse(
        blobs.local_path(file["sha256"]).open("rb"),
        as_attachment=True,
        filename=file["name"].rpartition("/")[2],
        content_type="application/octet-stream",
    )


def requested_side(request: MemberRequest) -> int | None:
    side = request.GET.get("side")
    if side is not None and side not in SIDES:
        raise UserError(f"side must be one of {', '.join(SIDES)}.")
    return int(side) if side else None


def visible_mask(request: MemberRequest, mask_id: int) -> Mask:
    found = get_object_or_404(Mask, pk=mask_id, sample__dataset=request.dataset)
    if not may_see(request, found):
        raise PermissionDenied("Labelling is blind, so you see only your own masks.")
    return found
