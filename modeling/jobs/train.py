"""Carries out a run, and records the model that it ends with."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.exceptions import PermissionDenied

from datasets.models import Subset
from modeling.detectors import fit_detector
from modeling.detectors.dcl_fitting import train_dcl
from modeling.models import Recipe, Run, TrainedModel
from modeling.pseudo import start_pseudo
from modeling.subsets import examples_of, target_examples
from modeling.training.adapt import train_adapt
from modeling.training.cyclegan import train_cyclegan
from modeling.training.environment import describe_environment, training_code
from modeling.training.examples import Source
from modeling.training.fcn import train_fcn
from modeling.training.headers import read_header
from modeling.training.loop import Outcome
from modeling.training.paired import train_paired
from modeling.training.quick import train_quick
from modeling.training.settings import RECIPES
from modeling.training.settings.fields import parse_settings
from modeling.training.workspace import Workspace
from msod_site.jobs.context import JobContext
from msod_site.storage import blobs, cache


def run(job: JobContext, notes: list[str], method: str = "") -> dict[str, Any]:
    row = job.job.run
    model = TrainedModel.objects.filter(run=row).first() or _make_model(job, row, notes, method)
    parents = {"from": row.start, "translator": row.translator}
    return (
        {"model": model.name, "kind": model.kind, "recipe": row.recipe}
        | {"transductive": row.saw_test_images, "url": row.get_absolute_url()}
        | {role: parent.name for role, parent in parents.items() if parent}
        | model.outcome
        | _pseudo_version(job, model)
    )


def _make_model(job: JobContext, row: Run, notes: list[str], method: str) -> TrainedModel:
    for note in notes:
        job.log(note)
    if row.transductive:
        job.log("Transductive: it sees the target's test images, without their masks.")
    environment = describe_environment(uses_torch=True) | {"code": training_code()}
    with job.atomic():
        Run.objects.filter(pk=row.pk).update(environment=environment)
    with TemporaryDirectory(dir=blobs.scratch()) as folder:
        workspace = Workspace(Path(folder), job, cache.fetch)
        outcome = asdict(_train(row, workspace)) | ({"method": method} if method else {})
        described = TrainedModel.fields_from(read_header(workspace.model_file))
        sha256 = blobs.put_file(workspace.model_file)
    with job.atomic():
        return TrainedModel.objects.create(
            name=str(row), run=row, sha256=sha256, outcome=outcome, **described
        )


def _train(row: Run, workspace: Workspace) -> Outcome:
    assert row.source is not None
    settings: Any = parse_settings(RECIPES[row.recipe], row.settings)
    source = Source(examples_of(row.source, Subset.TRAIN), examples_of(row.source, Subset.VAL))
    target = target_examples(row.target, row.transductive) if row.target else None
    start, translator = (
        blobs.local_path(model.sha256) if model else None for model in (row.start, row.translator)
    )
    match row.recipe:
        case Recipe.QUICK:
            return train_quick(source, settings, workspace, start, translator=translator)
        case Recipe.PAIRED:
            return train_paired(source, settings, workspace)
        case Recipe.FCN:
            inputs = {"start": start, "translator": translator}
            return train_fcn(source, settings, workspace, target=target, **inputs)
        case Recipe.DCL:
            return train_dcl(source, settings, workspace)
        case Recipe.FIT:
            fit_detector(settings.detector, source.train, workspace.model_file, workspace.reporter)
            return Outcome()
    assert target is not None
    if row.recipe == Recipe.CYCLEGAN:
        return train_cyclegan(source.train, target, settings, workspace)
    assert start is not None
    return train_adapt(source, target, settings, workspace, start=start, translator=translator)


def _pseudo_version(job: JobContext, model: TrainedModel) -> dict[str, str]:
    """CycleGAN ends by giving its source's RGB images their pseudo-NIR."""
    source = model.run.source
    if model.run.recipe != Recipe.CYCLEGAN or source is None or not source.kinds.get("rgb"):
        return {}
    try:
        made = model.pseudo_versions.filter(source=source).first()
        made = made or start_pseudo(source, model, job.job.created_by)
    except PermissionDenied as error:
        job.log(f"No pseudo-NIR version was made, since it copies the source's masks. {error}")
        return {}
    job.wait_for([made.job])
    return {"pseudo_nir": str(made.version)}
