from django.core.paginator import Paginator
from django.http.response import HttpResponseBase
from django.shortcuts import render

from datasets import audit
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from datasets.names import file_safe
from msod_site.downloads import csv_download

PER_PAGE = 100
COLUMNS = ("at", "actor", "topic", "subject", "change")


@dataset_view(Role.ADMIN)
def page(request: MemberRequest, dataset: Dataset) -> HttpResponseBase:
    topic, text = request.GET.get("topic", ""), request.GET.get("q", "")
    entries = audit.entries(dataset, topic, text)
    if "csv" in request.GET:
        rows = [COLUMNS, *entries.values_list(*COLUMNS)]
        return csv_download(f"{file_safe(dataset.name)}-audit", rows)
    context = {
        "page": Paginator(entries, PER_PAGE).get_page(request.GET.get("page")),
        "topics": audit.Topic.choices,
        "topic": topic,
        "text": text,
    }
    return render(request, "datasets/audit.html", context)
