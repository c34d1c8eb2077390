"""Runs, evaluations and studies, as a script would use them."""

import pytest

from tests.api.client import file
from tests.factories import add_sample, box, freeze, run_queued_jobs


@pytest.fixture
def version(dataset):
    for name, situation in zip("abcd", ["normal", "shadow"] * 2, strict=True):
        add_sample(dataset, name, mask=box(), tags={"situation": situation})
    return freeze(dataset, members={"a": "train", "b": "test", "c": "test", "d": "test"})


def test_a_run_is_estimated_started_cancelled_and_retried(api, version):
    asked = {"source": "Orchard@1", "settings": {"backbone": "scratch", "size": 56, "seed": 3}}
    assert api.estimate_run(asked)["seconds"] > 0 and api.list_runs()["count"] == 0
    run = api.start_run(asked)
    assert (run["source_hash"], run["settings"]["size"], run["model"]) == (version.hash, 56, None)
    job = {"job_id": run["job"]["id"]}
    assert "None is running" in api.get_job(**job)["obstacle"]
    assert [api.cancel_job(**job)["status"], api.retry_job(**job)["status"]] == [
        "cancelled",
        "queued",
    ]
    assert api.list_runs(version=1)["count"] == 1
    for settings in ({"size": 57}, {"size": [1]}, {"backbone": [1]}, {"bands": True}, {"x": 1}):
        assert api.refusal("start_run", asked | {"settings": settings})


def test_what_one_does_not_administer_can_not_be_named(api, version, outsider):
    elsewhere = outsider.memberships.get().dataset
    add_sample(elsewhere, "a", mask=box())
    freeze(elsewhere, "1:0:0")
    assert "no version" in api.refusal("start_run", {"source": "elsewhere@1"})
    assert "with its number" in api.refusal("start_run", {"source": "orchard"})
    assert "no model" in api.refusal("start_run", {"source": "orchard@1", "start_id": 7})


def test_uploaded_maps_outrank_a_detector(api, version, zipped, white_box):
    archive = file("maps.zip", zipped({f"{name}.png": white_box for name in "bcd"}))
    api.upload_maps(form={"archive": archive, "name": "Oracle"}, number=1)
    api.start_evaluations({"methods": [{"detector": "ft"}]}, number=1)
    assert "no results" in api.refusal("export_leaderboard", number=1, name="pr", format="csv")
    run_queued_jobs()
    best, other = api.get_leaderboard(number=1, metric="mae", tag="situation:shadow")["ranking"]
    assert (best["evaluation"]["label"], best["scores"]["mae"]) == ("Oracle", 0)
    assert "shadow" in api.refusal("get_leaderboard", number=1, tag="situation:light")
    assert "no nss" in api.refusal("get_leaderboard", number=1, metric="nss")
    pair = {"number": 1, "first": other["evaluation"]["id"], "second": best["evaluation"]["id"]}
    test = api.compare_methods(**pair)["tests"]["mae"]
    assert test["difference"] == pytest.approx(-other["evaluation"]["scores"]["mae"])
    assert api.list_gains(**pair, tag="situation:shadow")["count"] == 2
    errors = [
        each["scores"]["mae"] for each in api.list_results(evaluation_id=pair["first"])["items"]
    ]
    assert errors == sorted(errors, reverse=True) and len(errors) == 3
    assert version.hash.encode() in api.export_leaderboard(
        number=1, name="leaderboard", format="tex"
    )
    api.delete_maps(maps_id=best["evaluation"]["maps_id"])
    assert api.list_evaluations()["count"] == 1


def test_a_study_is_estimated_and_started(api, version):
    both = {"source": "orchard@1", "target": "orchard@1"}
    assert api.estimate_song_study(both)["seconds"] > 0
    study = api.start_martinez_study({"version": 1})
    assert api.get_study(study_id=study["id"])["study"]["job"]["status"] == "queued"
