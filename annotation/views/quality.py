"""A campaign's Quality page, and its tables as CSV."""

from django.http import Http404, HttpResponse
from django.shortcuts import render

from annotation import quality
from annotation.views.campaigns import find_campaign
from annotation.views.worklist import item_tiles
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from datasets.names import file_safe
from msod_site.downloads import csv_download

TABLES = {
    "samples": (quality.SAMPLE_COLUMNS, quality.by_sample),
    "annotators": (quality.ANNOTATOR_COLUMNS, quality.by_annotator),
    "situations": (quality.SITUATION_COLUMNS, quality.by_situation),
}


@dataset_view(Role.REVIEWER)
def page(request: MemberRequest, dataset: Dataset, campaign_id: int) -> HttpResponse:
    campaign = find_campaign(dataset, campaign_id)
    situations = quality.by_situation(campaign)
    worst = quality.compared(campaign).order_by("agreement", "pk")[:7]
    context = {
        "campaign": campaign,
        "overall": situations[-1] if situations else None,
        "situations": situations[:-1],
        "annotators": quality.by_annotator(campaign),
        "histogram": quality.histogram(campaign),
        "saved": quality.work_saved(campaign),
        "tiles": item_tiles(request, list(worst)),
    }
    return render(request, "annotation/quality.html", context)


@dataset_view(Role.REVIEWER)
def table(request: MemberRequest, dataset: Dataset, campaign_id: int, name: str) -> HttpResponse:
    campaign = find_campaign(dataset, campaign_id)
    if name not in TABLES:
        raise Http404
    columns, rows = TABLES[name]
    cells = ([row[column] for column in columns] for row in rows(campaign))
    return csv_download(f"{file_safe(campaign.name)}-{name}", [columns, *cells])
