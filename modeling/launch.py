"""Starting runs and evaluations. Pages, commands and the demo all come through here.

Whatever can be checked without reading pixels is checked before a job is queued.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction

from datasets.activity import start_job
from datasets.formats.decoding import naming
from datasets.models import Subset, Version
from modeling.catalogue import usable_models, usable_versions
from modeling.models import Evaluation, Recipe, Run, TrainedModel
from modeling.subsets import examples_of, target_examples
from modeling.training.examples import Example, check_bands, has_second_view, labelled
from modeling.training.settings import RECIPES
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.quick import ARCHITECTURE, QuickSettings
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.models import Queue

Kind = TrainedModel.Kind


@dataclass
class _Plan:
    """A run's inputs, while they are checked and completed."""

    source: Version
    target: Version | None
    start: TrainedModel | None
    translator: TrainedModel | None
    settings: dict[str, Any]
    user: User | None
    notes: list[str] = field(default_factory=list)
    """The choices that were made for the person, for the log."""


def start_training(
    recipe: str,
    source: Version,
    *,
    target: Version | None = None,
    start: TrainedModel | None = None,
    translator: TrainedModel | None = None,
    settings: Mapping[str, Any] | None = None,
    user: User | None = None,
    foreground: bool = False,
) -> Run:
    """Queue a run. `settings` override the recipe's defaults, by name.

    With `foreground`, pass `run.job` to `msod_site.jobs.foreground.run`. `adapt` takes the latest
    fitting `start` and `translator` where none is given.
    """
    if recipe not in RECIPES:
        raise UserError(f'There is no recipe "{recipe}". Choose from {", ".join(RECIPES)}.')
    _authorise(user, [source, target], [start, translator])
    _check_kind(start, Kind.SALIENCY)
    _check_kind(translator, Kind.TRANSLATOR)
    plan = _Plan(source, target, start, translator, dict(settings or {}), user)
    parse_settings(RECIPES[recipe], plan.settings)
    _PLANNERS[recipe](plan)
    run = Run(
        dataset=source.dataset,
        recipe=recipe,
        source=source,
        source_hash=source.hash,
        target=target,
        target_hash=target.hash if target else "",
        start=plan.start,
        translator=plan.translator,
        settings=asdict(parse_settings(RECIPES[recipe], plan.settings)),
    )
    with transaction.atomic():
        run.job = start_job(
            [version.dataset for version in (source, target) if version],
            "modeling.jobs.train.run",
            f"Train {recipe} on {run.data}",
            {"notes": plan.notes},
            queue=Queue.LONG,
            user=user,
            foreground=foreground,
        )
        run.save()
    return run


def start_evaluation(
    model: TrainedModel, version: Version, *, user: User | None = None, foreground: bool = False
) -> Evaluation:
    """Queue the scoring of a saliency model on a version's test subset."""
    _authorise(user, [version], [model])
    _check_kind(model, Kind.SALIENCY)
    _check_bands(_labelled(version, Subset.TEST), model.bands)
    evaluation = Evaluation(model=model, version=version, version_hash=version.hash)
    with transaction.atomic():
        evaluation.job = start_job(
            [version.dataset],
            "modeling.jobs.evaluate.run",
            f"Evaluate {evaluation}",
            {},
            queue=Queue.LONG,
            user=user,
            foreground=foreground,
        )
        evaluation.save()
    return evaluation


def _plan_quick(plan: _Plan) -> None:
    if plan.target or plan.translator:
        raise UserError(
            "quick trains on one version, with no target or translator. adapt has both."
        )
    examples = _supervision(plan.source)
    chosen = parse_settings(QuickSettings, plan.settings)
    if chosen.bands and not plan.source.kinds.get("cube"):
        raise UserError(f"Bands can be chosen only for cubes, and {plan.source} has none.")
    if start := plan.start:
        for name in ARCHITECTURE:
            if plan.settings.get(name) and getattr(chosen, name) != start.settings[name]:
                raise UserError(
                    f"The {name} of {start} is {start.settings[name]}, and a run that starts "
                    "from it must keep that."
                )
            plan.settings[name] = start.settings[name]
        plan.settings["bands"] = chosen.bands or start.bands
    _check_bands(examples, chosen.bands or (start.bands if start else ()))


