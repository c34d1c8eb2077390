import csv
import io

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from datasets.catalogue import create_dataset
from modeling.evaluating import figures
from modeling.models import Study
from modeling.studies.catalogue import report_of
from modeling.studies.report import Results
from modeling.studies.song import Options, start_song
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.models import Job
from tests.factories import freeze, run_queued_jobs
from tests.modeling.rows import SETTINGS, add_scenes, command

SMALL = {recipe: SETTINGS[recipe] for recipe in ("cyclegan", "fcn", "dcl")}


@pytest.fixture
def target(dataset):
    for situation in ("normal", "shadow"):
        add_scenes(dataset, range(2), situation=situation)
    return freeze(dataset, "1:0:1")


def methods(table):
    return [row["method"] for row in table["rows"]]


def test_one_command_makes_the_three_tables_and_a_second_reuses_every_stage(
    photographs, target, tmp_path, admin, reviewer, client_of, monkeypatch
):
    # Drawing two dozen figures would take longer than the study. The tables' own tests draw them.
    monkeypatch.setattr(figures, "table_figure", lambda table, format: table.title.encode())
    monkeypatch.setattr(figures._Sheet, "save", lambda sheet, format: format.encode())
    sizes = [f"--set={r}.{name}={value}" for r in SMALL for name, value in SMALL[r].items()]
    result = command("study", "song", photographs, target, *sizes, "--out", tmp_path)

    first, second, third = result["tables"].values()
    assert [name for name in methods(first) if "RGBN" in name] == [
        f"{name} (RGBN)" for name in ("RC", "LRK", "CWS", "FT", "DCL", "SOD16s+", "SOD8s+")
    ]
    assert methods(second)[:3] == ["FCN16s (RGB)", "FCN16s (RGBN)", "SOD16s (RGB²)"]
    assert methods(third)[-6::2] == ["VGG8s (RGB²)", "SOD8s (RGB²)", "SOD8s+ (RGB²)"]
    assert not any(row["marks"] for table in (first, second, third) for row in table["rows"])
    assert "(1 image, situation shadow)" in result["by_situation"]["shadow"]["table-2"]["title"]
    assert target.hash in (tmp_path / "table-3.tex").read_text()
    assert r"\caption{Table" not in (tmp_path / "table-3.tex").read_text()
    assert "situation shadow" in (tmp_path / "shadow-table-1.svg").read_text()
    assert (tmp_path / "shadow-pr.pdf").read_bytes() == b"pdf"

    study = Study.objects.get()
    stages = {stage.name: stage for stage in study.stages.all()}
    tuned, gan = (stages[f"Train {name}"].run.trained for name in ("SOD8s+ fine-tuned", "CycleGAN"))
    ancestors = [stages[f"Train {name}"].run.trained for name in ("SOD8s+", "SOD8s")]
    assert set(tuned.lineage()) == {tuned, *ancestors, gan}
    assert stages["Score SOD8s+ (RGBN)"].evaluation.overall["mae"] == second["rows"][-1]["MAE"]
    assert stages["Score SOD8s+ fine-tuned (RGBN)"].evaluation.label == (
        f"SOD8s+ fine-tuned {tuned} (RGBN)"
    )

    jobs = Job.objects.count()
    again = command("study", "song", photographs, "--target", target, *sizes)
    assert (again["reused"], again["tables"]) == (again["stages"], result["tables"])
    assert Job.objects.count() == jobs + 1

    page = client_of(admin).get(study.get_absolute_url(), {"situation": "shadow"})
    assert "Table 3" in page.text and "data-chart" in page.text
    heights = [curve.summary["max_f_pr"] for curve in page.context["report"].curves]
    assert heights == sorted(heights, reverse=True), "so that the page draws the best"
    file = study.get_absolute_url() + "?export=table-1.csv"
    rows = list(csv.reader(io.StringIO(client_of(admin).get(file).content.decode("utf-8-sig"))))
    assert (len(rows), rows[1][0]) == (15, "RC (RGB)")
    assert client_of(reviewer).get(file).status_code == 404, "they have no part in the source"


def test_the_papers_protocol_is_marked_and_a_stopped_study_carries_on(photographs, admin):
    field = create_dataset("field", user=admin)
    add_scenes(field, range(2))
    target = freeze(field, "0:0:1")
    options = Options(transductive=True, baselines=False, settings=SMALL)
    study = start_song(photographs, target, options, user=admin)
    lifecycle.cancel(study.job)
    assert not run_queued_jobs()
    lifecycle.retry(study.job)
    assert not any(job.error for job in run_queued_jobs())

    marks = {
        stage.name: [mark.label for mark in stage.evaluation.marks]
        for stage in study.stages.exclude(evaluation=None)
    }
    assert marks["Score FCN8s (RGB)"] == []
    assert marks["Score SOD8s (RGBN)"] == marks["Score SOD8s+ (RGBN)"] == ["transductive"]
    assert "no Table 3" in study.job.log.last().text
    study.job.status = "cancelled"
    assert b"had not finished" in report_of(Results(study)).write("table-2.tex")


def test_a_failed_stage_fails_the_study_with_its_cause(photographs, target, monkeypatch):
    def no_memory(*arguments, **options):
        raise UserError("Out of memory.")

    for trainer in ("train_cyclegan", "train_fcn"):
        monkeypatch.setattr(f"modeling.jobs.train.{trainer}", no_memory)
    study = start_song(photographs, target, Options(baselines=False))
    run_queued_jobs()
    study.job.refresh_from_db()
    assert study.job.status == "failed"
    assert "Train cyclegan on photographs@1 → orchard@1 failed: Out of memory." in study.job.error


def test_what_cannot_finish_is_refused_before_it_starts(photographs, target, reviewer):
    rgb = create_dataset("rgb")
    add_scenes(rgb, [1, 2], "rgb")
    for versions, options, reason in (
        ((target, target), Options(), "must differ"),
        ((target, photographs), Options(), "no test samples"),
        ((photographs, freeze(rgb, "1:0:1")), Options(), "no NIR view"),
        ((photographs, target), Options(preset="huge"), "no preset"),
        ((photographs, target), Options(settings={"fcn": {"steps": 0}}), "Steps must be"),
        ((photographs, target), Options(settings={"fcn": {"stride": 8}}), "both strides"),
    ):
        with pytest.raises(UserError, match=reason):
            start_song(*versions, options)
    with pytest.raises(PermissionDenied):
        start_song(photographs, target, Options(), user=reviewer)
    assert not Study.objects.exists()


def test_the_form_opens_ready_and_estimates_without_starting(photographs, target, admin, client_of):
    client, url = client_of(admin), reverse("modeling:new_study", args=[target.dataset_id, "song"])
    values = {field.name: field.value() or 0 for field in client.get(url).context["form"]}
    del values["transductive"]
    trial, paper = (
        client.post(url, values | {"preset": preset}, headers={"HX-Request": "true"}).context[
            "estimate"
        ]
        for preset in ("trial", "paper")
    )
    assert paper.seconds > 100 * trial.seconds and paper.bytes > trial.bytes
    assert not Study.objects.exists()
    assert (
        client.post(url, values).url
        == Study.objects.get(source=photographs, version=target).get_absolute_url()
    )
