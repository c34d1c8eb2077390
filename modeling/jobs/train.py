"""Carries out a run, and records the model that it ends with."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets.models import Subset
from modeling.models import Recipe, Run, TrainedModel
from modeling.subsets import examples_of, target_examples
from modeling.training import checkpoints
from modeling.training.adapt import train_adapt
from modeling.training.cyclegan import train_cyclegan
from modeling.training.environment import describe_environment
from modeling.training.loop import Outcome
from modeling.training.quick import Source, train_quick
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.paper import CycleGANSettings
from modeling.training.settings.quick import AdaptSettings, QuickSettings
from modeling.training.workspace import Workspace
from msod_site.jobs.context import JobContext
from msod_site.storage import blobs, cache


def run(job: JobContext, notes: list[str]) -> None:
    row = job.job.run
    for note in notes:
        job.log(note)
    environment = describe_environment()
    with job.atomic():
        Run.objects.filter(pk=row.pk).update(environment=environment)
    with TemporaryDirectory(dir=blobs.scratch()) as folder:
        workspace = Workspace(Path(folder), job, cache.fetch)
        outcome = _train(row, workspace)
        _, header = checkpoints.load(workspace.model_file)
        sha256 = blobs.put_file(workspace.model_file)
    with job.atomic():
        model = TrainedModel.objects.create(
            name=str(row),
            kind=header["kind"],
            run=row,
            sha256=sha256,
            settings=header["settings"],
            outcome=asdict(outcome),
        )
        parents = {"from": row.start, "translator": row.translator}
        job.finish(
            {"model": model.name, "recipe": row.recipe, "url": row.get_absolute_url()}
            | {role: parent.name for role, parent in parents.items() if parent}
            | model.outcome
        )


def _train(row: Run, workspace: Workspace) -> Outcome:
    source = Source(examples_of(row.source, Subset.TRAIN), examples_of(row.source, Subset.VAL))
    start, translator = (
        blobs.local_path(model.sha256) if model else None for model in (row.start, row.translator)
    )
    if row.recipe == Recipe.QUICK:
        return train_quick(source, parse_settings(QuickSettings, row.settings), workspace, start)
    assert row.target is not None
    target = target_examples(row.target)
    if row.recipe == Recipe.CYCLEGAN:
        settings = parse_settings(CycleGANSettings, row.settings)
        return train_cyclegan(source.train, target, settings, workspace)
    assert start is not None
    adapting = parse_settings(AdaptSettings, row.settings)
    return train_adapt(source, target, adapting, workspace, start=start, translator=translator)
