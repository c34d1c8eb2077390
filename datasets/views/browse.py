"""The grid of samples, and actions on many at once."""

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from datasets import curation, tags
from datasets.access import MemberRequest, dataset_view
from datasets.filters import TAG_PREFIX, SampleFilter
from datasets.models import Dataset, Role, Sample
from datasets.tiles import sample_tiles
from msod_site.errors import UserError
from msod_site.template_filters import counted

PAGE_SIZE = 42


@dataset_view(Role.ANNOTATOR)
def samples(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = SampleFilter(dataset, request.GET, blind=not request.is_reviewer)
    page = _page_of_ids(form, request.GET.get("page", ""))
    context = {
        "filter": form,
        "page": page,
        "tiles": sample_tiles(request, page.object_list, form.query),
        "is_empty": not page.paginator.count and not dataset.samples.exists(),
    }
    return render(request, "datasets/samples.html", context)


def _page_of_ids(form: SampleFilter, asked: str) -> Page[int]:
    """A tag's samples are counted from an index of their own. Other filters scan the names, and
    do so once, where `Paginator` would twice, by counting only what follows the page.
    """
    samples = form.samples()
    paginator = Paginator(samples.values_list("pk", flat=True), PAGE_SIZE)
    if any(name.startswith(TAG_PREFIX) for name in form.chosen):
        return paginator.get_page(asked)
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 10 else 1
    start = (number - 1) * PAGE_SIZE
    rows = dict(samples.values_list("pk", "key")[start : start + PAGE_SIZE])
    if start and not rows:
        return paginator.get_page(number)
    total = start + len(rows)
    if len(rows) == PAGE_SIZE:
        total += samples.filter(key__gt=list(rows.values())[-1]).count()
    return Page(list(rows), number, Paginator(range(total), PAGE_SIZE))


@dataset_view(Role.REVIEWER, "POST")
def bulk(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    """Act on the ticked samples, or on all that match the filter in the URL."""
    form = SampleFilter(dataset, request.GET)
    chosen = form.samples() if "everything" in request.POST else ticked(request)
    action = request.POST.get("action")
    if action == "tag":
        facet, _, value = request.POST.get("tag", "").partition("\t")
        count = tags.set_tags(dataset, chosen, {facet: value})
        done = f"Tagged {value}" if value else f"Cleared {facet}"
    elif action in ("archive", "restore"):
        count = curation.set_archived(chosen, action == "archive")
        done = f"{action.capitalize()}d"
    else:
        raise UserError("Choose what to do with the samples.")
    messages.success(request, f"{done}: {counted(count, 'sample')}.")
    return redirect(f"{reverse('datasets:samples', args=[dataset.pk])}?{request.GET.urlencode()}")


def ticked(request: MemberRequest) -> QuerySet[Sample]:
    ids = [pk for pk in request.POST.getlist("sample") if pk.isdecimal() and len(pk) < 19]
    if not ids:
        raise UserError("Tick some samples first.")
    return request.dataset.samples.filter(pk__in=ids)
