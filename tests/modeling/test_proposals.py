import numpy as np
import pytest
from django.urls import reverse
from numpy.testing import assert_array_equal

from annotation import queue
from annotation.campaigns import create_campaign
from datasets.models import GroundTruth, Mask
from modeling.proposals import doubt_of, start_proposing
from modeling.training.predictors import load_saliency_model
from msod_site.jobs import lifecycle
from msod_site.jobs.models import Job, Status
from msod_site.storage import blobs
from tests.factories import run_queued_jobs
from tests.modeling.rows import add_scenes, train


@pytest.fixture
def model(photographs):
    return train("quick", photographs)


def test_another_datasets_model_proposes_masks_that_the_editor_then_offers(
    dataset, model, admin, client_of
):
    add_scenes(dataset, range(2), labelled=False)
    add_scenes(dataset, [2])
    campaign = create_campaign(dataset, members=[admin], allow_proposals=True)
    client, url = client_of(admin), reverse("modeling:propose", args=[dataset.pk])
    editor = reverse("annotation:label", args=[dataset.pk, campaign.pk])
    before = client.get(editor)
    assert url in before.text and not before.context["start"]["task"]["proposal"]
    assert "experiments/propose/" in client.get(model.run.get_absolute_url()).text

    client.post(url, {"model": model.pk})
    (job,) = run_queued_jobs()

    network = load_saliency_model(blobs.local_path(model.sha256))
    proposed = Mask.objects.filter(origin=Mask.Origin.PROPOSED)
    assert job.result["proposed"] == len(proposed) == 3
    for mask in proposed:
        assert_array_equal(mask.labels(), network.predict(mask.sample.revision.scene()) > 127)
    assert GroundTruth.objects.filter(sample__dataset=dataset).count() == 1
    assert client.get(editor).context["start"]["task"]["proposal"]

    proposed[0].delete()
    Job.objects.filter(pk=job.pk).update(status=Status.CANCELLED)
    lifecycle.retry(job)
    run_queued_jobs()
    assert proposed.all().count() == 3  # A second attempt makes only what is missing.


def test_a_model_of_a_dataset_that_one_does_not_administer_is_refused(model, outsider, client_of):
    url = reverse("modeling:propose", args=[outsider.memberships.get().dataset_id])
    assert "model" in client_of(outsider).post(url, {"model": model.pk}).context["form"].errors
    assert not run_queued_jobs()


def test_doubt_is_the_overlap_that_the_model_expects_to_miss():
    assert doubt_of(np.array([[255, 255, 0, 0]], np.uint8)) == 0
    assert doubt_of(np.array([[255, 204, 51, 0]], np.uint8)) == pytest.approx(1 - 1.8 / 2.2)
    assert doubt_of(np.zeros((2, 2), np.uint8)) == 1


@pytest.mark.parametrize("campaign_first", [True, False])
def test_the_least_certain_samples_are_handed_out_first(
    dataset, model, annotator, monkeypatch, campaign_first
):
    monkeypatch.setattr("annotation.campaigns.BATCH", 1)
    doubts = iter([0.2, 0.9, 0.1, 0.5, 0.7])
    monkeypatch.setattr("modeling.proposals.doubt_of", lambda saliency: next(doubts))
    add_scenes(dataset, range(5), labelled=False)
    campaign = campaign_first and create_campaign(dataset)
    start_proposing(model, dataset)
    run_queued_jobs()
    handed = queue.upcoming(campaign or create_campaign(dataset), annotator, 5)
    assert [each.sample.name[-1] for each in handed] == list("14302")
