"""A campaign's Quality page, and its tables as CSV."""

import csv

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from annotation import quality
from annotation.views.campaigns import find_campaign
from annotation.views.worklist import item_tiles
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from datasets.names import file_safe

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
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    file_name = f"{file_safe(campaign.name)}-{name}.csv"
    response["Content-Disposition"] = str(content_disposition_header(True, file_name))
    response.write("\ufeff")  # Without it, Excel misreads names that aren't ASCII.
    writer = csv.writer(response)
    writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows(campaign))
    return response


def _cell(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 6) if isinstance(value, float) else value
