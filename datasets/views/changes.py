"""What differs between two versions, in pictures."""

from collections import Counter

import cv2
import numpy as np
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from datasets.access import MemberRequest, dataset_view, require_sight, withheld_among
from datasets.formats.images import encode_png
from datasets.imaging.overlay import overlay
from datasets.models import Dataset, Mask, Role
from datasets.versions.diff import KINDS, compare
from msod_site.storage.responses import picture_response

PER_PAGE = 24
SIDE = 320
_GAINED, _LOST = (86, 180, 233), (213, 94, 0)


@dataset_view(Role.REVIEWER)
def page(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    """`?old=` and `?new=` are numbers. Left out, they are the latest two."""
    versions = {str(one.number): one for one in dataset.versions.defer("leaks").order_by("number")}
    latest = list(versions)[-2:] or [""]
    old = versions.get(request.GET.get("old", latest[0]))
    new = versions.get(request.GET.get("new", latest[-1]))
    if old is None or new is None:
        raise Http404
    changes, kind = compare(old, new), request.GET.get("kind", "")
    counts = Counter(each for change in changes for each in change.kinds)
    chosen = [change for change in changes if not kind or kind in change.kinds]
    shown = Paginator(chosen, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "versions": list(versions.values())[::-1],
        "old": old,
        "new": new,
        "kind": kind,
        "total": len(changes),
        "kinds": [(key, label, counts[key]) for key, label in KINDS.items() if counts[key]],
        "page": shown,
        "withheld": withheld_among(request.user, [change.side.sample for change in shown]),
    }
    return render(request, "datasets/changes.html", context)


@dataset_view(Role.REVIEWER)
def picture(request: MemberRequest, dataset: Dataset, old_id: int, mask_id: int) -> HttpResponse:
    """To lay over the image: what a mask gained and lost since an older one of its sample."""
    new = get_object_or_404(Mask, pk=mask_id, sample__dataset=dataset)
    old = get_object_or_404(Mask, pk=old_id, sample=new.sample_id)
    require_sight(request.user, [new.sample_id])
    key = f"mask change {old.sha256} {new.sha256} {SIDE}"
    return picture_response(request, key, lambda: encode_png(_change(old.labels(), new.labels())))


def _change(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    before, after = old > 0, new > 0
    gained, lost = (overlay(part, SIDE)[..., 3] > 0 for part in (after & ~before, before & ~after))
    kept = cv2.resize((before & after).view(np.uint8), gained.shape[::-1]) > 0
    pixels = np.full((*gained.shape, 4), (0, 0, 0, 130), np.uint8)
    pixels[kept], pixels[gained], pixels[lost] = (
        (255, 255, 255, 110),
        (*_GAINED, 255),
        (*_LOST, 255),
    )
    return pixels
