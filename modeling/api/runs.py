"""Training."""

from dataclasses import fields
from typing import Annotated, Any

from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from ninja import Query

from datasets.access import MemberRequest
from datasets.api.base import ADMIN, REVIEWER, Job, dataset_area, find_version
from datasets.models import Role
from modeling import launch, planning
from modeling.api import inputs
from modeling.api.inputs import Estimate, SettingValues, VersionName
from modeling.catalogue import runs_for
from modeling.models import Recipe as RecipeName
from modeling.models import Run as RunRow
from modeling.models import TrainedModel
from modeling.training.settings import PRESETS, RECIPES
from modeling.views.runs import PURPOSES
from msod_site.api.schemas import Id, In, Out, Page, Paging, named_by, one_of

area = dataset_area("Runs")


class Model(Out):
    id: int
    name: str
    kind: Annotated[str, one_of(TrainedModel.Kind.values)]
    network: str
    run_id: int
    sha256: str
    """Of its weights."""
    settings: dict[str, Any]
    outcome: dict[str, Any]
    """Steps, the selected step and its validation scores."""


class Run(Out):
    id: int
    recipe: str
    source: str | None
    source_hash: str
    target: str | None
    target_hash: str
    transductive: bool
    start_id: int | None
    """The model that it started from."""
    translator_id: int | None
    settings: dict[str, Any]
    environment: dict[str, Any]
    """Package versions and hardware."""
    job: Job
    model: Model | None
    """Once its job is done."""

    resolve_source = named_by("source")
    resolve_target = named_by("target")
    resolve_model = staticmethod(lambda run: getattr(run, "trained", None))


class Setting(Out):
    name: str
    default: Any
    label: str
    help: str
    low: float | None = None
    high: float | None = None
    choices: dict[Any, str] | None = None


class Recipe(Out):
    name: str
    purpose: str
    settings: list[Setting]
    presets: dict[str, dict[str, Any]]


class NewRun(In):
    recipe: Annotated[str, one_of(RECIPES)] = "quick"
    source: VersionName
    target: VersionName | None = None
    """For adaptation. Only its training images are read, and none of its masks."""
    transductive: bool = False
    """Also see the target's other images. Results then say so."""
    start_id: Id | None = None
    """A model to fine-tune or adapt."""
    translator_id: Id | None = None
    preset: str | None = None
    settings: SettingValues = {}
    """Those of `list_recipes`. They override the preset's."""

    def arguments(self, request: MemberRequest) -> dict[str, Any]:
        source = inputs.version_named(request, self.source)
        target = inputs.version_named(request, self.target) if self.target else None
        inputs.require_here(request, source, target)
        return {
            "recipe": self.recipe,
            "source": source,
            "target": target,
            "start": inputs.model_of(request, self.start_id),
            "translator": inputs.model_of(request, self.translator_id),
            "transductive": self.transductive,
            "preset": self.preset,
            "settings": inputs.as_typed(self.recipe, self.settings),
            "user": request.user,
        }


def _visible(request: MemberRequest) -> QuerySet[RunRow]:
    runs = runs_for(request.user, Role.REVIEWER).filter(job__datasets=request.dataset)
    return runs.select_related("job__created_by")


@area.route("GET /recipes", ADMIN, Page[Recipe])
def list_recipes(request: MemberRequest, paging: Query[Paging]) -> Any:
    """With each one's settings, their defaults and their limits."""
    recipes = [
        {
            "name": name,
            "purpose": PURPOSES[RecipeName(name)],
            "settings": [
                {"name": f.name, "default": f.default, **f.metadata} for f in fields(kind)
            ],
            "presets": PRESETS.get(name, {}),
        }
        for name, kind in RECIPES.items()
    ]
    return paging.of(request, recipes)


@area.route("GET /runs", REVIEWER, Page[Run])
def list_runs(request: MemberRequest, paging: Query[Paging], version: Id | None = None) -> Any:
    """Newest first. With a version's number, those that used it."""
    runs = _visible(request)
    if version:
        used = find_version(request, version)
        runs = runs.filter(Q(source=used) | Q(target=used))
    return paging.of(request, runs)


@area.route("POST /runs", ADMIN, Run, 202)
def start_run(request: MemberRequest, body: NewRun) -> Any:
    """You must administer every dataset that it reads."""
    return launch.start_training(**body.arguments(request))


@area.route("POST /runs/estimate", ADMIN, Estimate)
def estimate_run(request: MemberRequest, body: NewRun) -> Any:
    """Its time and memory on the workers' hardware. It starts nothing."""
    given = body.arguments(request)
    preset = given.pop("preset")
    return launch.estimate_training(planning.Plan(**given), preset)


@area.route("GET /runs/{id:run_id}", REVIEWER, Run)
def get_run(request: MemberRequest, run_id: int) -> Any:
    return get_object_or_404(_visible(request), pk=run_id)
