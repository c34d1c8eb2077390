"""What the sample page and the editor show of bands: their names, and the spectrum at a pixel."""

import json
import math
from functools import lru_cache
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404

from datasets.access import MemberRequest, dataset_view
from datasets.imaging.scene import Scene
from datasets.models import Dataset, Revision, Role
from msod_site.errors import UserError
from msod_site.storage import blobs


@lru_cache(maxsize=4)
def _opened(spec: str) -> Scene:
    return Scene(json.loads(spec), blobs.local_path)


def recent_scene(revision: Revision) -> Scene:
    """Clicks come in bursts on one image, which is then decoded only once."""
    return _opened(json.dumps(revision.spec))


def band_labels(scene: Scene) -> list[str]:
    if scene.kind != "cube":
        return ["Red", "Green", "Blue", "NIR"][: scene.band_count]
    return [
        f"Band {number}" + (f", {nm:.0f} nm" if nm else "")
        for number, nm in enumerate(scene.wavelengths_nm, 1)
    ]


@dataset_view(Role.ANNOTATOR)
def spectrum(request: MemberRequest, dataset: Dataset, revision_id: int) -> HttpResponse:
    """Calibrated values at `?row=&column=`, with null for no data."""
    revision = get_object_or_404(Revision, pk=revision_id, sample__dataset=dataset)
    try:
        row, column = int(request.GET["row"]), int(request.GET["column"])
    except KeyError, ValueError:
        raise UserError("Give a row and a column, as whole numbers.") from None
    values: list[Any] = recent_scene(revision).spectrum(row, column).tolist()
    return JsonResponse({"values": [value if math.isfinite(value) else None for value in values]})
