from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets import tags
from datasets.access import MemberRequest, dataset_view, require_sight
from datasets.activity import follow_url
from datasets.models import Alignment, Dataset, Role, Subset, Version
from datasets.names import file_safe
from datasets.tiles import entry_tiles
from datasets.versions import export, freeze, manifest
from datasets.views.browse import PAGE_SIZE
from msod_site.forms import refusals_on
from msod_site.storage import blobs


class FreezeForm(forms.Form):
    ratio = forms.CharField(
        max_length=60,
        initial=freeze.DEFAULT_RATIO,
        help_text="Train : validation : test, kept within each situation. A part may be 0.",
    )
    seed = forms.IntegerField(
        initial=0, min_value=0, help_text="The same samples and seed give the same split."
    )
    unlabelled = forms.BooleanField(
        label="Include samples without ground truth",
        required=False,
        help_text="As targets for adaptation. They are never scored.",
    )
    notes = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))


@dataset_view(Role.REVIEWER, "GET", "POST")
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    if request.method == "POST" and not request.is_admin:
        raise PermissionDenied("Only an admin can freeze a version.")
    samples = dataset.samples.filter(archived=False)
    totals = samples.aggregate(
        labelled=Count("ground_truth"),
        unlabelled=Count("pk", filter=Q(ground_truth=None)),
        misaligned=Count("pk", filter=Q(alignment=Alignment.OFF)),
    )
    totals["stale"] = samples.filter(ground_truth__stale=True).count()
    form = FreezeForm(request.POST or None, initial={"unlabelled": not totals["labelled"]})
    if form.is_valid():
        with refusals_on(form):
            job = freeze.start_freeze(dataset, **form.cleaned_data, user=request.user)
            return redirect(follow_url(dataset, job))
    versions = dataset.versions.select_related("created_by").order_by("-number")
    context = {"form": form, "totals": totals, "versions": versions}
    return render(request, "datasets/versions.html", context)


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    version = get_object_or_404(dataset.versions, number=number)
    subset = request.GET.get("subset", "")
    entries = manifest.entries_of(version, subset)
    page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {
        "version": version,
        "subset": subset,
        "subsets": Subset.choices,
        "situations": _situations(version),
        "page": page,
        "tiles": entry_tiles(request, page),
    }
    return render(request, "datasets/version.html", context)


@dataset_view(Role.ADMIN, "GET", "POST")
def download(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse | FileResponse:
    version = get_object_or_404(dataset.versions, number=number)
    if request.method == "POST":
        export.start_download(version, request.user)
        return redirect(version)
    made = version.exports.exclude(sha256="").first()
    if made is None:
        raise Http404
    require_sight(
        request.user, version.entries.exclude(ground_truth=None).values_list("sample", flat=True)
    )
    file = blobs.local_path(made.sha256).open("rb")
    response = FileResponse(file, as_attachment=True, filename=f"{file_safe(str(version))}.zip")
    response.block_size = 2**20
    return response


def _situations(version: Version) -> list[dict[str, Any]]:
    counts = [tags.tally(version.entries.filter(subset=subset), "situation") for subset in Subset]
    known = tags.vocabulary(version.dataset).get("situation", [])
    present = sorted({value for count in counts for (value,) in count}, reverse=True)
    return [
        {"name": value or "untagged", "counts": [count[value,] for count in counts]}
        for value in dict.fromkeys([*known, *present])
        if value in present
    ]
