from dataclasses import fields
from typing import Any

from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets.access import MemberRequest, dataset_view, datasets_of
from datasets.models import Dataset, Role
from modeling.catalogue import runs_for, usable_versions
from modeling.forms import TrainingForm
from modeling.models import Evaluation, PseudoVersion, Recipe, Run, TrainedModel
from modeling.training.settings import PRESET_LABELS, PRESETS, RECIPES
from msod_site.errors import UserError
from msod_site.forms import refusals_on

PURPOSES: dict[Recipe, str] = {
    Recipe.QUICK: "Learn to find the salient object from labelled RGB images, pairs or cubes. "
    "It takes a few minutes on a CPU.",
    Recipe.PAIRED: "Learn from aligned pairs how RGB images would look in NIR, in minutes.",
    Recipe.CYCLEGAN: "Learn with CycleGAN how RGB images would look to a target's NIR camera, so "
    "that an RGB dataset can teach both branches.",
    Recipe.ADAPT: "Carry a trained model over to a target that has no masks, by adversarial "
    "domain adaptation.",
    Recipe.FCN: "VGG16 FCN-8s or FCN-16s as in Song et al.: one branch (FCN*), two (SOD*), or two "
    "and a target (SOD*+).",
    Recipe.DCL: "Deep contrast learning, the network that Song et al. compare with.",
    Recipe.FIT: "Fit the learned parts of the LDS or LRK detector to your masks.",
}


@dataset_view(Role.ADMIN, "GET", "HEAD", "POST")
def train(request: MemberRequest, dataset: Dataset, recipe: str) -> HttpResponse:
    if recipe not in RECIPES:
        raise Http404
    form = TrainingForm(request.POST or None, recipe, dataset, request.user, request.GET.dict())
    if request.htmx:
        return estimate_of(request, form)
    if form.is_valid():
        with refusals_on(form):
            run = form.start()
            if dataset in run.job.datasets.all():
                return redirect("modeling:run", dataset.pk, run.pk)
            return redirect(run)
    context = {
        "form": form,
        "recipes": list(PURPOSES),
        "recipe": recipe,
        "purpose": PURPOSES[Recipe(recipe)],
        "presets": {k: label for k, label in PRESET_LABELS.items() if k in PRESETS.get(recipe, ())},
        "preset": request.GET.get("preset", "cpu"),
    }
    return render(request, "modeling/train.html", context)


def estimate_of(request: HttpRequest, form: Any) -> HttpResponse:
    """What `_estimator.html` asks for. It starts nothing."""
    context: dict[str, object]
    try:
        if not form.is_valid():
            raise UserError(next(iter(form.errors.values()), ["Fill in the form."])[0])
        context = {"estimate": form.estimate()}
    except UserError as error:
        context = {"reason": error}
    return render(request, "modeling/_estimate.html", context)


@dataset_view(Role.REVIEWER)
def detail(request: MemberRequest, dataset: Dataset, run_id: int) -> HttpResponse:
    visible = runs_for(request.user, Role.REVIEWER)
    run = get_object_or_404(visible, pk=run_id, job__datasets=dataset)
    model = TrainedModel.objects.filter(run=run).first()
    reviewed = datasets_of(request.user, Role.REVIEWER)
    evaluations = Evaluation.objects.filter(model__run=run, version__dataset__in=reviewed)
    may_use = runs_for(request.user, Role.ADMIN).filter(pk=run.pk).exists()
    pseudo = PseudoVersion.objects.filter(translator__run=run).values("dataset")
    children = Q(start__run=run) | Q(translator__run=run) | Q(dataset__in=pseudo)
    context: dict[str, object] = {
        "run": run,
        "model": model,
        "may_use": may_use,
        "lineage": _lineage(run, set(visible.values_list("pk", flat=True))),
        "children": visible.filter(children)[:20],
        "settings": _settings(run, model),
        "evaluations": evaluations.filter(overall__isnull=False).order_by("-pk"),
    }
    if model and model.kind == TrainedModel.Kind.TRANSLATOR:
        made = model.pseudo_versions.filter(dataset__in=reviewed)
        versions = usable_versions(request.user).exclude(pk__in=made.values("source"))
        context["pseudo"] = made.select_related("dataset", "version")
        context["rgb_versions"] = [each for each in versions if may_use and each.kinds.get("rgb")]
    return render(request, "modeling/run.html", context)


def _lineage(run: Run, visible: set[int]) -> list[dict[str, Any]]:
    """Each parent with its own parents. Of a run that the person may not see, only the name."""
    return [
        {"part": part, "model": model}
        | (
            {"open": True, "parents": _lineage(model.run, visible)}
            if model.run_id in visible
            else {}
        )
        for part, model in run.parents()
    ]


def _settings(run: Run, model: TrainedModel | None) -> list[tuple[str, str]]:
    """Label and value of each setting that has one. An uploaded model brings its own."""
    if run.recipe in RECIPES:
        values = {
            each.metadata["label"]: run.settings.get(each.name)
            for each in fields(RECIPES[run.recipe])
        }
    else:
        values = {
            name.replace("_", " ").capitalize(): v
            for name, v in (model.settings if model else {}).items()
        }
    return [(label, text) for label, value in values.items() if (text := _as_text(value))]


def _as_text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
