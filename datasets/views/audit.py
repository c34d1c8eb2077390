from collections.abc import Iterable, Iterator
from itertools import islice

from django.core.paginator import Paginator
from django.http.response import HttpResponseBase
from django.shortcuts import render

from datasets import audit
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from datasets.names import file_safe
from msod_site.downloads import streamed_download
from msod_site.tables import csv_text

PER_PAGE = 100
COLUMNS = ("at", "actor", "topic", "subject", "change")


@dataset_view(Role.ADMIN)
def page(request: MemberRequest, dataset: Dataset) -> HttpResponseBase:
    topic, text = request.GET.get("topic", ""), request.GET.get("q", "")
    entries = audit.entries(dataset, topic, text)
    if "csv" in request.GET:
        pieces = _pieces(entries.values_list(*COLUMNS).iterator())
        name = f"{file_safe(dataset.name)}-audit.csv"
        return streamed_download(name, pieces, "text/csv; charset=utf-8")
    context = {
        "page": Paginator(entries, PER_PAGE).get_page(request.GET.get("page")),
        "topics": audit.Topic.choices,
        "topic": topic,
        "text": text,
    }
    return render(request, "datasets/audit.html", context)


def _pieces(rows: Iterator[Iterable[object]]) -> Iterator[bytes]:
    yield csv_text([COLUMNS]).encode("utf-8-sig")
    while text := csv_text(islice(rows, 2000)):
        yield text.encode()
