"""Campaigns, blind labelling, review, imported labels and gaze, as a script would use them."""

import json

import numpy as np
import pytest
from django.urls import reverse

from annotation.editor import runs
from datasets.formats.images import encode_png
from datasets.formats.masks import decode_mask
from tests.annotation.gaze.looks import write_export
from tests.api.client import Api, file
from tests.factories import add_sample, box, freeze, run_queued_jobs


@pytest.fixture
def drawer(annotator, dataset):
    return Api(annotator, dataset)


@pytest.fixture
def judge(reviewer, dataset):
    return Api(reviewer, dataset)


def as_png(labels, **more):
    return {"mask": file("mask.png", encode_png(labels * 255)), **more}


def label(api, campaign, labels):
    (work,) = api.take_assignments(campaign_id=campaign["id"])["assignments"]
    return work, api.submit_mask(form=as_png(labels, seconds=4), assignment_id=work["id"])


def test_masks_are_submitted_sent_back_and_accepted(api, drawer, judge, dataset, admin):
    here = {"sample_id": add_sample(dataset, "a").pk}
    campaign = api.create_campaign({"raters": 2, "user_ids": [admin.pk], "accept_from": None})
    assert drawer.list_my_campaigns()["items"][0]["left"] == 1
    work, _ = label(drawer, campaign, box(left=30))
    label(api, campaign, box())
    run_queued_jobs()
    assert [each["name"] for each in judge.list_review_items()["items"]] == ["a"]
    looked = judge.get_review(**here)
    pins = [{"x": 3, "y": 4, "text": "Too far right"}]
    judge.send_back({"seen": looked["seen"], "rater_id": work["id"], "comments": pins}, **here)
    assert drawer.list_my_assignments(status="returned")["items"][0]["comments"] == pins
    label(drawer, campaign, box())
    run_queued_jobs()
    stale = {"seen": looked["seen"], "method": "union"}
    assert "changed while" in judge.refusal("accept_mask", stale, **here)
    settled = judge.accept_mask(stale | {"seen": judge.get_review(**here)["seen"]}, **here)
    assert np.array_equal(
        decode_mask(judge.get_mask_labels(mask_id=settled["truth"]["mask_id"])), box()
    )
    assert judge.get_quality(campaign_id=campaign["id"])["situations"][-1]["iou"] == 1

    correction = judge.start_correction({"seen": settled["seen"]}, **here)
    judge.submit_mask(form=as_png(box(size=9)), assignment_id=correction["id"])
    withdrawn = judge.withdraw_ground_truth({"seen": judge.get_review(**here)["seen"]}, **here)
    judge.restore_ground_truth(
        {"seen": withdrawn["seen"], "truth_id": settled["truth"]["id"]}, **here
    )
    methods = [each["method"] for each in judge.list_ground_truth(**here)["items"]]
    assert methods == ["union", "withdrawn", "corrected", "union"]


def test_the_editor_opens_what_a_script_submitted(api, drawer, dataset, annotator, client_of):
    add_sample(dataset, "a")
    (work,) = drawer.take_assignments(campaign_id=api.create_campaign()["id"])["assignments"]
    own = {"assignment_id": work["id"]}
    drawer.save_draft(form=as_png(box(size=5)), **own)
    assert np.array_equal(decode_mask(drawer.get_draft(**own)), box(size=5))
    assert "64×48, not 48×64" in drawer.refusal("submit_mask", form=as_png(box().T), **own)
    assert "x.png" in drawer.refusal("submit_mask", form={"mask": file("x.png", b"no")}, **own)
    for _ in range(2):
        drawer.submit_mask(form=as_png(box(), note="Sure"), **own)
    assert [each["note"] for each in drawer.list_submissions(**own)["items"]] == ["Sure"]
    task = client_of(annotator).get(
        reverse("annotation:editor_task", args=[dataset.pk, work["id"]])
    )
    assert task.json()["draft"]["runs"] == runs.encode(box())
    drawer.tag_assignment({"scene": "indoor"}, **own)
    assert drawer.get_assignment(**own)["tags"] == {"scene": "indoor"}
    assert "submitted" in drawer.refusal("skip_assignment", {"reason": "Blurred"}, **own)


