from dataclasses import replace

import numpy as np
import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from datasets import truth
from datasets.catalogue import create_dataset
from datasets.imaging.duplicates import fingerprint
from datasets.models import Mask, Revision
from modeling.detectors import DETECTORS, Detector
from modeling.evaluating.launch import start_evaluation, start_evaluations
from modeling.evaluating.leaderboard import latest_on
from modeling.evaluating.methods import Method, stored_map
from modeling.jobs import evaluate as jobs
from modeling.metrics.fixations import score_fixations
from modeling.metrics.objects import score_image, summarise
from modeling.models import Evaluation, Run
from msod_site.errors import UserError
from msod_site.jobs import foreground, lifecycle
from tests.factories import add_sample, box, freeze, run_queued_jobs
from tests.modeling.evaluating.support import FT, gaze_at, marks_of
from tests.modeling.rows import add_scenes, evaluate, train
from tests.modeling.support import HEIGHT, WIDTH, generated


@pytest.fixture
def predicted(monkeypatch):
    """The scenes that detectors were run on."""
    predict, scenes = Detector.predict, []

    def counting(self, scene):
        scenes.append(scene)
        return predict(self, scene)

    monkeypatch.setattr(Detector, "predict", counting)
    return scenes


def rescored(results):
    return summarise(
        score_image(stored_map(r.sha256), r.entry.ground_truth.mask.labels()) for r in results
    ).numbers()


def test_scores_are_those_of_the_stored_maps_overall_and_by_situation(model, version):
    evaluation = evaluate(model, version)
    results = list(evaluation.results.all())
    assert {result.entry.subset for result in results} == {"test"}
    assert (len(results), evaluation.marks) == (4, [])
    shadow = [result for result in results if result.entry.tags["situation"] == "shadow"]
    by_situation = evaluation.by_tag["situation"]
    for stored, expected in ((evaluation.overall, results), (by_situation["shadow"], shadow)):
        numbers = rescored(expected)
        assert {key: stored[key] for key in numbers} == pytest.approx(numbers)
    low, high = evaluation.overall["intervals"]["mae"]
    assert low < evaluation.overall["mae"] < high
    assert evaluation.scores().values("max_f").mean() == pytest.approx(evaluation.overall["max_f"])


def test_unlabelled_test_samples_are_counted_and_not_scored(dataset):
    add_scenes(dataset, [1, 2])
    add_scenes(dataset, [8], labelled=False)
    evaluation = evaluate(FT, freeze(dataset, "0:0:1", unlabelled=True))
    assert (evaluation.overall["images"], evaluation.job.result["unlabelled"]) == (2, 1)


def test_samples_with_only_fixations_get_only_fixation_scores(dataset):
    add_scenes(dataset, [1])
    add_scenes(dataset, [2, 3], labelled=False)
    for seed in (2, 3):
        gaze_at(dataset.samples.get(name=f"normal{seed}"), generated(seed).mask)
    evaluation = evaluate(FT, freeze(dataset, "0:0:1", unlabelled=True))
    counts = evaluation.overall["counts"]
    assert [counts[key] for key in ("mae", "mask_nss", "nss", "shuffled_auc")] == [1, 1, 2, 2]
    assert evaluation.overall["mask_shuffled_auc"] is None
    result = evaluation.results.get(entry__name="normal2")
    gaze = result.entry.fixations
    density = gaze.density((HEIGHT, WIDTH))
    expected = score_fixations(stored_map(result.sha256), *gaze.points().pixels(), density)
    assert result.scores == pytest.approx(
        expected | {"shuffled_auc": result.scores["shuffled_auc"]}
    )


def test_asking_again_gives_the_same_evaluation_and_a_command_follows_it(version, predicted):
    queued = start_evaluation(FT, version)
    assert queued.label == "FT (RGBN)"
    assert start_evaluation(replace(FT, mode="rgbn"), version) == queued
    for _ in ("under way", "done"):
        again = start_evaluation(FT, version, foreground=True)
        assert (again, foreground.run(again.job)["images"], len(predicted)) == (queued, 4, 4)


def test_a_new_version_predicts_new_images_and_rescores_changed_masks(dataset, predicted):
    add_scenes(dataset, range(3))
    before = evaluate(FT, freeze(dataset, "0:0:1")).scores()
    add_scenes(dataset, [3])
    mask = truth.store_mask(dataset.samples.get(name="normal0"), box(60, 80), Mask.Origin.DRAWN)
    truth.set_ground_truth(mask, "corrected")
    evaluation = evaluate(FT, freeze(dataset, "0:0:1"))
    after = evaluation.scores().named(before.names)
    assert len(predicted) == 4
    assert list(before.values("mae") == after.values("mae")) == [False, True, True]
    assert (before.values("mask_shuffled_auc") != after.values("mask_shuffled_auc")).all()
    assert "Reusing 2 of 4 results." in evaluation.job.log.values_list("text", flat=True)
    evaluate(replace(FT, mode="rgb"), evaluation.version)
    assert len(predicted) == 8


