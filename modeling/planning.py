"""Checking and completing a run's inputs, as far as that can be done without reading pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from datasets.formats.refusals import naming
from datasets.models import Subset, Version
from modeling.catalogue import usable_models
from modeling.models import Recipe, TrainedModel
from modeling.subsets import examples_of, target_examples
from modeling.training.examples import Example, check_bands, has_second_view, labelled
from modeling.training.settings import RECIPES
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.paper import FCN_ARCHITECTURE, FCNSettings
from modeling.training.settings.quick import ARCHITECTURE, QuickSettings
from msod_site.accounts.models import User
from msod_site.errors import UserError

Kind = TrainedModel.Kind
INPUTS: dict[str, tuple[str, ...]] = {
    Recipe.QUICK: ("start", "translator"),
    Recipe.PAIRED: (),
    Recipe.CYCLEGAN: ("target",),
    Recipe.ADAPT: ("target", "start", "translator"),
    Recipe.FCN: ("target", "start", "translator"),
    Recipe.DCL: (),
    Recipe.FIT: (),
}
"""What each recipe takes besides its source."""
_INPUT_NAMES = {"target": "target", "start": "earlier model", "translator": "translator"}


@dataclass
class Plan:
    recipe: str
    source: Version
    target: Version | None
    start: TrainedModel | None
    translator: TrainedModel | None
    transductive: bool
    settings: dict[str, Any]
    user: User | None
    notes: list[str] = field(default_factory=list)
    """The choices that were made for the person, for the log."""


def complete(plan: Plan) -> None:
    for name, called in _INPUT_NAMES.items():
        if getattr(plan, name) and name not in INPUTS[plan.recipe]:
            takers = " and ".join(recipe for recipe, inputs in INPUTS.items() if name in inputs)
            raise UserError(f"{plan.recipe} takes no {called}. That is for {takers}.")
    if plan.transductive and not plan.target:
        raise UserError("Only a run with a target can be transductive.")
    _PLANNERS[plan.recipe](plan)


def _plan_quick(plan: Plan) -> None:
    require_truth(plan.source, Subset.TRAIN)
    chosen = parse_settings(QuickSettings, plan.settings)
    if chosen.bands and not plan.source.kinds.get("cube"):
        raise UserError(f"Bands can be chosen only for cubes, and {plan.source} has none.")
    if plan.start:
        _inherit(plan, plan.start, ARCHITECTURE)
        plan.settings["bands"] = chosen.bands or plan.start.bands
    if bands := chosen.bands or (plan.start.bands if plan.start else ()):
        _check_bands(_supervision(plan.source), bands)
    plan.settings["steps"] = chosen.steps_for(plan.source.labelled[Subset.TRAIN])
    plan.settings["learning_rate"] = chosen.rate_for(fine_tuning=plan.start is not None)


def _plan_paired(plan: Plan) -> None:
    require_samples(plan.source, Subset.TRAIN)
    if not any(example.scene().has_nir for example in examples_of(plan.source, Subset.TRAIN)):
        raise UserError(f"No training sample of {plan.source} has a NIR view to learn from.")


def _plan_cyclegan(plan: Plan) -> None:
    require_samples(plan.source, Subset.TRAIN)
    if not any(example.scene().has_nir for example in _target_images(plan)):
        raise UserError(f"No training sample of {plan.target} has a NIR view to learn from.")


def _plan_adapt(plan: Plan) -> None:
    source, target = _supervision(plan.source), _target_images(plan)
    plan.start = plan.start or _latest_start(plan)
    _inherit(plan, plan.start, ())
    bands = plan.start.bands
    _check_bands([*source, *target], bands)
    if any(has_second_view(each.scene(), bands) for each in target) or plan.translator:
        _find_translator(plan, source, bands)


def _plan_fcn(plan: Plan) -> None:
    source = _supervision(plan.source)
    if plan.target:
        _target_images(plan)
    if plan.start:
        _inherit(plan, plan.start, FCN_ARCHITECTURE)
    if parse_settings(FCNSettings, plan.settings).branches == 2:
        _find_translator(plan, source, ())
    elif plan.translator:
        raise UserError("One branch sees RGB alone, so it needs no translator.")


def _plan_fit(plan: Plan) -> None:
    require_truth(plan.source, Subset.TRAIN)


_PLANNERS: dict[str, Any] = {
    Recipe.QUICK: _plan_quick,
    Recipe.PAIRED: _plan_paired,
    Recipe.CYCLEGAN: _plan_cyclegan,
    Recipe.ADAPT: _plan_adapt,
    Recipe.FCN: _plan_fcn,
    Recipe.DCL: _plan_fit,
    Recipe.FIT: _plan_fit,
}


def _inherit(plan: Plan, start: TrainedModel, shared: Sequence[str]) -> None:
    if (start.network == "fcn") != (plan.recipe == Recipe.FCN):
        fitting = "fcn" if start.network == "fcn" else "quick or adapt"
        raise UserError(f"{start} is another network. Continue it with the recipe {fitting}.")
    chosen = parse_settings(RECIPES[plan.recipe], plan.settings)
    for name in shared:
        if name in plan.settings and getattr(chosen, name) != start.settings[name]:
            raise UserError(
                f"The {name} of {start} is {start.settings[name]}, and a run that starts "
                "from it must keep that."
            )
        plan.settings[name] = start.settings[name]


def _latest_start(plan: Plan) -> TrainedModel:
    models = usable_models(plan.user).filter(run__recipe=Recipe.QUICK, run__source=plan.source)
    if (model := _fair(plan, models)) is None:
        raise UserError(
            f"Adaptation starts from a trained model, and none was trained on {plan.source}. "
            "Train one with the quick recipe first, or name another."
        )
    plan.notes.append(f"Starting from {model}, the latest quick model of {plan.source}.")
    return model


def _find_translator(plan: Plan, source: Sequence[Example], bands: Sequence[int]) -> None:
    if all(has_second_view(example.scene(), bands) for example in source):
        plan.translator = None
        plan.notes.append(f"{plan.source} has NIR of its own, so no translator is used.")
        return
    if plan.translator:
        return
    models = usable_models(plan.user, Kind.TRANSLATOR)
    if plan.target:
        paired = models.filter(run__recipe=Recipe.PAIRED, run__source=plan.target)
        models = models.filter(run__target=plan.target) | paired
    own = models.filter(run__source=plan.source)
    plan.translator = _fair(plan, own) or (_fair(plan, models) if plan.target else None)
    if plan.translator is None:
        raise UserError(
            f"{plan.source} needs pseudo-NIR, and no translator was trained for "
            f"{plan.target or 'it'}. Train one with the paired or cyclegan recipe first, "
            "or name another."
        )
    plan.notes.append(
        f"Making pseudo-NIR with {plan.translator}, "
        f"the latest translator for {plan.target or plan.source}."
    )


def _fair(plan: Plan, models: Iterable[TrainedModel]) -> TrainedModel | None:
    """The first that has seen no test image, unless this run may too."""
    return next((m for m in models if plan.transductive or not m.run.saw_test_images), None)


def _check_bands(examples: Sequence[Example], bands: Sequence[int]) -> None:
    for example in examples if bands else ():
        with naming(example.name):
            check_bands(example.scene(), bands)


def require_samples(version: Version, subset: Subset) -> None:
    if not version.counts[subset]:
        raise UserError(
            f"{version} has no {subset} samples: it was split {version.ratio}. "
            "Freeze a version with another ratio."
        )


def require_truth(version: Version, subset: Subset) -> None:
    require_samples(version, subset)
    if not version.labelled[subset]:
        raise UserError(f"No {subset} sample of {version} has ground truth.")


def _supervision(version: Version) -> list[Example]:
    require_truth(version, Subset.TRAIN)
    return labelled(examples_of(version, Subset.TRAIN) + examples_of(version, Subset.VAL))


def _target_images(plan: Plan) -> list[Example]:
    if plan.target is None:
        raise UserError("This recipe needs a target version. Name one with --target.")
    if not plan.transductive:
        require_samples(plan.target, Subset.TRAIN)
    return target_examples(plan.target, plan.transductive)
