"""Carrying a study forward: start what is ready, wait for it, and go round again."""

from collections.abc import Callable, Sequence
from typing import Any

from django.core.exceptions import PermissionDenied

from datasets.models import Version
from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import MODE_LABELS, Method
from modeling.launch import start_training
from modeling.models import Recipe, Stage, Study, TrainedModel
from modeling.pseudo import start_pseudo
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Status


class Stages:
    """Each method starts its stage once, and returns the product, or None until there is one.

    A stage that was ever run with the same inputs, settings and code is reused.
    """

    def __init__(self, job: JobContext, study: Study) -> None:
        self.job, self.study, self.user = job, study, job.job.created_by
        self.known = {stage.name: stage for stage in study.stages.select_related("job", "run")}

    @property
    def unfinished(self) -> list[Stage]:
        return [stage for stage in self.known.values() if stage.job.status != Status.DONE]

    def train(self, name: str, recipe: str, source: Version, **inputs: Any) -> TrainedModel | None:
        def start() -> Stage:
            method = name if recipe == Recipe.FCN else ""  # The other recipes make only one.
            run = start_training(
                recipe, source, **inputs, method=method, reuse=True, user=self.user
            )
            return Stage(job=run.job, run=run)

        stage = self._once(f"Train {name}", start)
        return stage.run.trained if stage.run and stage.job.status == Status.DONE else None

    def pseudo(self, source: Version, translator: TrainedModel) -> Version | None:
        self._once(
            "Make pseudo-NIR", lambda: Stage(job=start_pseudo(source, translator, self.user).job)
        )
        return translator.pseudo_versions.get(source=source).version

    def score(self, row: str, method: Method, subsets: Sequence[str]) -> None:
        def start() -> Stage:
            made = start_evaluation(method, self.study.version, subsets=subsets, user=self.user)
            return Stage(job=made.job, evaluation=made)

        self._once(scoring(row, method.mode), start)

    def _once(self, name: str, start: Callable[[], Stage]) -> Stage:
        if name not in self.known:
            try:
                with self.job.atomic():
                    stage = self.known[name] = start()
                    stage.study, stage.name = self.study, name
                    stage.save()
            except (PermissionDenied, UserError) as error:
                raise UserError(f"{name}: {error}") from error
        return self.known[name]


def scoring(row: str, mode: str) -> str:
    """The name of the stage that fills a row of a table."""
    return f"Score {row} ({MODE_LABELS[mode]})"


def advance(job: JobContext, plan: Callable[[Stages], None]) -> Study:
    """Returns only when every stage is done. Until then the job waits, and holds no worker."""
    study = job.job.study
    while True:
        stages = Stages(job, study)
        plan(stages)
        if not stages.unfinished:
            return study
        job.wait_for([stage.job for stage in stages.known.values()])
