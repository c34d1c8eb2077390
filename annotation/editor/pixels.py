"""What the editor reads from a sample's pixels, beyond its ordinary pictures."""

import gzip

import numpy as np
from django.http import HttpResponse

from annotation.assist import depth, likeness
from annotation.assist import superpixels as cutting
from annotation.editor import inputs
from annotation.editor.access import assignment_view
from annotation.models import Assignment
from datasets.access import MemberRequest
from datasets.imaging.spec import canonical_hash
from datasets.imaging.views import parse_view
from datasets.views.spectra import recent_scene
from msod_site.storage.responses import picture_response

_BINARY = "application/octet-stream"


@assignment_view()
def planes(request: MemberRequest, assignment: Assignment, view: str) -> HttpResponse:
    """Little-endian uint16: the usual black and white, then the view at its full depth."""
    scene = recent_scene(assignment.sample.revision)

    def make() -> bytes:
        deep = depth.deep_view(scene, parse_view(view, scene))
        return _words(np.array([deep.black, deep.white]), deep.values)

    return picture_response(request, f"planes {canonical_hash(scene.spec)} {view}", make, _BINARY)


@assignment_view()
def wand(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    """A byte a pixel: the tolerance at which it counts as the same as the pixel clicked."""
    row, column = inputs.pixel(request, assignment.sample)
    tolerances = likeness.tolerances_from(recent_scene(assignment.sample.revision), row, column)
    return HttpResponse(tolerances.tobytes(), content_type=_BINARY)


@assignment_view()
def superpixels(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    """Little-endian uint16: each pixel's cell, then cell, cell and tolerance for each border."""
    scene = recent_scene(assignment.sample.revision)
    count = inputs.parameter(request, "count", 50, 5000)

    def make() -> bytes:
        found = cutting.superpixels(scene, count)
        return gzip.compress(_words(found.cells, found.borders), 1)

    key = f"superpixels {canonical_hash(scene.spec)} {count}"
    response = picture_response(request, key, make, _BINARY)
    response["Content-Encoding"] = "gzip"
    return response


def _words(*arrays: np.ndarray) -> bytes:
    return b"".join(array.astype("<u2", copy=False).tobytes() for array in arrays)
