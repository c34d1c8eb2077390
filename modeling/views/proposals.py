from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from datasets.access import MemberRequest, dataset_view
from datasets.models import Dataset, Role
from modeling.catalogue import usable_models
from modeling.forms import ModelField
from modeling.models import TrainedModel
from modeling.proposals import start_proposing
from msod_site.forms import refusals_on


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def propose(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    models = usable_models(request.user, TrainedModel.Kind.SALIENCY)
    form = forms.Form(request.POST or None, initial=request.GET.dict())
    form.fields["model"] = ModelField(models, empty_label=None)
    if form.is_valid():
        with refusals_on(form):
            job = start_proposing(form.cleaned_data["model"], dataset, request.user)
            return redirect("datasets:job", dataset.pk, job.pk)
    return render(request, "modeling/propose.html", {"form": form, "models": models})