def test_a_detector_whose_code_changed_is_run_again(version, predicted, monkeypatch):
    before = evaluate(FT, version)
    monkeypatch.setitem(DETECTORS, "ft", replace(DETECTORS["ft"], revision=1000))
    after = evaluate(FT, version)
    assert (latest_on(version), len(predicted)) == ([after], 8)
    assert after != before


def test_a_large_evaluation_is_split_and_a_retry_repeats_no_image(version, monkeypatch):
    predict, calls = Detector.predict, []

    def failing_once(self, scene):
        calls.append(scene)
        if len(calls) == 2:
            raise UserError("The disk went away.")
        return predict(self, scene)

    monkeypatch.setattr(Detector, "predict", failing_once)
    monkeypatch.setattr(jobs, "IMAGES_PER_PART", 4)
    evaluation = start_evaluation(FT, version, subsets=["train", "test"])
    whole = run_queued_jobs()[-1]
    assert (whole, whole.children.count()) == (evaluation.job, 2)
    assert "The disk went away." in whole.error
    assert whole.evaluation.overall is None
    lifecycle.retry(whole)
    whole = run_queued_jobs()[-1]
    assert (whole.result["images"], len(calls)) == (8, 9)
    assert whole.result["max_f"] == pytest.approx(rescored(evaluation.results.all())["max_f"])


def test_near_duplicates_of_what_an_ancestor_learned_from_mark_the_result(photographs, dataset):
    parent = train("quick", photographs)
    add_scenes(dataset, [20, 21])
    child = train("quick", freeze(dataset, "1:0:0"), start=parent)
    other = create_dataset("other")
    add_scenes(other, [30])
    made = generated(10)
    add_sample(other, "copy", rgb=(made.rgb * 0.95).astype(np.uint8), mask=made.mask)
    for revision in Revision.objects.all():  # as an import would
        revision.fingerprints = [fingerprint(revision.scene().rgb()).hex()]
        revision.save()
    evaluation = evaluate(child, freeze(other, "0:0:1"))
    assert marks_of(evaluation) == evaluation.job.result["marks"] == ["seen in training"]
    assert [str(result) for result in evaluation.results.filter(seen=True)] == ["copy"]


def test_a_model_that_saw_the_test_images_unlabelled_is_transductive(photographs, version):
    model = train("quick", photographs)
    Run.objects.filter(trained=model).update(target=version)
    model.run.refresh_from_db()
    assert marks_of(evaluate(model, version)) == []
    Run.objects.filter(trained=model).update(transductive=True)
    assert marks_of(evaluate(Method(model=model, mode="rgb"), version)) == ["transductive"]


def test_a_purge_flags_the_result_and_lets_it_be_made_again(version):
    before = evaluate(FT, version)
    version.purged_at = timezone.now()
    version.save()
    assert marks_of(Evaluation.objects.get()) == ["purged"]
    assert evaluate(FT, version) != before


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        (Method(detector="best"), "no detector called"),
        (Method(detector="dcl"), "Train it"),
        (Method(detector="ft", mode="spectral"), "It has: auto, rgb, rgbn"),
        (Method(detector="ft", mode="rgbn"), "normal1: .* needs a NIR view"),
        (Method(), "Choose one"),
    ],
)
def test_one_refused_method_starts_none(dataset, method, reason):
    add_scenes(dataset, [1], "rgb")
    with pytest.raises(UserError, match=reason):
        start_evaluations([FT, method], freeze(dataset, "0:0:1"))
    assert not Evaluation.objects.exists()


def test_starting_needs_the_admin_role_and_something_to_score(version, reviewer):
    with pytest.raises(PermissionDenied):
        start_evaluation(FT, version, user=reviewer)
    with pytest.raises(UserError, match="has no val samples"):
        start_evaluation(FT, version, subsets=["val"])


def test_a_fitted_detector_is_named_and_has_not_seen_the_validation_subset(photographs):
    fitted = train("fit", photographs, {"detector": "lrk"})
    held_out, seen = (evaluate(fitted, photographs, subsets=[each]) for each in ("val", "train"))
    assert held_out.label == f"LRK {fitted} (RGB)"
    assert (marks_of(held_out), marks_of(seen)) == ([], ["seen in training"])


def test_freezing_a_pseudo_nir_dataset_again_keeps_its_translators_mark(photographs, version):
    translator = train("cyclegan", photographs, target=version, transductive=True)
    model = train("quick", freeze(translator.pseudo_versions.get().dataset, "1:0:0"))
    assert model.run.job.result["transductive"]
    assert marks_of(evaluate(model, version)) == ["transductive"]
