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
from modeling.training.settings import RECIPES, with_preset
from modeling.training.settings.fields import parse_settings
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
    reuse: bool = False,
    user: User | None = None,
    foreground: bool = False,
) -> Run:
    """Queue a run. `settings` override the preset's, which override the recipe's defaults.

    A run that needs a `start` or `translator` takes the latest that fits, where none is given. It
    sees the target's training images alone unless it is `transductive`. With `reuse`, an earlier
    run with the same inputs and settings is returned instead, and resumed if it was stopped. With
    `foreground`, pass `run.job` to `msod_site.jobs.foreground.run`.
    """
    if recipe not in RECIPES:
        raise UserError(f'There is no recipe "{recipe}". Choose from {", ".join(RECIPES)}.')
    authorise(user, [source, target], [start, translator])
    check_kind(start, Kind.SALIENCY)
    check_kind(translator, Kind.TRANSLATOR)
    given = with_preset(recipe, preset, settings or {})
    plan = planning.Plan(recipe, source, target, start, translator, transductive, given, user)
    planning.complete(plan)
    chosen = parse_settings(RECIPES[recipe], plan.settings)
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
        flops=estimates.cost(chosen, source, target, transductive).flops,
    )
    with transaction.atomic():
        alike = Run.objects.filter(**inputs).select_related("job").order_by("-pk") if reuse else []
        if earlier := [each for each in alike if each.settings == run.settings]:
            run = max(earlier, key=lambda each: (each.job.status == Status.DONE, each.job.active))
            lifecycle.retry(run.job)
            return run
        run.job = start_job(
            [version.dataset for version in (source, target) if version],
            "modeling.jobs.train.run",
            f"Train {recipe} on {run.data}",
            {"notes": plan.notes},
            queue=Queue.LONG if recipe == Recipe.FIT else Queue.GPU,
            user=user,
            foreground=foreground,
        )
        run.save()
    return run
