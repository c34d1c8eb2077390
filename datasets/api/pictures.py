"""Pixels: views, spectra, original files and masks."""

from typing import Any

from django.http import HttpResponse

from datasets.access import MemberRequest
from datasets.api.base import ANNOTATOR, REVIEWER, Side, dataset_area
from datasets.views import pictures, spectra
from msod_site.api.routing import BINARY, JPEG, PNG, relay
from msod_site.api.schemas import Count, Out
from msod_site.storage import blobs

area = dataset_area("Pictures")


class Spectrum(Out):
    values: list[float | None]
    """Calibrated, by band. Null is no data."""


@area.route("GET /revisions/{id:revision_id}/views/{slug:view}", ANNOTATOR, f"{JPEG} {PNG}")
def get_picture(request: MemberRequest, side: Side | None = None, lossless: bool = False) -> Any:
    """A view such as `rgb`, `nir` or `band-0`, as JPEG or, if `lossless`, as PNG."""
    return relay(request, pictures.picture, side=side, lossless=lossless)


@area.route("GET /revisions/{id:revision_id}/spectrum", ANNOTATOR, Spectrum)
def get_spectrum(request: MemberRequest, row: Count, column: Count) -> Any:
    return relay(request, spectra.spectrum, row=row, column=column)


@area.route("GET /revisions/{id:revision_id}/files/{id:index}", REVIEWER, BINARY)
def download_original(request: MemberRequest) -> Any:
    """One of the revision's `originals`, counted from 0, byte for byte."""
    return relay(request, pictures.original)


@area.route("GET /masks/{id:mask_id}/labels", ANNOTATOR, PNG)
def get_mask_labels(request: MemberRequest, mask_id: int) -> Any:
    """8-bit grey: 0 is background, and 1 to 255 are objects. An annotator gets only their own."""
    return HttpResponse(blobs.read_bytes(pictures.visible_mask(request, mask_id).sha256), PNG)


@area.route("GET /masks/{id:mask_id}/binary", ANNOTATOR, PNG)
def get_mask(request: MemberRequest) -> Any:
    """White on black. An annotator gets only their own."""
    return relay(request, pictures.mask)


@area.route("GET /masks/{id:mask_id}/overlay", ANNOTATOR, PNG)
def get_mask_overlay(request: MemberRequest, side: Side | None = None) -> Any:
    """To lay over the picture. An annotator gets only their own."""
    return relay(request, pictures.overlay, side=side)


@area.route("GET /truths/{id:truth_id}/soft", REVIEWER, PNG)
def get_soft_map(request: MemberRequest) -> Any:
    """A merged ground truth's share of votes, or STAPLE's probability, from 0 to 255."""
    return relay(request, pictures.soft_map)
