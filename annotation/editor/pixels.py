"""What the editor reads from a sample's pixels, beyond its ordinary pictures."""

import gzip
import json
from functools import lru_cache

import numpy as np
from django.http import HttpResponse, JsonResponse

from annotation.assist import depth, likeness
from annotation.assist import superpixels as cutting
from annotation.editor import inputs
from annotation.editor.access import assignment_view
from annotation.models import Assignment
from datasets.access import MemberRequest
from datasets.imaging.scene import Scene
from datasets.imaging.spec import canonical_hash
from datasets.imaging.views import parse_view
from msod_site.storage import blobs
from msod_site.storage.responses import picture_response

_BINARY = "application/octet-stream"


@lru_cache(maxsize=4)
def _opened(spec: str) -> Scene:
    return Scene(json.loads(spec), blobs.local_path)


def _scene(assignment: Assignment) -> Scene:
    """Clicks come in bursts on one image, which is then decoded only once."""
    return _opened(json.dumps(assignment.sample.revision.spec))


@assignment_view()
def planes(request: MemberRequest, assignment: Assignment, view: str) -> HttpResponse:
    """Little-endian uint16: the usual black and white, then the view at its full depth."""
    scene = _scene(assignment)

    def make() -> bytes:
        deep = depth.deep_view(scene, parse_view(view, scene))
        return _words(np.array([deep.black, deep.white]), deep.values)

    return picture_response(request, f"planes {canonical_hash(scene.spec)} {view}", make, _BINARY)


@assignment_view()
def spectrum(request: MemberRequest, assignment: Assignment) -> JsonResponse:
    scene = _scene(assignment)
    values = scene.spectrum(*inputs.pixel(request, assignment.sample))
    return JsonResponse(
        {
            "values": [float(value) if np.isfinite(value) else None for value in values],
            "wavelengths": scene.wavelengths_nm if all(scene.wavelengths_nm) else None,
        }
    )


@assignment_view()
def wand(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    """A byte a pixel: the tolerance at which it counts as the same as the pixel clicked."""
    row, column = inputs.pixel(request, assignment.sample)
    tolerances = likeness.tolerances_from(_scene(assignment), row, column)
    return HttpResponse(tolerances.tobytes(), content_type=_BINARY)


@assignment_view()
def superpixels(request: MemberRequest, assignment: Assignment) -> HttpResponse:
    """Little-endian uint16: each pixel's cell, then cell, cell and tolerance for each border."""
    scene, count = _scene(assignment), inputs.parameter(request, "count", 50, 5000)

    def make() -> bytes:
        found = cutting.superpixels(scene, count)
        return gzip.compress(_words(found.cells, found.borders), 1)

    key = f"superpixels {canonical_hash(scene.spec)} {count}"
    response = picture_response(request, key, make, _BINARY)
    response["Content-Encoding"] = "gzip"
    return response


def _words(*arrays: np.ndarray) -> bytes:
    return b"".join(array.astype("<u2", copy=False).tobytes() for array in arrays)
