"""Using a trained model from its page: download, upload, try it, and make pseudo-NIR."""

from django import forms
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets.access import MemberRequest, dataset_view
from datasets.activity import follow_url, jobs_for
from datasets.models import Dataset, Role
from modeling import uploads
from modeling.catalogue import usable_models, usable_versions
from modeling.models import TrainedModel
from modeling.pseudo import start_pseudo
from msod_site.errors import UserError
from msod_site.forms import refusals_on
from msod_site.jobs.models import Job, Status
from msod_site.storage import blobs


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Model file",
        widget=forms.FileInput({"accept": ".safetensors"}),
        help_text="A .safetensors file from a model's page in any MSOD installation.",
    )


def _model(request: MemberRequest, dataset: Dataset, run_id: int) -> TrainedModel:
    return get_object_or_404(usable_models(request.user), run=run_id, run__job__datasets=dataset)


@dataset_view(Role.ADMIN)
def download(request: MemberRequest, dataset: Dataset, run_id: int) -> FileResponse:
    model = _model(request, dataset, run_id)
    file = blobs.local_path(model.sha256).open("rb")
    name, kind = f"{model}.safetensors", "application/octet-stream"
    return FileResponse(file, as_attachment=True, filename=name, content_type=kind)


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def upload(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            file = form.cleaned_data["file"]
            run = uploads.start_upload(dataset, (file.name, file), request.user)
            return redirect(follow_url(dataset, run.job))
    return render(request, "modeling/upload_model.html", {"form": form})


@dataset_view(Role.ADMIN, "POST")
def try_it(request: MemberRequest, dataset: Dataset, run_id: int) -> HttpResponse:
    files = [(file.name or "", file) for file in request.FILES.getlist("files")]
    job = uploads.start_trying(_model(request, dataset, run_id), dataset, files, request.user)
    return redirect(follow_url(dataset, job))


def _trial(request: MemberRequest, dataset: Dataset, job_id: int) -> Job:
    jobs = jobs_for(dataset, request.user, Role.ADMIN)
    return get_object_or_404(jobs, pk=job_id, function=uploads.TRY, status=Status.DONE)


@dataset_view(Role.ADMIN)
def tried(request: MemberRequest, dataset: Dataset, job_id: int) -> HttpResponse:
    job = _trial(request, dataset, job_id)
    model = TrainedModel.objects.get(pk=job.params["model_id"])
    made = "Pseudo-NIR" if model.kind == TrainedModel.Kind.TRANSLATOR else "Saliency"
    views = [("rgb", "RGB"), ("nir", "NIR"), ("map", made)]
    return render(request, "modeling/tried.html", {"job": job, "model": model, "views": views})


@dataset_view(Role.ADMIN)
def tried_picture(
    request: MemberRequest, dataset: Dataset, job_id: int, index: int, view: str
) -> HttpResponse:
    scenes = _trial(request, dataset, job_id).result["scenes"]
    if index >= len(scenes) or view not in scenes[index]["pictures"]:
        raise Http404
    return HttpResponse(blobs.read_bytes(scenes[index]["pictures"][view]), "image/png")


@dataset_view(Role.ADMIN, "POST")
def pseudo(request: MemberRequest, dataset: Dataset, run_id: int) -> HttpResponse:
    model, form = _model(request, dataset, run_id), forms.Form(request.POST)
    form.fields["version"] = forms.ModelChoiceField(usable_versions(request.user))
    if not form.is_valid():
        raise UserError("Choose a version.")
    made = start_pseudo(form.cleaned_data["version"], model, request.user)
    return redirect(follow_url(made.dataset, made.job))
