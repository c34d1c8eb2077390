import pytest

from datasets.formats.masks import decode_mask
from modeling.launch import start_evaluation
from modeling.metrics.objects import score_image, summarise
from modeling.training.saliency import SaliencyModel
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.storage import blobs
from tests.factories import freeze, run_queued_jobs
from tests.modeling.rows import add_scenes, evaluate


def rescored(results):
    return summarise(
        score_image(decode_mask(blobs.read_bytes(r.sha256)), r.entry.ground_truth.mask.labels())
        for r in results
    ).numbers()


def test_scores_are_those_of_the_stored_maps_overall_and_by_situation(model, version):
    evaluation = evaluate(model, version)
    results = list(evaluation.results.all())
    assert {result.entry.subset for result in results} == {"test"}
    assert (len(results), evaluation.seen) == (4, 0)
    shadow = [result for result in results if result.entry.tags["situation"] == "shadow"]
    by_situation = evaluation.by_tag["situation"]
    for stored, expected in ((evaluation.overall, results), (by_situation["shadow"], shadow)):
        numbers = rescored(expected)
        assert {key: stored[key] for key in numbers} == pytest.approx(numbers)


def test_unlabelled_test_samples_are_counted_and_not_scored(model, dataset):
    add_scenes(dataset, [8, 9], labelled=False)
    evaluation = evaluate(model, freeze(dataset, "0:0:1", unlabelled=True))
    assert (evaluation.overall["images"], evaluation.job.result["unlabelled"]) == (8, 2)


def test_test_images_that_the_model_learned_from_are_counted(model, dataset):
    assert evaluate(model, freeze(dataset, "0:0:1")).job.result["seen_in_training"] == 4


def test_a_second_attempt_predicts_only_what_the_first_did_not(model, version, monkeypatch):
    predict, calls = SaliencyModel.predict, []

    def failing_once(self, scene):
        calls.append(scene)
        if len(calls) == 3:
            raise UserError("The disk went away.")
        return predict(self, scene)

    monkeypatch.setattr(SaliencyModel, "predict", failing_once)
    start_evaluation(model, version)
    [job] = run_queued_jobs()
    assert job.evaluation.overall is None
    lifecycle.retry(job)
    [job] = run_queued_jobs()
    assert (job.result["images"], len(calls)) == (4, 5)