def _plan_cyclegan(plan: _Plan) -> None:
    if plan.start or plan.translator:
        raise UserError("cyclegan starts from random weights, so it takes no earlier model.")
    _require_samples(plan.source, Subset.TRAIN)
    if not any(example.scene().has_nir for example in _target_images(plan)):
        raise UserError(f"No training sample of {plan.target} has a NIR view to learn from.")


def _plan_adapt(plan: _Plan) -> None:
    source, target = _supervision(plan.source), _target_images(plan)
    plan.start = plan.start or _latest_start(plan)
    bands = plan.start.bands
    _check_bands([*source, *target], bands)
    if all(has_second_view(example.scene(), bands) for example in source):
        plan.translator = None
        plan.notes.append(f"{plan.source} has NIR of its own, so no translator is used.")
    elif not plan.translator and any(has_second_view(each.scene(), bands) for each in target):
        plan.translator = _latest_translator(plan)


_PLANNERS = {"quick": _plan_quick, "cyclegan": _plan_cyclegan, "adapt": _plan_adapt}


def _latest_start(plan: _Plan) -> TrainedModel:
    models = usable_models(plan.user).filter(run__recipe=Recipe.QUICK, run__source=plan.source)
    if (model := models.first()) is None:
        raise UserError(
            f"Adaptation starts from a trained model, and none was trained on {plan.source}. "
            "Train one with the quick recipe first, or name another."
        )
    plan.notes.append(f"Starting from {model}, the latest quick model of {plan.source}.")
    return model


def _latest_translator(plan: _Plan) -> TrainedModel:
    models = usable_models(plan.user, Kind.TRANSLATOR).filter(run__target=plan.target)
    if (model := models.filter(run__source=plan.source).first() or models.first()) is None:
        raise UserError(
            f"{plan.source} needs pseudo-NIR, and no translator was trained for {plan.target}. "
            "Train one with the cyclegan recipe first, or name another."
        )
    plan.notes.append(f"Making pseudo-NIR with {model}, the latest translator for {plan.target}.")
    return model


def _authorise(
    user: User | None, versions: list[Version | None], models: list[TrainedModel | None]
) -> None:
    for chosen, usable in ((versions, usable_versions(user)), (models, usable_models(user))):
        if any(each and not usable.filter(pk=each.pk).exists() for each in chosen):
            raise PermissionDenied("This needs the admin role in every dataset that it reads.")


def _check_kind(model: TrainedModel | None, kind: str) -> None:
    makes: dict[str, str] = {Kind.SALIENCY: "saliency maps", Kind.TRANSLATOR: "pseudo-NIR images"}
    if model and model.kind != kind:
        raise UserError(f"{model} makes {makes[model.kind]}, not {makes[kind]}.")


def _check_bands(examples: Sequence[Example], bands: Sequence[int]) -> None:
    for example in examples if bands else ():
        with naming(example.name):
            check_bands(example.scene(), bands)


def _require_samples(version: Version, subset: Subset) -> None:
    if not version.counts[subset]:
        raise UserError(
            f"{version} has no {subset} samples: it was split {version.ratio}. "
            "Freeze a version with another ratio."
        )


def _labelled(version: Version, subset: Subset) -> list[Example]:
    _require_samples(version, subset)
    if not version.labelled[subset]:
        raise UserError(f"No {subset} sample of {version} has ground truth.")
    return labelled(examples_of(version, subset))


def _supervision(version: Version) -> list[Example]:
    return _labelled(version, Subset.TRAIN) + labelled(examples_of(version, Subset.VAL))


def _target_images(plan: _Plan) -> list[Example]:
    if plan.target is None:
        raise UserError("This recipe needs a target version. Name one with --target.")
    _require_samples(plan.target, Subset.TRAIN)
    return target_examples(plan.target)
