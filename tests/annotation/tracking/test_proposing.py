import numpy as np
import pytest
from django.urls import reverse

from annotation import campaigns, queue, review
from annotation.editor import tasks
from annotation.models import Item
from annotation.tracking import observers, proposing
from annotation.tracking.choices import Rule
from annotation.tracking.objects import Gaze
from msod_site.errors import UserError
from tests.annotation.assist.tiny import save_tiny_sam
from tests.annotation.gaze.looks import fixations
from tests.annotation.team import label_next
from tests.annotation.tracking.study import FIRST, SECOND, TWO_OBJECTS, fresh, gaze_turn
from tests.factories import add_sample, run_queued_jobs, set_fixations


def test_a_mask_from_gaze_becomes_ground_truth_only_through_review(scene, bring, propose, reviewer):
    bring()
    assert propose()["proposed"] == 1
    assert fresh(scene).ground_truth == scene.ground_truth
    truth = review.pick(gaze_turn(scene), reviewer)
    assert (truth.method, truth.mask.labels().tolist()) == ("from gaze", FIRST.tolist())
    assert "1 of 2 objects, with 80%" in truth.note
    assert propose()["unchanged"] == 1
    propose(percent=90)  # From the objects as they were before gaze chose among them.
    assert (gaze_turn(scene).mask.labels() == TWO_OBJECTS).all()


def test_a_rejected_mask_frees_its_sample(dataset, scene, bring, propose):
    bring()
    propose()
    assert not campaigns.candidates(dataset, "")
    review.reject_gaze(gaze_turn(scene))
    assert list(campaigns.candidates(dataset, "")) == [scene]
    assert not campaigns.listed(dataset)


def test_gaze_votes_as_one_more_rater_and_takes_nobodys_place(dataset, team, bring, propose):
    sample = add_sample(dataset, "scene")
    campaign = campaigns.create_campaign(dataset, raters=2, accept_from=0)
    bring()
    label_next(campaign, team[0], TWO_OBJECTS)
    with pytest.raises(UserError, match="being labelled"):
        propose()
    propose(mode="rater")
    run_queued_jobs()
    assert campaign.items.get().state == Item.State.LABELLING
    label_next(campaign, team[1], SECOND)
    run_queued_jobs()
    truth = fresh(sample).ground_truth
    assert truth.inputs.count() == 3
    assert ((truth.mask.labels() > 0) == (TWO_OBJECTS > 0)).all()


def test_a_dataset_run_says_what_it_skipped_and_where_gaze_missed(dataset, scene, propose):
    set_fixations(scene, fixations(("a", 10, 10, 100), ("b", 60, 2, 900)), 2)
    set_fixations(add_sample(dataset, "bare"), fixations(("a", 10, 10, 100)), 2)
    result = propose("regions")
    assert (result["proposed"], result["skipped"], result["mostly_background"]) == (1, 1, 1)
    assert gaze_turn(scene).item.reason == "Most gaze fell on no object."
    assert "bare was skipped. It has no drawn mask" in dataset.jobs.get().log.first().text
    observers.leave_out(dataset, "b")
    assert propose("regions")["mostly_background"] == 0


def test_superpixels_find_an_object_with_no_model_and_no_drawing(dataset, bring, propose):
    rgb = np.where(TWO_OBJECTS[..., None] > 0, (220, 60, 40), (40, 90, 60)).astype(np.uint8)
    sample = add_sample(dataset, "scene", rgb=rgb, nir=None)
    bring()
    propose("superpixels")
    assert (gaze_turn(sample).mask.labels() == FIRST).all()


def test_sams_objects_are_kept_until_the_fixations_change(scene, bring, tmp_path, monkeypatch):
    monkeypatch.setenv("MSOD_WEIGHTS", str(save_tiny_sam(tmp_path).parent))
    monkeypatch.setattr("annotation.gaze.clusters._is_backdrop", lambda *_: False)  # Untrained.
    bring()
    proposing.start_finding(scene, None)
    assert [job.error for job in run_queued_jobs()] == [""]
    assert Gaze.on(fresh(scene), []).ranking(Rule("sam")).objects
    with pytest.raises(UserError, match="SAM has not looked"):
        Gaze.on(fresh(scene), ["O01"]).ranking(Rule("sam"))


def test_gaze_is_withheld_from_raters_unless_the_campaign_shows_it(
    dataset, bring, annotator, reviewer, client_of
):
    sample = add_sample(dataset, "scene")
    bring()
    campaign = campaigns.create_campaign(dataset, members=[reviewer])

    def get(user, name):
        return client_of(user).get(reverse(name, args=[dataset.pk, sample.pk]))

    def offered():
        return tasks.describe(queue.upcoming(campaign, annotator, 1)[0])["gaze"]

    assert not offered()
    for user in (annotator, reviewer):
        assert get(user, "annotation:gaze_heat").status_code == 403
        assert get(user, "annotation:gaze_scanpaths").status_code == 403
        assert "data-gaze" not in get(user, "datasets:sample").text
    assert "Labelling is blind" in get(reviewer, "annotation:gaze_sample").text
    campaigns.update_campaign(campaign, show_gaze=True)
    assert offered()
    assert len(get(annotator, "annotation:gaze_scanpaths").json()["observers"]) == 2
