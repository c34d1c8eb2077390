"""What an installation says of its data, worked out afresh by today's code."""

import json

import pytest
from django.db import transaction
from django.test import Client

from annotation.models import Submission
from annotation.models.gaze import Viewing
from datasets import truth
from datasets.formats.exports import contents
from datasets.models import Sample, Version
from datasets.versions import manifest
from modeling.catalogue import open_model
from modeling.models import Evaluation, TrainedModel
from msod_site.accounts.models import User
from tests.factories import PASSWORD


def _sample(sample):
    return {
        "name": sample.name,
        "kind": sample.kind,
        "tags": sample.tags,
        "spectrum": " ".join(f"{value:.3g}" for value in sample.revision.scene().spectrum(5, 5)),
        "fixations": len(sample.fixations.points()) if sample.fixations else 0,
        "history": [
            f"{each.created_at.isoformat()} {each.method} by {each.created_by}, from "
            f"{each.inputs.count()} masks: {each.mask.labels().sum()} px"
            for each in truth.history(sample)
        ],
    }


def _hash(version):
    return contents.version_hash(
        contents.record(
            entry.name,
            entry.subset,
            entry.revision.spec,
            entry.ground_truth.mask.sha256,
            entry.tags,
            entry.fixations and (entry.fixations.frozen_sha256, entry.fixations.sigma),
        )
        for entry in manifest.entries_of(version)
    )


def tell():
    version, evaluation = Version.objects.get(), Evaluation.objects.get()
    model, samples = TrainedModel.objects.get(), list(Sample.objects.order_by("name"))
    assert _hash(version) == version.hash
    assert evaluation.scores().score("max_f") == pytest.approx(evaluation.overall["max_f"])
    admin, client = User.objects.get(username="admin"), Client(SERVER_NAME="localhost")
    with transaction.atomic():
        assert admin.check_password(PASSWORD)
        client.force_login(admin)
        for row in (version.dataset, version, evaluation, model.run, *samples):
            assert client.get(row.get_absolute_url()).status_code == 200, row
        transaction.set_rollback(True)
    facts = {
        "hash": version.hash,
        "samples": list(map(_sample, samples)),
        "submissions": Submission.objects.count(),
        "viewings": {str(each): each.rows().tolist() for each in Viewing.objects.all()},
        "predicted": [round(open_model(model).predict(s.revision.scene()).mean()) for s in samples],
        "audit": version.dataset.audit.count(),
        "mae": evaluation.overall["mae"],
    }
    print(json.dumps(facts))
