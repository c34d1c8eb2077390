"""A synthetic dataset that is already part-way along the path, made as a real one would be.

Each stage first looks for its own result, so a demo that was interrupted carries on.
"""

import shutil
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from django.conf import settings
from django.db import transaction

from annotation import campaigns, queue
from annotation.submissions import submit
from datasets import members
from datasets.activity import start_job
from datasets.catalogue import create_dataset
from datasets.formats.images import encode_jpeg
from datasets.formats.masks import encode_mask
from datasets.imaging.synthetic import SyntheticScene, make_scene, simulate_rater
from datasets.importing import batches
from datasets.importing.rule import Rule
from datasets.models import Dataset, Role, Version
from datasets.names import unique_names
from datasets.tags import STARTING_FACETS
from datasets.versions.freeze import start_freeze
from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import Method
from modeling.launch import start_training
from modeling.models import Run, TrainedModel
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job, Status

BUILD = f"{__name__}.build"
DESCRIPTION = (
    "Generated scenes: materials with reflectance spectra, seen by an RGB and a NIR camera. Its "
    "raters are simulated too, and its scores say nothing about real images."
)
GUIDELINES = "Mark the one object that draws the eye. Where RGB hides it, go by NIR."
SITUATIONS = STARTING_FACETS["situation"]
PER_SITUATION = 13
WITH_MASK = 9
"""Of each situation's scenes. The first is a cube, and those without a mask go to the campaign."""
RATERS = {"simulated-careful": 0.93, "simulated-average": 0.8, "simulated-hasty": 0.2}
LEFT_TO_LABEL = 7
# Small enough to finish in about a minute, with nothing to download.
SETTINGS: dict[str, dict[str, Any]] = {
    "quick": {"backbone": "scratch", "size": 168, "batch_size": 4, "steps": 200},
    "cyclegan": {"size": 64, "crop": 48, "width": 8, "blocks": 2, "steps": 100},
    "adapt": {"steps": 20, "batch_size": 2},
}


@transaction.atomic
def offer() -> None:
    """Queue the demo, unless this installation has had one."""
    if Job.objects.filter(function=BUILD).exists():
        return
    (name,) = unique_names([("", "demo")], set(Dataset.objects.values_list("key", flat=True)))
    dataset = create_dataset(name, DESCRIPTION, synthetic=True)
    start_job([dataset], BUILD, "Build the demo", {"dataset_id": dataset.pk})


def build(job: JobContext, dataset_id: int) -> dict[str, Any]:
    dataset = Dataset.objects.get(pk=dataset_id)
    job.progress(0, 6, "Generating scenes")
    scenes = {
        f"{situation}_{number:02d}": make_scene(situation, 100 * index + number)
        for (index, situation), number in product(enumerate(SITUATIONS), range(PER_SITUATION))
    }
    folder = settings.HOME / "generated-scenes"
    if not dataset.imports.exists():
        _write(scenes, folder)
        batches.ingest(dataset, folder, Rule())
    _wait(job, dataset.imports.earliest("pk").job, 1)
    shutil.rmtree(folder, ignore_errors=True)

    _label(job, dataset, scenes)
    if not dataset.versions.exists():
        _wait(job, start_freeze(dataset, notes="The scenes that have ground truth so far."), 2)
    version = dataset.versions.earliest("number")
    for stage, recipe in enumerate(SETTINGS, 3):
        model = _train(job, version, recipe, stage)
        if recipe != "cyclegan":
            start_evaluation(Method(model), version)
    return {"url": dataset.get_absolute_url()}


def _write(scenes: dict[str, SyntheticScene], root: Path) -> None:
    """As a lab might keep them: by scene in folders, with the situation in each name."""
    for name, scene in scenes.items():
        folder, number = root / scene.setting, int(name[-2:])
        folder.mkdir(parents=True, exist_ok=True)
        if number < WITH_MASK:
            (folder / f"{name}_mask.png").write_bytes(encode_mask(scene.mask))
        if number == 0:
            np.savez(folder / f"{name}.npz", cube=scene.cube, wavelengths=scene.wavelengths_nm)
            continue
        # One pair is misaligned and one comes twice, for the pages that find those.
        nir = np.roll(scene.nir, (6, -9), (0, 1)) if name == "normal_12" else scene.nir
        for stem in [name, f"{name}-copy"] if name == "normal_11" else [name]:
            (folder / f"{stem}_rgb.jpg").write_bytes(encode_jpeg(scene.rgb, 95))
            (folder / f"{stem}_nir.jpg").write_bytes(encode_jpeg(nir, 95))


def _label(job: JobContext, dataset: Dataset, scenes: dict[str, SyntheticScene]) -> None:
    """Three simulated raters, the last of whom leaves a few samples for the visitor."""
    with job.atomic():
        raters = [_simulated_rater(dataset, name) for name in RATERS]
        campaign = campaigns.listed(dataset).last() or campaigns.create_campaign(
            dataset, "Simulated raters", raters=3, accept_from=0.88, guidelines=GUIDELINES
        )
    for index, (rater, care) in enumerate(zip(raters, RATERS.values(), strict=True)):
        share = campaign.items.count() - (LEFT_TO_LABEL if rater == raters[-1] else 0)
        done = campaign.assignments.filter(user=rater, status="submitted").count()
        for number in range(done, share):
            job.progress(2, 6, "Simulating raters")
            for assignment in queue.upcoming(campaign, rater, 1):
                true = scenes[assignment.sample.name.removesuffix("-copy")].mask
                drawn = simulate_rater(true, 100 * index + number, care=care)
                submit(assignment, drawn, active_seconds=20 + 60 * care)
    campaign.refresh_from_db()
    _wait(job, campaign.merge_job, 2)


def _simulated_rater(dataset: Dataset, name: str) -> User:
    """An account that nobody can sign in to."""
    if membership := dataset.memberships.filter(user__username__startswith=name).first():
        return membership.user
    (free,) = unique_names([("", name)], set(User.objects.values_list("username", flat=True)))
    user = User.objects.create_user(free)
    members.grant(dataset, user, Role.ANNOTATOR)
    return user


def _train(job: JobContext, version: Version, recipe: str, stage: int) -> TrainedModel:
    run = Run.objects.filter(source=version, recipe=recipe).first() or start_training(
        recipe, version, target=None if recipe == "quick" else version, settings=SETTINGS[recipe]
    )
    _wait(job, run.job, stage)
    return TrainedModel.objects.get(run=run)


def _wait(job: JobContext, other: Job | None, stage: int) -> None:
    while other is not None:
        other.refresh_from_db()
        if other.status == Status.DONE:
            return
        if not other.active:
            raise UserError(f'"{other}" did not finish. Resume it, then try this job again.')
        job.progress(stage + other.progress, 6, other.title)
        time.sleep(0.2)
