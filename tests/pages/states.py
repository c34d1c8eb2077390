"""Rows with which the routes show their other pages: previews, finished jobs and results."""

import json

from annotation.outside import checking
from annotation.outside import importing as label_importing
from annotation.tracking import batches as gaze_imports
from datasets.importing import batches as imports
from datasets.importing.rule import Rule
from modeling.studies.martinez import start_martinez
from modeling.training.settings import RECIPES
from msod_site.jobs import foreground
from msod_site.jobs.models import Job, Status
from tests.annotation.gaze.looks import write_export
from tests.factories import add_sample, box, freeze, run_queued_jobs, save, texture
from tests.modeling.evaluating.support import gaze_at
from tests.world import add_work_in_hand


def states_of(world, folder):
    """`world` itself, then copies of it that name other rows."""
    dataset, admin = world["dataset"], world["admin"]
    dataset.name = "a_long_name_with_nowhere_to_break_that_must_not_widen_any_page"
    dataset.save()
    Job.objects.filter(status=Status.QUEUED).update(status=Status.CANCELLED)
    add_work_in_hand(world, folder)
    work = world["own"]["admin"]
    world |= {"assignment_id": work.pk, "submission_id": work.latest_id}
    disputed = dataset.campaigns.get(items__sample__name="disputed", raters=3).items.get()
    changes = [
        {"campaign_id": disputed.campaign_id, "item_id": disputed.pk},
        {"sample_id": disputed.sample_id},
        *({"recipe": recipe} for recipe in RECIPES),
        {"sample_id": world["cube_id"], "paper": "martinez"},
        results(dataset),
        *sample_imports(dataset, admin, folder / "captures"),
        *gaze_exports(dataset, admin, folder / "gaze.csv"),
        labels(dataset, admin, folder / "labels.json"),
    ]
    return [world, *(world | change for change in changes)]


def results(dataset):
    for name, situation in {"bright": "light", "dim": "shadow"}.items():
        gaze_at(add_sample(dataset, name, mask=box(), tags={"situation": situation}), box())
    version = freeze(dataset, "0:0:1")
    study = start_martinez(version, foreground=True)
    foreground.run(study.job)
    evaluation = study.stages.first().evaluation
    found = {"study_id": study.pk, "job_id": study.job_id, "evaluation_id": evaluation.pk}
    return found | {"number": version.number}


def sample_imports(dataset, admin, folder):
    save(folder / "shadow_1_rgb.png", texture(1))
    save(folder / "shadow_1_nir.png", texture(1)[..., 0])
    (folder / "broken_rgb.png").write_bytes(b"not an image")
    preview = dataset.imports.create(label="captures", server_path=str(folder), stage="preview")
    imports.start_preview(preview, Rule(), admin)
    imports.ingest(dataset, folder, Rule())
    run_queued_jobs()
    return [{"import_id": batch.pk} for batch in dataset.imports.all()]


def gaze_exports(dataset, admin, path):
    write_export(path, [("a", "dim.png", 20, 20, 300), ("a", "unknown.png", 20, 20, 300)])
    done = gaze_imports.from_path(dataset, path)
    foreground.run(gaze_imports.start_import(done, admin, foreground=True))
    return [{"export_id": done.pk}, {"export_id": gaze_imports.from_path(dataset, path).pk}]


def labels(dataset, admin, path):
    shape = {"label": "box", "shape_type": "rectangle", "points": [[4, 4], [30, 30]]}
    drawing = {"imagePath": "bright.png", "imageHeight": 48, "imageWidth": 64, "shapes": [shape]}
    path.write_text(json.dumps(drawing))
    with path.open("rb") as file:
        check = checking.start_check(dataset, [(path.name, file)], admin)
    run_queued_jobs()
    check.refresh_from_db()
    job = label_importing.start_import(dataset, check, label_importing.Choice(), admin)
    run_queued_jobs()
    return {"check_id": check.pk, "labels_id": job.pk}
