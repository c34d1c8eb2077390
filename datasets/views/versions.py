"""The list of versions with the split builder, a version, and its exports."""

from dataclasses import asdict
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets.access import MemberRequest, dataset_view, require_sight
from datasets.activity import follow_url
from datasets.formats.exports.contents import FORMATS, PARTS
from datasets.models import Dataset, Role, Subset, Version
from datasets.models.versions import Export
from datasets.names import file_safe
from datasets.tiles import entry_tiles
from datasets.versions import export, freeze, manifest
from datasets.versions.forms import ExportForm, FreezeForm
from datasets.versions.preview import TagCounts, counts_by_tag, preview_freeze
from datasets.versions.rules import SplitRule
from datasets.views.browse import PAGE_SIZE
from msod_site.errors import UserError
from msod_site.forms import refusals_on
from msod_site.storage import blobs

MOST_FOR_LIVE_PREVIEW = 20_000
"""Samples. With more, a preview takes seconds, so it waits to be asked for."""


@dataset_view(Role.REVIEWER, "GET", "POST")
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    if request.method == "POST" and not request.is_admin:
        raise PermissionDenied("Only an admin can freeze a version.")
    form = FreezeForm(dataset, request.POST or None, request.FILES)
    if form.is_valid():
        with refusals_on(form):
            choices, notes = asdict(form.choices()), form.cleaned_data["notes"]
            job = freeze.start_freeze(dataset, **choices, notes=notes, user=request.user)
            return redirect(follow_url(dataset, job))
    samples = dataset.samples.filter(archived=False)
    context = {
        "form": form,
        "filter": form.filter,
        "live": samples.count() <= MOST_FOR_LIVE_PREVIEW,
        "unlabelled": samples.filter(ground_truth=None, fixations=None).count(),
        "stale": samples.filter(ground_truth__stale=True).count(),
        "versions": dataset.versions.defer("leaks").order_by("-number"),
    }
    return render(request, "datasets/versions.html", context)


@dataset_view(Role.ADMIN, "POST")
def preview(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    context: dict[str, Any]
    try:
        choices = FreezeForm(dataset, request.POST, request.FILES).choices()
        plan = preview_freeze(dataset, choices)
        context = {"plan": plan, "by_tag": _pairs(plan["by_tag"]), "query": choices.query}
        context["has_unlabelled"] = any(plan["unlabelled"])
    except UserError as error:
        context = {"refusal": str(error)}
    return render(request, "datasets/_split_preview.html", context)


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    version = get_object_or_404(dataset.versions, number=number)
    subset = request.GET.get("subset", "")
    entries = manifest.entries_of(version, subset if subset in Subset.values else None)
    page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    rule = SplitRule.of(version)
    others = dataset.versions.exclude(pk=version.pk).values_list("number", flat=True)
    context = {
        "version": version,
        "rule": rule,
        "subset": subset,
        "subsets": Subset.choices,
        "by_tag": _pairs(counts_by_tag(version)),
        "totals": _totals(version),
        "page": page,
        "tiles": entry_tiles(request, page),
        "earlier": others.filter(number__lt=number).order_by("number").last(),
        "form": ExportForm(),
        "formats": FORMATS,
        "exports": [(one, _label(one)) for one in version.exports.select_related("job")],
    }
    return render(request, "datasets/version.html", context)


@dataset_view(Role.ADMIN, "GET", "POST")
def download(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse | FileResponse:
    """POST starts an export. GET sends the one that `?export=` names, or else the latest."""
    version = get_object_or_404(dataset.versions, number=number)
    if request.method == "POST":
        export.start_download(version, request.user, **ExportForm(request.POST).asked())
        return redirect(version)
    made = version.exports.exclude(sha256="").order_by("-pk")
    wanted = request.GET.get("export")
    found = next((one for one in made if wanted in (None, str(one.pk))), None)
    if found is None:
        raise Http404
    require_sight(request.user, export.samples_shown(found))
    name = f"{file_safe(str(version))}-{found.options['format']}.zip"
    file = blobs.local_path(found.sha256).open("rb")
    response = FileResponse(file, as_attachment=True, filename=name)
    response.block_size = 2**20
    return response


@dataset_view(Role.ADMIN, "POST")
def delete_export(request: MemberRequest, dataset: Dataset, export_id: int) -> HttpResponse:
    found = get_object_or_404(Export, pk=export_id, version__dataset=dataset)
    export.forget_export(found)
    return redirect(found.version)


def _pairs(by_tag: TagCounts) -> list[tuple[str, list[tuple[str, list[int]]]]]:
    return [(facet, list(values.items())) for facet, values in by_tag.items()]


def _totals(version: Version) -> dict[str, list[int]]:
    rows = {"All": version.counts}
    if version.labelled != version.counts:
        rows["With ground truth"] = version.labelled
    if any(version.gazed.values()):
        rows["With fixations"] = version.gazed
    return {label: [counts[subset] for subset in Subset.values] for label, counts in rows.items()}


def _label(made: Export) -> tuple[str, str]:
    """Its format, and what it holds."""
    options = made.options
    if options["format"] == "archive":
        return "Archive", "Everything, with the original files"
    held = ["Masks", *(PARTS[part].lower() for part in options["parts"])]
    if "images" in options["parts"] and "cube" in made.version.kinds:
        held.append(f"cubes as {options['cubes'].upper()}")
    name = FORMATS[options["format"]]
    return name[0].upper() + name[1:], ", ".join(held)
