import io

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.factories import add_sample, run_queued_jobs

RAW = np.full((4, 20, 30), 600, np.uint16)


def reference(level, bands=4):
    file = io.BytesIO()
    np.save(file, np.full((20, 30, bands), level, np.uint16))
    return SimpleUploadedFile("reference.npy", file.getvalue())


@pytest.fixture
def calibrate(client_of, admin, dataset):
    def post(sample, **fields):
        url = reverse("datasets:calibrate", args=[dataset.pk, sample.pk])
        response = client_of(admin).post(url, {"profile": ""} | fields)
        jobs = run_queued_jobs()
        sample.refresh_from_db()
        return jobs[0].error if jobs else response.text

    return post


def test_references_and_gains_change_the_values_and_not_the_stored_cube(dataset, calibrate):
    sample = add_sample(dataset, "leaf", cube=RAW)
    stored = sample.revision.spec["files"]["cube"]
    calibrate(sample, dark=reference(100), white=reference(1100), gains="1, 1, 1, 2")
    assert sample.revision.scene().spectrum(0, 0).tolist() == [0.5, 0.5, 0.5, 1]
    assert sample.revision.spec["files"]["cube"] == stored
    calibrate(sample, remove_dark="on", remove_white="on")
    assert sample.revision.spec == sample.revisions.earliest("pk").spec


def test_only_what_was_changed_spreads_to_the_cubes_like_it(dataset, calibrate):
    sample = add_sample(dataset, "a", cube=RAW, settings={"wavelengths_nm": [1, 2, 3, 400]})
    add_sample(dataset, "like", cube=RAW, settings={"scale": 0.5})
    add_sample(dataset, "unlike", cube=RAW[:3])
    calibrate(sample, wavelengths="1, 2, 3, 400", nir_band=4, all_like="on")
    settings = {
        one.name: one.revision.spec.get("cube") for one in dataset.samples.exclude(name="a")
    }
    assert settings == {"like": {"scale": 0.5, "nir_band": 3}, "unlike": None}


def test_settings_and_references_that_do_not_fit_change_nothing(dataset, calibrate):
    sample = add_sample(dataset, "leaf", cube=RAW)
    assert "2 gains for 4 bands" in calibrate(sample, gains="1, 2")
    assert "has 5 bands, and the cube 4" in calibrate(sample, white=reference(9, bands=5))
    assert sample.revisions.count() == 1
