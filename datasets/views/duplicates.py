"""Samples that hold the same files, or the same picture."""

import json
import re
from collections import defaultdict

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import TextField
from django.db.models.functions import Cast
from django.http import HttpResponse
from django.shortcuts import redirect, render

from datasets import curation
from datasets.access import MemberRequest, dataset_view
from datasets.imaging.duplicates import near_groups
from datasets.models import IN_USE, Dataset, Role
from datasets.tiles import sample_tiles
from datasets.views.browse import ticked
from msod_site.storage import cache
from msod_site.template_filters import counted

MOST_PER_GROUP = 28
_HASH = re.compile('"([0-9a-f]{64})"')


@dataset_view(Role.REVIEWER, "GET", "POST")
def page(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        count = curation.set_archived(ticked(request), True)
        messages.success(request, f"Archived: {counted(count, 'sample')}.")
        return redirect(request.get_full_path())
    shown = Paginator(groups_in(dataset), 20).get_page(request.GET.get("page"))
    ids = [pk for _, members in shown for pk in members[:MOST_PER_GROUP]]
    tiles = {tile.pk: tile for tile in sample_tiles(request, ids)}
    groups = [
        {"exact": exact, "size": len(pks), "tiles": [tiles[pk] for pk in pks if pk in tiles]}
        for exact, pks in shown
    ]
    return render(request, "datasets/duplicates.html", {"page": shown, "groups": groups})


def groups_in(dataset: Dataset) -> list[tuple[bool, list[int]]]:
    """`_groups`, kept until a sample changes."""
    state = sorted(dataset.samples.filter(IN_USE).values_list("current", flat=True))
    key = f"duplicates {dataset.pk} {dataset.created_at} {state}"
    return json.loads(cache.fetch(key, lambda: json.dumps(_groups(dataset)).encode()))


def _groups(dataset: Dataset) -> list[tuple[bool, list[int]]]:
    """Each group's sample ids, and whether they have the same files. Exact groups come first."""
    samples = dataset.samples.filter(IN_USE).order_by("key")
    # As text, since parsing each row's JSON would take most of the time.
    texts = (Cast(f"current__{name}", TextField()) for name in ("spec", "fingerprints"))
    copies, fingerprints = defaultdict(list), {}
    for pk, spec, views in samples.values_list("pk", *texts).iterator():
        content = "".join(sorted(_HASH.findall(spec)))
        copies[content].append(pk)
        fingerprints[content] = [bytes.fromhex(view) for view in _HASH.findall(views)]
    members = list(copies.values())
    exact = [(True, pks) for pks in members if len(pks) > 1]
    near = near_groups(list(fingerprints.values()))
    return exact + [(False, [pk for at in group for pk in members[at]]) for group in near]
