from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRefresh

from datasets.access import MemberRequest, dataset_view
from datasets.activity import jobs_for, listed_jobs, pictures_for
from datasets.models import Dataset, Role
from datasets.templatetags.job_panel import panel_context
from msod_site.jobs import lifecycle
from msod_site.storage import blobs
from msod_site.storage.responses import picture_response


@dataset_view(Role.REVIEWER)
def listing(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    jobs = Paginator(listed_jobs(dataset, request.user), 50).get_page(request.GET.get("page"))
    context = {"jobs": jobs, "any_active": any(job.active for job in jobs)}
    return render(request, "datasets/jobs.html", context)


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, job_id: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(dataset, request.user), pk=job_id)
    if "follow" in request.GET and job.result.get("url"):
        return redirect(job.result["url"])
    return render(request, "datasets/job.html", {"job": job})


@dataset_view(Role.REVIEWER)
def panel(request: MemberRequest, dataset: Dataset, job_id: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(dataset, request.user), pk=job_id)
    if not job.active:
        return HttpResponseClientRefresh()
    return render(request, "datasets/_job_panel.html", panel_context(request, job))


@dataset_view(Role.REVIEWER)
def picture(request: MemberRequest, dataset: Dataset, job_id: int, picture_id: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(dataset, request.user), pk=job_id)
    sha256 = get_object_or_404(pictures_for(request.user), job=job, pk=picture_id).sha256
    return picture_response(request, sha256, lambda: blobs.read_bytes(sha256))


@dataset_view(Role.ADMIN, "POST")
def cancel(request: MemberRequest, dataset: Dataset, job_id: int) -> HttpResponse:
    lifecycle.cancel(get_object_or_404(jobs_for(dataset, request.user, Role.ADMIN), pk=job_id))
    return _back(request, job_id)


@dataset_view(Role.ADMIN, "POST")
def retry(request: MemberRequest, dataset: Dataset, job_id: int) -> HttpResponse:
    lifecycle.retry(get_object_or_404(jobs_for(dataset, request.user, Role.ADMIN), pk=job_id))
    return _back(request, job_id)


def _back(request: MemberRequest, job_id: int) -> HttpResponse:
    page = request.POST.get("next", "")
    if page.startswith("/") and url_has_allowed_host_and_scheme(page, None):
        return redirect(page)
    return redirect("datasets:job", request.dataset.pk, job_id)
