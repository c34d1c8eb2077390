from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRefresh

from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from modeling.evaluating.curves import curve_chart
from modeling.evaluating.downloads import download
from modeling.models import Study
from modeling.studies.catalogue import report_of, studies_for
from modeling.studies.forms import FORMS, SongForm
from modeling.studies.report import CURVES, Results
from modeling.views.results import CURVES as DRAWN
from modeling.views.runs import estimate_of
from msod_site.forms import refusals_on


@dataset_view(Role.REVIEWER)
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    context = {
        "papers": [(paper, FORMS[paper].purpose) for paper in Study.Paper],
        "studies": studies_for(request.user, dataset),
    }
    return render(request, "modeling/studies.html", context)


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def new(request: MemberRequest, dataset: Dataset, paper: str) -> HttpResponse:
    if paper not in FORMS:
        raise Http404
    if request.htmx:
        return estimate_of(request, SongForm(request.POST, dataset, request.user))
    form = FORMS[paper](request.POST or None, dataset, request.user)
    if form.is_valid():
        with refusals_on(form):
            return redirect(form.start())
    return render(request, "modeling/new_study.html", {"form": form, "paper": Study.Paper(paper)})


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, study_id: int) -> HttpResponse:
    study = get_object_or_404(studies_for(request.user, dataset), pk=study_id)
    if request.htmx and not study.job.active:
        return HttpResponseClientRefresh()
    stages = study.stages.select_related("job", "run", "evaluation__version").order_by("pk")
    stages = stages.defer("evaluation__by_tag", "evaluation__overall")
    context: dict[str, object] = {"study": study, "stages": stages}
    if request.htmx:
        return render(request, "modeling/_stages.html", context)
    results = Results(study, request.GET.get("situation", ""))
    report = report_of(results)
    subject = f"{study.paper}-{results.situation}".rstrip("-")
    if response := download(request, subject, report.exports()):
        return response
    context |= {
        "results": results,
        "report": report,
        "charts": report.curves and {CURVES: curve_chart(report.curves[:DRAWN])},
        "undrawn": report.curves[DRAWN:],
    }
    return render(request, "modeling/study.html", context)
