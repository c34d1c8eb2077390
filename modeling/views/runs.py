from dataclasses import fields
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets.access import MemberRequest, dataset_view, datasets_of
from datasets.models import Dataset, Role
from modeling.catalogue import runs_for
from modeling.forms import TrainingForm
from modeling.models import Evaluation, Recipe, Run
from modeling.training.settings import RECIPES
from modeling.views.results import METRICS, cells
from msod_site.forms import refusals_on

PURPOSES: dict[str, str] = {
    Recipe.QUICK: "Learn to find the salient object from labelled RGB images, pairs or cubes. "
    "It takes a few minutes on a CPU.",
    Recipe.CYCLEGAN: "Learn with CycleGAN how RGB images would look to a target's NIR camera, so "
    "that an RGB dataset can teach both branches.",
    Recipe.ADAPT: "Carry a trained model over to a target that has no masks, by adversarial "
    "domain adaptation.",
}


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def train(request: MemberRequest, dataset: Dataset, recipe: str) -> HttpResponse:
    if recipe not in RECIPES:
        raise Http404
    form = TrainingForm(request.POST or None, recipe, dataset, request.user, request.GET.dict())
    if form.is_valid():
        with refusals_on(form):
            run = form.start()
            if dataset in run.job.datasets.all():
                return redirect("modeling:run", dataset.pk, run.pk)
            return redirect(run)
    context = {"form": form, "recipes": Recipe, "recipe": recipe, "purpose": PURPOSES[recipe]}
    return render(request, "modeling/train.html", context)


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, run_id: int) -> HttpResponse:
    visible = runs_for(request.user, Role.REVIEWER)
    run = get_object_or_404(visible, pk=run_id, job__datasets=dataset)
    parents = {"Started from": run.start, "Pseudo-NIR by": run.translator}
    evaluations = Evaluation.objects.filter(
        model__run=run, version__dataset__in=datasets_of(request.user, Role.REVIEWER)
    ).select_related("version__dataset", "job")
    context = {
        "run": run,
        "model": getattr(run, "trained", None),
        "may_use": runs_for(request.user, Role.ADMIN).filter(pk=run.pk).exists(),
        "parents": [
            (role, parent, visible.filter(trained=parent).first())
            for role, parent in parents.items()
            if parent
        ],
        "settings": _settings(run),
        "metrics": METRICS[:3],
        "evaluations": [(e, cells(e.overall)[:3]) for e in evaluations if e.overall],
    }
    return render(request, "modeling/run.html", context)


def _settings(run: Run) -> list[tuple[str, Any]]:
    """Label and value of each setting that has one."""
    shown = []
    for setting in fields(RECIPES[run.recipe]):
        value = run.settings.get(setting.name)
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        if value not in (None, "") and value is not False:
            shown.append((setting.metadata["label"], "yes" if value is True else value))
    return shown
