import numpy as np
import pytest
from django.core.management import CommandError
from django.urls import reverse

from datasets.formats.fixations import Fixations
from datasets.versions.manifest import find_version
from modeling.models import Study
from tests.factories import add_sample, freeze, run_queued_jobs, set_fixations
from tests.modeling.rows import add_scenes, command, train
from tests.modeling.support import generated


def look_at_the_object(sample, rng):
    """Three simulated observers."""
    rows, columns = np.nonzero(sample.ground_truth.mask.labels())
    picks = rng.integers(len(rows), size=12)
    observers, times = np.repeat(["P1", "P2", "P3"], 4), np.arange(12) * 300.0
    points = Fixations(
        observers, columns[picks] + 0.5, rows[picks] + 0.5, times, np.full(12, 250.0)
    )
    set_fixations(sample, points, 3)


def press_the_button(client, dataset):
    """The report of the study that the untouched form starts."""
    url = reverse("modeling:new_study", args=[dataset.pk, "martinez"])
    page = client.post(url, {"version": client.get(url).context["form"]["version"].value()}).url
    assert not any(job.error for job in run_queued_jobs())
    return client.get(page).context["report"]


def test_the_button_scores_five_models_in_three_forms_on_masks_and_gaze(dataset, admin, client_of):
    for seed in range(3):
        made = generated(seed, "similar")
        bands = np.linspace(0, len(made.cube) - 1, 8).astype(int)
        settings = {"wavelengths_nm": [made.wavelengths_nm[band] for band in bands]}
        sample = add_sample(
            dataset, f"cube{seed}", cube=made.cube[bands], settings=settings, mask=made.mask
        )
        look_at_the_object(sample, np.random.default_rng(seed))
    freeze(dataset)
    report = press_the_button(client_of(admin), dataset)

    tables = report.tables
    assert list(tables) == [
        "table-1-masks",
        "control-masks",
        "table-1-fixations",
        "control-fixations",
    ]
    table = tables["table-1-fixations"]
    assert "(3 images)" in table.title
    rows = {row.label: row.cells for row in table.rows}
    assert len(rows) == 5 * 3 + 2

    stages = Study.objects.get().stages
    rgb, spectral = (
        stages.get(name=f"Score ITTI ({form})").evaluation.scores() for form in ("RGB", "spectral")
    )
    *_, nss, gain, information = rows["ITTI (spectral)"]
    before, after = rgb.values("nss").mean(), spectral.values("nss").mean()
    assert (nss.value, nss.deviation) == pytest.approx((after, spectral.values("nss").std(ddof=1)))
    assert gain.value == (pytest.approx(after / before - 1) if before > 0 else None)
    assert information.value == pytest.approx((spectral.values("ig") - rgb.values("ig")).mean())
    printed = report.as_json()["table-1-fixations"]["rows"][5]
    assert (printed["NSS Score SD"], printed["IG interval"]) == (
        nss.deviation,
        information.interval,
    )


def test_the_button_scores_a_real_cube_against_its_mask(real_data, dataset, admin, client_of):
    command("ingest", real_data / "cubes" / "mat_v5_mask_gulfport", "--dataset", dataset.name)
    (entry,) = find_version(command("freeze", dataset.name)["version"]).entries.all()
    assert np.count_nonzero(entry.ground_truth.mask.labels()) == 60

    tables = press_the_button(client_of(admin), dataset).as_json()
    assert list(tables) == ["table-1-masks", "control-masks"]
    rows = tables["table-1-masks"]["rows"]
    assert len(rows) == 5 * 3 + 2
    assert all(row["AUC Score"] > 0.5 and row["NSS Score"] > 0 for row in rows)
    assert {row["sAUC Score"] for row in rows} == {None}, "it needs a second image"


def test_it_refuses_an_lds_that_was_fitted_without_the_extra_bands(photographs, version):
    with pytest.raises(CommandError, match="fitted on RGB images alone"):
        command("study", "martinez", version, "--lds", train("fit", photographs))
    assert not Study.objects.exists()


def test_it_refuses_samples_with_only_three_bands(dataset):
    add_scenes(dataset, [1], "rgb")
    with pytest.raises(CommandError, match="normal1 in orchard@1 has only three bands"):
        command("study", "martinez", freeze(dataset))
