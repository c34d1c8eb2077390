"""Uploading, previewing, importing and undoing."""

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from datasets.access import MemberRequest, dataset_view, withheld_from
from datasets.importing import batches, uploads
from datasets.importing.forms import RuleForm
from datasets.importing.rule import Rule
from datasets.models import Dataset, Import, PreviewRow, Role
from datasets.names import fold
from datasets.tiles import sample_tiles
from msod_site.forms import refusals_on
from msod_site.jobs.models import Status

MOST_PROBLEMS_SHOWN = 500
TILES = 14


@dataset_view(Role.ADMIN, "GET", "POST")
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        typed = request.POST.get("path", "").strip()
        return redirect(batches.preview_server_path(dataset, typed, request.user))
    history = dataset.imports.select_related("job", "created_by").defer("manifest").order_by("-pk")
    context = {
        "page": Paginator(history, 30).get_page(request.GET.get("page")),
        "roots": settings.IMPORT_ROOTS if request.user.is_superuser else [],
    }
    return render(request, "datasets/imports.html", context)


@dataset_view(Role.ADMIN, "POST")
def begin_upload(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    batch, have = uploads.begin(dataset, request.user, uploads.parsed(request.body))
    url = reverse("datasets:upload", args=[dataset.pk, batch.pk])
    return JsonResponse({"url": url, "have": have})


@dataset_view(Role.ADMIN, "POST")
def upload(request: MemberRequest, dataset: Dataset, import_id: int) -> HttpResponse:
    batch = get_object_or_404(dataset.imports.defer("manifest"), pk=import_id)
    if uploads.receive_pieces(batch, request):
        return JsonResponse({})
    uploads.check_complete(batch)
    batches.start_preview(batch, Rule(), request.user)
    return JsonResponse({"url": batch.get_absolute_url()})


@dataset_view(Role.ADMIN, "GET", "POST")
def detail(request: MemberRequest, dataset: Dataset, import_id: int) -> HttpResponse:
    batch = get_object_or_404(dataset.imports.select_related("job"), pk=import_id)
    result = batch.job.result if batch.job else {}
    context = {
        "batch": batch,
        "result": result,
        "problems": result.get("problems", [])[:MOST_PROBLEMS_SHOWN],
        "notices": result.get("notices", [])[:MOST_PROBLEMS_SHOWN],
        "has_changes": batch.changes.exists(),
    }
    if batch.stage == Import.Stage.DONE:
        changed = batch.changes.order_by("pk").values_list("sample", flat=True)
        context["tiles"] = sample_tiles(request, changed[:TILES])
    if batch.stage != Import.Stage.PREVIEW or not batch.job or batch.job.status != Status.DONE:
        return render(request, "datasets/import.html", context)

    form = RuleForm(batch, request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            _go_on(request, batch, form)
            return redirect(batch)
    rows = batch.preview.order_by("-flagged", "pk")
    page = Paginator(rows, 40).get_page(request.GET.get("page"))
    blank_withheld(request, list(page))
    context |= {"form": form, "page": page}
    return render(request, "datasets/preview.html", context)


def blank_withheld(request: MemberRequest, rows: list[PreviewRow]) -> None:
    """A thumbnail shows the incoming mask, which may be of a sample that the admin labels."""
    by_key = {fold(row.data["name"]): row for row in rows}
    withheld = withheld_from(request.user).filter(dataset=request.dataset, key__in=by_key)
    for key in withheld.values_list("key", flat=True):
        by_key[key].thumbnail = ""


def _go_on(request: MemberRequest, batch: Import, form: RuleForm) -> None:
    """Only what a preview has shown is imported."""
    if "import" in request.POST and not form.has_changed():
        batches.start_import(batch, request.user)
        return
    batches.start_preview(batch, form.rule(), request.user)
    if "import" in request.POST:
        messages.info(request, "You changed the rule, so nothing is imported yet. Check it first.")


@dataset_view(Role.ADMIN, "POST")
def discard(request: MemberRequest, dataset: Dataset, import_id: int) -> HttpResponse:
    batches.discard(get_object_or_404(dataset.imports, pk=import_id))
    return redirect("datasets:imports", dataset.pk)


@dataset_view(Role.ADMIN, "POST")
def undo(request: MemberRequest, dataset: Dataset, import_id: int) -> HttpResponse:
    batch = get_object_or_404(dataset.imports, pk=import_id)
    batches.start_undo(batch, request.user)
    return redirect(batch)
