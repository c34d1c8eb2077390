"""One sample: its views, tags, ground truth and files."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets import curation, tags, truth
from datasets.access import MemberRequest, dataset_view, withheld_here
from datasets.filters import TAG_PREFIX, SampleFilter
from datasets.models import Dataset, Mask, Role, Sample


@dataset_view(Role.ANNOTATOR)
def detail(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    related = dataset.samples.select_related("current", "tagset", "ground_truth__mask")
    sample = get_object_or_404(related, pk=sample_id)
    form = SampleFilter(dataset, request.GET, blind=not request.is_reviewer)
    neighbours = form.samples()
    withheld = bool(withheld_here(request, [sample.pk]))
    context = {
        "sample": sample,
        "query": form.query,
        "previous": neighbours.filter(key__lt=sample.key).last(),
        "next": neighbours.filter(key__gt=sample.key).first(),
        "facets": [
            {"name": name, "choices": values, "chosen": sample.tags.get(name, "")}
            for name, values in form.facets.items()
        ],
        "truths": [] if withheld else truth.history(sample),
        "imported": [] if withheld else _imported_work(sample),
        "withheld": withheld,
        "revisions": sample.revisions.select_related("created_by").order_by("-pk"),
    }
    return render(request, "datasets/sample.html", context)


def _imported_work(sample: Sample) -> list[Mask]:
    """Each named annotator's latest mask from another tool."""
    masks = sample.masks.filter(origin=Mask.Origin.IMPORTED, author__isnull=False)
    return list({m.author_id: m for m in masks.select_related("author").order_by("pk")}.values())


@dataset_view(Role.REVIEWER, "POST")
def edit(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    sample = get_object_or_404(dataset.samples, pk=sample_id)
    only = dataset.samples.filter(pk=sample_id)
    if "archived" in request.POST:
        curation.set_archived(only, request.POST["archived"] == "yes")
    else:
        changes = {
            name.removeprefix(TAG_PREFIX): value
            for name, value in request.POST.dict().items()
            if name.startswith(TAG_PREFIX)
        }
        tags.set_tags(dataset, only, changes)
        messages.success(request, "Tags saved.")
    return redirect(f"{sample.get_absolute_url()}?{request.GET.urlencode()}")
