from django.http import HttpResponse
from django.shortcuts import render

from annotation import campaigns
from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role


@dataset_view(Role.ANNOTATOR)
def labelling(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    return render(request, "annotation/labelling.html", {"campaigns": campaigns.listed(dataset)})
