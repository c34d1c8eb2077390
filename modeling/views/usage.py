from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from modeling.catalogue import runs_for
from modeling.models import Evaluation


@dataset_view(Role.REVIEWER)
def version_runs(request: MemberRequest, dataset: Dataset, number: int) -> HttpResponse:
    """The part of a version's page that lists what used it."""
    version = get_object_or_404(dataset.versions, number=number)
    runs = runs_for(request.user, Role.REVIEWER).filter(Q(source=version) | Q(target=version))
    context = {
        "version": version,
        "runs": runs,
        "evaluations": Evaluation.objects.filter(version=version).count(),
    }
    return render(request, "modeling/_version_runs.html", context)
