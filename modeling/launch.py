"""Starting runs. Pages, commands, studies and the demo all come through here."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.db import transaction

from datasets.activity import start_job
from datasets.models import Version
from modeling import estimates, planning
from modeling.catalogue import authorise, check_kind
from modeling.models import Recipe, Run, TrainedModel
from modeling.planning import Plan
from modeling.training.costs import Cost
from modeling.training.environment import training_code
from modeling.training.settings import RECIPES, with_preset
from modeling.training.settings.fields import Settings, parse_settings
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.models import Queue, Status

Kind = TrainedModel.Kind


def start_training(
    recipe: str,
    source: Version,
    *,
    target: Version | None = None,
    start: TrainedModel | None = None,
    translator: TrainedModel | None = None,
    transductive: bool = False,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    method: str = "",
    reuse: bool = False,
    user: User | None = None,
    foreground: bool = False,
) -> Run:
    """Queue a run. `settings` override the preset's, which override the recipe's defaults.

    A run that needs a `start` or `translator` takes the latest that fits, where none is given. It
    sees the target's training images alone unless it is `transductive`. Tables call the model by
    its `method`, such as SOD8s+. With `reuse`, an earlier run with the same inputs, settings and
    code is returned instead, and resumed if it was stopped. With `foreground`, pass `run.job` to
    `msod_site.jobs.foreground.run`.
    """
    plan = Plan(recipe, source, target, start, translator, transductive, dict(settings or {}), user)
    chosen, cost = _settled(plan, preset)
    inputs = {
        "recipe": recipe,
        "source": source,
        "target": target,
        "start": plan.start,
        "translator": plan.translator,
        "transductive": transductive,
    }
    run = Run(
        **inputs,
        dataset=source.dataset,
        source_hash=source.hash,
        target_hash=target.hash if target else "",
        settings=json.loads(json.dumps(asdict(chosen))),
        flops=cost.flops,
    )
    with transaction.atomic():
        alike = Run.objects.filter(**inputs).select_related("job").order_by("-pk") if reuse else []
        if earlier := [each for each in alike if _repeats(run, each)]:
            run = max(earlier, key=lambda each: (each.job.status == Status.DONE, each.job.active))
            lifecycle.retry(run.job)
            return run
        run.job = start_job(
            [version.dataset for version in (source, target) if version],
            "modeling.jobs.train.run",
            f"Train {recipe} on {run.data}",
            {"notes": plan.notes, "method": method},
            queue=Queue.LONG if recipe == Recipe.FIT else Queue.GPU,
            user=user,
            foreground=foreground,
        )
        run.save()
    return run


def estimate_training(plan: Plan, preset: str | None = None) -> estimates.Estimate:
    """Of the run that `start_training` would queue, with the same refusals."""
    return estimates.estimate([(plan.recipe, _settled(plan, preset)[1])])


def _settled(plan: Plan, preset: str | None) -> tuple[Settings, Cost]:
    if plan.recipe not in RECIPES:
        raise UserError(f'There is no recipe "{plan.recipe}". Choose from {", ".join(RECIPES)}.')
    authorise(plan.user, [plan.source, plan.target], [plan.start, plan.translator])
    check_kind(plan.start, Kind.SALIENCY)
    check_kind(plan.translator, Kind.TRANSLATOR)
    plan.settings = with_preset(plan.recipe, preset, plan.settings)
    planning.complete(plan)
    chosen = parse_settings(RECIPES[plan.recipe], plan.settings)
    return chosen, estimates.cost(chosen, plan.source, plan.target, plan.transductive)


def _repeats(run: Run, earlier: Run) -> bool:
    """A run that has not started has no environment, and will use today's code."""
    same_code = not earlier.environment or earlier.environment.get("code") == training_code()
    return same_code and earlier.settings == run.settings
