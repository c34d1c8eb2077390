import io
import shutil
import zipfile

import pytest
from django.db import transaction

from annotation.tracking import batches
from datasets import members
from datasets.formats.images import encode_png
from datasets.models import Role
from modeling.evaluating.launch import start_evaluations
from modeling.evaluating.methods import Method
from modeling.models import Evaluation, Study
from modeling.studies.stages import scoring
from msod_site.jobs.models import Job
from tests.annotation.gaze.looks import write_export
from tests.api.client import Api
from tests.factories import box, run_queued_jobs
from tests.test_routes import world

__all__ = ["world"]


@pytest.fixture(autouse=True)
def no_staged_files(settings):
    """A test's rows are rolled back, so the next import has the same id and the same folder."""
    shutil.rmtree(settings.HOME / "imports", ignore_errors=True)
    yield
    shutil.rmtree(settings.HOME / "imports", ignore_errors=True)


@pytest.fixture
def api(admin, dataset):
    return Api(admin, dataset)


@pytest.fixture
def rows(world, tmp_path):
    """The world of the site's routes, with results too: a real value for every parameter."""
    dataset, admin = world["dataset"], world["admin"]
    Job.objects.filter(function="never.run", status="queued").update(status="cancelled")
    Evaluation.objects.all().delete()
    methods = [Method(detector="ft", mode=mode) for mode in ("rgb", "rgbn")]
    first, second = start_evaluations(methods, world["version"])
    run_queued_jobs()
    export = write_export(tmp_path / "gaze.csv", [("a", "scene", 20, 20, 300)])
    checked = {"sets": [{"name": "set"}], "pictures_sha256": "0" * 64}
    params = {"dataset_id": dataset.pk}
    Job.objects.filter(pk=world["check_id"]).update(result=checked, params=params)
    study = Study.objects.get()
    study.stages.create(name=scoring("FT", "rgbn"), job=second.job, evaluation=second)
    work = world["own"]["admin"]
    members.invite(dataset, Role.REVIEWER, user=admin)
    return world | {
        "export_id": world["version"].exports.get().pk,
        "gaze_id": batches.from_path(dataset, export).pk,
        "evaluation_id": first.pk,
        "result_id": first.results.get().pk,
        "first": first.pk,
        "second": second.pk,
        "old": world["number"],
        "old_id": world["mask_id"],
        "model_id": world["model"].pk,
        "user_id": world["own"]["annotator"].user_id,
        "assignment_id": work.pk,
        "slot": "dark",
        "format": "csv",
    }


@pytest.fixture
def undone():
    """Sends a request, and takes back whatever it wrote."""

    def send(api, *args, **kwargs):
        with transaction.atomic():
            response = api.send(*args, **kwargs)
            transaction.set_rollback(True)
        return response

    return send


@pytest.fixture
def zipped():
    def pack(pictures):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, pixels in pictures.items():
                archive.writestr(name, encode_png(pixels))
        return data.getvalue()

    return pack


@pytest.fixture
def white_box():
    return box() * 255
