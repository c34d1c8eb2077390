"""What people bring to a model's page: weights trained elsewhere, and files to try a model on."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.db import transaction
from django.urls import reverse

from datasets.activity import start_job
from datasets.formats.images import encode_png
from datasets.formats.refusals import naming
from datasets.imaging.plain import scenes_in
from datasets.models import Dataset
from datasets.names import file_safe
from modeling.catalogue import authorise, open_model, require_admin
from modeling.detectors import load_fitted
from modeling.models import Recipe, Run, TrainedModel
from modeling.training.examples import resized
from modeling.training.headers import read_header
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.storage import blobs

TRY = f"{__name__}.try_files"
MOST_BYTES = 1_500_000_000
MOST_FILES = 400
MOST_SCENES = 12
PREVIEW_SIDE = 480
Upload = tuple[str, IO[bytes]]
"""A file's name and contents."""


def start_upload(dataset: Dataset, upload: Upload, user: User | None = None) -> Run:
    """Queue the check of a safetensors file that MSOD saved. It then is a model like any other."""
    require_admin(dataset, user)
    (file,) = _store([upload])
    run = Run(dataset=dataset, recipe=Recipe.UPLOAD, settings={})
    with transaction.atomic():
        title = f"Check the model {file['name']}"
        run.job = start_job([dataset], f"{__name__}.check_model", title, file, user=user)
        run.save()
    return run


def check_model(job: JobContext, name: str, sha256: str) -> None:
    with TemporaryDirectory(dir=blobs.scratch()) as folder:
        header = _checked_header(_place(Path(folder), name, sha256))
    run = job.job.run
    with job.atomic():
        model = TrainedModel.objects.create(
            name=str(run),
            run=run,
            sha256=sha256,
            outcome={"file": name},
            **TrainedModel.fields_from(header),
        )
        job.finish({"model": model.name, "url": run.get_absolute_url()})


def _checked_header(path: Path) -> dict[str, Any]:
    header = read_header(path)
    if header.get("kind") != TrainedModel.Kind.DETECTOR:
        from modeling.training.predictors import describe_model  # It loads torch.

        return describe_model(path)[1]
    forms = list(load_fitted(path).algorithms)
    return header | {"settings": dict(header["settings"], forms=forms)}


def start_trying(
    model: TrainedModel, dataset: Dataset, uploads: Sequence[Upload], user: User | None = None
) -> Job:
    """Queue predictions for a few images, pairs or cubes. They only show in the `dataset`."""
    authorise(user, models=[model])
    params = {"model_id": model.pk, "dataset_id": dataset.pk, "files": _store(uploads)}
    datasets = list(model.run.job.datasets.all())
    return start_job(datasets, TRY, f"Try {model}", params, user=user, routine=True)


def try_files(
    job: JobContext, model_id: int, dataset_id: int, files: list[dict[str, str]]
) -> dict[str, Any]:
    model = TrainedModel.objects.get(pk=model_id)
    job.progress(0, 1, "Loading the model")
    predictor = open_model(model)
    scenes: list[dict[str, Any]] = []
    with TemporaryDirectory(dir=blobs.scratch()) as scratch:
        folder = Path(scratch, "The upload")
        folder.mkdir()
        paths = [_place(folder, **file) for file in files]
        for name, scene in scenes_in(paths[0] if len(paths) == 1 else folder):
            if len(scenes) == MOST_SCENES:
                raise UserError(f"Try at most {MOST_SCENES} scenes here, or use `msod predict`.")
            job.progress(0, 1, f"Predicting {name}")
            with naming(name):
                shrink = min(1, PREVIEW_SIDE / max(scene.height, scene.width))
                shape = [max(1, round(side * shrink)) for side in (scene.height, scene.width)]
                views = {"rgb": scene.rgb(), "nir": scene.nir()}
                pictures = {k: resized(v, *shape) for k, v in views.items() if v is not None}
                pictures["map"] = predictor.predict(scene)
            stored = {part: blobs.put_bytes(encode_png(each)) for part, each in pictures.items()}
            scenes.append({"name": name, "pictures": stored})
    url = reverse("modeling:tried", args=[dataset_id, job.job.pk])
    return {"scenes": scenes, "url": url}


def _store(uploads: Sequence[Upload]) -> list[dict[str, str]]:
    names = [file_safe(name) for name, _ in uploads]
    if not 0 < len(uploads) <= MOST_FILES:
        raise UserError(f"Choose from 1 to {MOST_FILES} files.")
    if len(set(names)) < len(names):
        raise UserError("Two of the files have the same name.")
    if sum(file.seek(0, 2) for _, file in uploads) > MOST_BYTES:
        raise UserError(f"That is more than the {MOST_BYTES / 1e9} GB that can be uploaded here.")
    stored = []
    with TemporaryDirectory(dir=blobs.scratch()) as folder:
        for name, (_, file) in zip(names, uploads, strict=True):
            file.seek(0)
            with (path := Path(folder, name)).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            stored.append({"name": name, "sha256": blobs.put_file(path, move=True)})
    return stored


def _place(folder: Path, name: str, sha256: str) -> Path:
    """Under its own name, which pairs it and stands in any message."""
    return Path(shutil.copyfile(blobs.local_path(sha256), folder / name))