def test_labelling_is_blind(api, drawer, judge, dataset, reviewer):
    sample = add_sample(dataset, "a", mask=box())
    here, mask = {"sample_id": sample.pk}, {"mask_id": sample.ground_truth.mask_id}
    freeze(dataset, "0:0:1")
    (scored,) = api.start_evaluations({"methods": [{"detector": "ft"}]}, number=1)["evaluations"]
    run_queued_jobs()
    campaign = api.create_campaign({"filter": {}, "user_ids": [reviewer.pk]})
    _, own = label(drawer, campaign, box())
    assert drawer.get_mask(mask_id=own["mask_id"])
    for blind in (drawer, judge):
        for shown in (blind.get_sample(**here), blind.list_samples()["items"][0]):
            assert (shown["withheld"], shown["mask_id"]) == (True, None)
        blind.refusal("get_mask_labels", status=403, **mask)
    drawer.refusal("list_samples", truth="yes", status=403)
    assert drawer.get_dataset()["labelled"] is None
    for operation in ("get_review", "list_ground_truth", "rank_objects"):
        judge.refusal(operation, status=403, **here)
    judge.refusal("accept_mask", {"seen": ""}, status=403, **here)
    assert judge.list_entries(number=1)["items"][0]["mask_id"] is None
    assert judge.list_results(evaluation_id=scored["id"])["count"] == 0
    assert judge.list_review_items(show="begun")["count"] == judge.get_statistics()["labelled"] == 0

    assert judge.give_up_labelling(**here)["raters"][0]["mask_id"] == own["mask_id"]
    assert judge.take_assignments(campaign_id=campaign["id"]) == {"assignments": []}


def test_labels_from_another_tool_become_ground_truth(api, dataset):
    sample = add_sample(dataset, "a")
    shape = {"label": "cat", "shape_type": "rectangle", "points": [[16, 12], [35, 31]]}
    drawn = {"imagePath": "a.png", "imageHeight": 48, "imageWidth": 64, "shapes": [shape]}
    check = api.check_labels(form={"files": file("a.json", json.dumps(drawn).encode())})
    run_queued_jobs()
    (found,) = api.get_job(job_id=check["id"])["result"]["sets"]
    assert api.list_label_pictures(job_id=check["id"], set=found["name"])["count"] == 1
    api.import_labels({"classes": ["cat"]}, job_id=check["id"])
    run_queued_jobs()
    mask = api.get_mask_labels(mask_id=api.get_sample(sample_id=sample.pk)["mask_id"])
    assert np.array_equal(decode_mask(mask), box())


def test_gaze_is_imported_made_a_mask_and_purged(api, dataset, tmp_path):
    here = {"sample_id": add_sample(dataset, "a", mask=box()).pk}
    looks = [(who, "other.png", 20, 20, 300) for who in ("p1", "p2")]
    export = file("gaze.csv", write_export(tmp_path / "gaze.csv", looks).read_bytes())
    batch = {"export_id": api.upload_gaze(form={"files": export})["id"]}
    run_queued_jobs()
    assert "No stimulus matches" in api.refusal("import_gaze", **batch)
    assert "Sigma" in api.refusal("choose_gaze_options", {"choices": {"sigma": 99}}, **batch)
    preview = api.choose_gaze_options({"choices": {"matches": {"other.png": "a"}}}, **batch)
    assert (preview["stimuli"], preview["fixations"]["kept"]) == ({"other.png": "a"}, 2)
    api.import_gaze(**batch)
    run_queued_jobs()
    ranked = api.rank_objects(source="regions", **here)["objects"]
    assert ranked == [{"dwell_ms": 600, "fixations": 2, "kept": True}]
    api.make_masks_from_gaze({"source": "regions"} | here)
    run_queued_jobs()
    assert [each["from_gaze"] for each in api.get_review(**here)["raters"]] == [True]
    (found,) = api.find_observer({"name": "p1"})["observers"]
    api.purge_observer({"pseudonym": found["pseudonym"]})
    run_queued_jobs()
    (left,) = api.get_scanpaths(**here)["observers"]
    assert left["name"] != found["pseudonym"]
