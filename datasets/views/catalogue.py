"""The list of datasets, a new one, and a dataset's settings."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Func, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render

from datasets import catalogue, tags
from datasets.access import MemberRequest, dataset_view, datasets_of
from datasets.models import IN_USE, Dataset, Role, Sample
from datasets.versions import about
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.forms import refusals_on


def _term(help_text: str, rows: int) -> forms.CharField:
    widget = forms.Textarea({"rows": rows})
    return forms.CharField(
        required=False, max_length=about.LONGEST_TERM, help_text=help_text, widget=widget
    )


class DatasetForm(forms.Form):
    name = forms.CharField(
        max_length=catalogue.LONGEST_NAME, help_text="Its versions are cited as name@1, name@2…"
    )
    description = forms.CharField(required=False, widget=forms.Textarea({"rows": 3}))


class NewForm(DatasetForm):
    synthetic = forms.BooleanField(
        required=False, help_text="Its pictures are generated. Its tables and exports will say so."
    )


class SettingsForm(DatasetForm):
    protocol = _term("How it was captured and labelled.", 4)
    licence = _term("Such as CC BY 4.0, or its address.", 1)
    citation = _term("Each new version keeps these three for its exports' datasheet.", 3)


def home(request: MemberRequest) -> HttpResponse:
    return render(request, "datasets/home.html", {"datasets": listed_for(request.user)})


def listed_for(user: User) -> QuerySet[Dataset]:
    samples = Sample.objects.filter(IN_USE, dataset=OuterRef("pk"))
    datasets = datasets_of(user).annotate(
        size=Subquery(samples.values(n=Func("pk", function="COUNT"))),
        labelled=Subquery(samples.values(n=Func("ground_truth", function="COUNT"))),
        reviews=Q(pk__in=datasets_of(user, Role.REVIEWER)),
        cover=Subquery(samples.order_by("key").values("current")[:1]),
    )
    return datasets.order_by("key")


def new(request: MemberRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only a site admin can create a dataset.")
    form = NewForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return redirect(catalogue.create_dataset(**form.cleaned_data, user=request.user))
    return render(request, "datasets/new.html", {"form": form})


@dataset_view(Role.ADMIN, "GET", "POST")
def settings(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = SettingsForm(request.POST or None, initial=vars(dataset))
    if form.is_valid():
        typed = form.cleaned_data
        with refusals_on(form):
            catalogue.describe_dataset(dataset, typed["name"], typed["description"])
            about.set_terms(dataset, **{term: typed[term] for term in about.TERMS})
            messages.success(request, "Saved.")
            return redirect("datasets:settings", dataset.pk)
    context = {"form": form, "facets": dataset.facets.all()}
    return render(request, "datasets/settings.html", context)


@dataset_view(Role.ADMIN, "POST")
def facet(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    name = request.POST.get("facet", "")
    values = [value for value in request.POST.get("values", "").split(",") if value.strip()]
    if "remove" in request.POST:
        tags.remove_value(dataset, name, request.POST["remove"])
    elif values:
        tags.add_values(dataset, name, values)
    else:
        raise UserError("Type at least one value.")
    return redirect("datasets:settings", dataset.pk)
