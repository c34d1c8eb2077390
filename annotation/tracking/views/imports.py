"""Uploading a tracker's export, previewing it and importing it."""

from collections import Counter
from typing import Any

import numpy as np
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from annotation.gaze.geometry import ASSUMED_DEGREES
from annotation.gaze.mapping import FATES, Mapped
from annotation.gaze.reading import Recording
from annotation.models import GazeImport
from annotation.tracking import batches
from annotation.tracking.choices import Choices
from annotation.tracking.forms import ChoicesForm, ColumnsForm, DetectorForm
from annotation.tracking.planning import Plan, is_lasting, plan_import
from datasets.access import MemberRequest, dataset_view, withheld_among
from datasets.importing import uploads
from datasets.models import Dataset, Role, Sample
from msod_site.forms import refusals_on

Stage = GazeImport.Stage
PICTURES = 9
MOST_STIMULI = 2000
_MOST_DOTS = 1500
_MARGIN = 0.08


@dataset_view(Role.ADMIN, "POST")
def begin_upload(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    batch, have = batches.begin_upload(dataset, request.user, uploads.parsed(request.body))
    url = reverse("annotation:gaze_upload", args=[dataset.pk, batch.pk])
    return JsonResponse({"url": url, "have": have})


@dataset_view(Role.ADMIN, "POST")
def upload(request: MemberRequest, dataset: Dataset, export_id: int) -> HttpResponse:
    batch = get_object_or_404(dataset.gaze_imports, pk=export_id)
    if not uploads.receive_pieces(batch, request):
        batches.start_reading(batch, request.user)
    return JsonResponse({"url": batch.get_absolute_url()})


@dataset_view(Role.ADMIN, "GET", "POST")
@never_cache
def detail(request: MemberRequest, dataset: Dataset, export_id: int) -> HttpResponse:
    batch = get_object_or_404(dataset.gaze_imports.select_related("job"), pk=export_id)
    if "discard" in request.POST:
        batches.discard(batch)
        return redirect("annotation:gaze", dataset.pk)
    if batch.stage != Stage.PREVIEW or (batch.job and batch.job.status != "done"):
        dropped = [(FATES[fate], n) for fate, n in batch.outcome.get("dropped", {}).items()]
        return render(request, "gaze/import.html", {"batch": batch, "dropped": dropped})

    def sent(button: str) -> QueryDict | None:
        return request.POST if button in request.POST else None

    table, recording = batches.table_of(batch), batches.recording_of(batch)
    columns = table and ColumnsForm(table, batch.reading["columns"], sent("columns"))
    detector = DetectorForm(batch.reading["detector"], sent("detector"))
    if _read_again(request, batch, columns or None, detector):
        return redirect(batch)
    context: dict[str, Any] = {
        "batch": batch,
        "table": table,
        "columns": columns,
        "detector": detector,
    }
    if recording is not None:
        choices = Choices.from_json(batch.choices)
        form = ChoicesForm(choices, sent("preview") or sent("import"))
        if form.is_valid():
            with refusals_on(form):
                _go_on(request, batch, recording, form.choices(_matches(request.POST, choices)))
                return redirect(batch)
        context |= {"form": form, **_preview(request, plan_import(dataset, recording, choices))}
    return render(request, "gaze/preview.html", context)


def _read_again(
    request: MemberRequest, batch: GazeImport, columns: ColumnsForm | None, detector: DetectorForm
) -> bool:
    """True if one of the two forms was sent and is right. The other keeps what it last said."""
    form = detector if detector.is_bound else columns
    if form is None or not form.is_valid():
        return False
    with refusals_on(form):
        mapped, settings = batches.reading_of(batch)
        if form is columns:
            batches.start_reading(batch, request.user, columns.columns(), settings)
        else:
            batches.start_reading(batch, request.user, mapped, detector.detector())
        return True
    return False


def _matches(posted: QueryDict, choices: Choices) -> dict[str, str]:
    """Only what the admin changed is their word. The rest goes on being matched by name."""
    rows = zip(*(posted.getlist(name) for name in ("stimulus", "shown", "sample")), strict=False)
    changed = {name: typed.strip() for name, shown, typed in rows if typed.strip() != shown}
    return choices.matches | changed


def _go_on(
    request: MemberRequest, batch: GazeImport, recording: Recording, choices: Choices
) -> None:
    """Only what a preview has shown is imported."""
    plan, shown = plan_import(batch.dataset, recording, choices), Choices.from_json(batch.choices)
    batches.choose(batch, choices)
    if "import" not in request.POST:
        return
    if choices != shown:
        messages.info(request, "You changed something, so nothing is imported yet. Check it first.")
        return
    plan.check()
    batches.start_import(batch, request.user)


def _preview(request: MemberRequest, plan: Plan) -> dict[str, Any]:
    mapped, changes = plan.mapped, plan.changes
    counts, totals = mapped.counts(), Counter(mapped.stimulus.tolist())
    typed = _matches(request.POST, plan.choices)
    stimuli = [
        (name, str(sample or ""), typed.get(name, str(sample or "")), totals[name])
        for name, sample in plan.samples.items()
    ]
    unmatched = sum(sample is None for sample in plan.samples.values())
    stimuli.sort(key=lambda row: bool(row[1]))
    if "" not in plan.samples and not any(map(is_lasting, plan.samples)):
        stimuli.insert(0, ("", plan.choices.matches.get("", ""), typed.get("", ""), totals.total()))
    matched = [(name, sample) for name, sample in plan.samples.items() if sample]
    page = Paginator(matched, PICTURES).get_page(request.GET.get("page"))
    withheld = withheld_among(request.user, [sample.pk for _, sample in page])
    names = plan.dataset.samples.filter(archived=False).order_by("key").values_list("name")
    return {
        "plan": plan,
        "recording": mapped.recording,
        "kept": counts.pop("kept"),
        "dropped": [(FATES[fate], count) for fate, count in counts.items() if count],
        "unplaced": counts["unplaced"],
        "known": sum(len(one.rows()) for one in changes.unchanged),
        "replaced": sum(len(one.rows()) for one in changes.changed),
        "stimuli": stimuli[:MOST_STIMULI],
        "unmatched": unmatched,
        "familiar": sum(observer.pk is not None for observer in plan.observers.values()),
        "measured": bool(np.isfinite(mapped.placed.degree).any()),
        "assumed": ASSUMED_DEGREES,
        "sample_names": [name for (name,) in names[:MOST_STIMULI]],
        "page": page,
        "pictures": [_picture(mapped, *pair) for pair in page if pair[1].pk not in withheld],
    }


def _picture(mapped: Mapped, stimulus: str, sample: Sample) -> dict[str, Any]:
    """With a margin, so that near misses show. Each dot is a path of no length."""
    points = np.column_stack([mapped.placed.x, mapped.placed.y])
    own = (mapped.stimulus == stimulus) & ~mapped.are("withdrawn", "calibration")
    kept = own & mapped.are("kept")

    def dots(chosen: np.ndarray) -> str:
        shown = points[chosen & np.isfinite(points).all(1)]
        return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in shown[:: len(shown) // _MOST_DOTS + 1])

    size = np.array([sample.width, sample.height])
    return {
        "sample": sample,
        "box": " ".join(f"{value:.1f}" for value in (*-_MARGIN * size, *(1 + 2 * _MARGIN) * size)),
        "kept": dots(kept),
        "dropped": dots(own & ~kept),
        "count": int(kept.sum()),
        "total": int(own.sum()),
    }
