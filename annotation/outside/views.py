"""Uploading label files, choosing what counts, and seeing what came of it."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.outside import checking, importing, raters
from annotation.outside.forms import ChoiceForm
from datasets.access import MemberRequest, dataset_view, withheld_among
from datasets.models import Dataset, Role
from msod_site.errors import UserError
from msod_site.forms import refusals_on
from msod_site.jobs.models import Job, Status
from msod_site.storage import blobs


@dataset_view(Role.ADMIN, "GET", "POST")
def upload(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        job = checking.start_check(dataset, _uploaded(request), request.user)
        return redirect("annotation:label_check", dataset.pk, job.pk)
    earlier = dataset.jobs.filter(function=importing.FUNCTION).select_related("created_by")
    return render(request, "outside/upload.html", {"earlier": earlier.order_by("-pk")[:30]})


def _uploaded(request: MemberRequest) -> Iterator[tuple[str, IO[bytes]]]:
    """A request takes few files, so the page joins many into one and lists [path, size]."""
    files = request.FILES.getlist("files")
    if not request.POST.get("listing") or len(files) != 1:
        yield from ((str(file.name), file) for file in files)
        return
    try:
        listing = [(str(path), int(size)) for path, size in json.loads(request.POST["listing"])]
    except TypeError, ValueError, OverflowError, RecursionError:
        raise UserError("The list of files is not a list of [path, size].") from None
    if any(size < 0 for _, size in listing) or sum(size for _, size in listing) != files[0].size:
        raise UserError("The upload is not of the size that was listed. Choose the files again.")
    for path, size in listing:
        yield path, io.BytesIO(files[0].read(size))


@dataset_view(Role.ADMIN, "GET", "POST")
def check(request: MemberRequest, dataset: Dataset, check_id: int) -> HttpResponse:
    job = get_object_or_404(dataset.jobs, pk=check_id, function=checking.FUNCTION)
    context: dict[str, Any] = {"job": job}
    if job.status != Status.DONE:
        return render(request, "outside/result.html", context)
    sets = job.result["sets"]
    best = max(sets, key=lambda each: each["matched"])
    found = next((each for each in sets if each["name"] == request.GET.get("set")), best)
    form = ChoiceForm(found, request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            started = importing.start_import(dataset, job, form.choice(), request.user)
            return redirect("annotation:label_import", dataset.pk, started.pk)
    context |= {
        "sets": sets,
        "found": found,
        "form": form,
        "ticked": form["classes"].value(),
        "members": raters.members(dataset),
        "pictures": pictures_of(request, job, found["name"]),
    }
    return render(request, "outside/check.html", context)


def pictures_of(request: MemberRequest, job: Job, name: str) -> list[dict[str, Any]]:
    pictures = []
    with suppress(UserError):  # Clean-up may have taken those of an old check.
        pictures = json.loads(blobs.read_bytes(job.result["pictures_sha256"]))[name]
    withheld = withheld_among(request.user, [picture["sample"] for picture in pictures])
    return [picture for picture in pictures if picture["sample"] not in withheld]


@dataset_view(Role.ADMIN)
def result(request: MemberRequest, dataset: Dataset, labels_id: int) -> HttpResponse:
    job = get_object_or_404(dataset.jobs, pk=labels_id, function=importing.FUNCTION)
    return render(request, "outside/result.html", {"job": job})
