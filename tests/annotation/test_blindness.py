"""No page or file gives a mask to someone who may still have to draw that sample."""

import re

import pytest
from django.urls import reverse

from annotation import campaigns, queue, review
from annotation.submissions import submit
from datasets import members
from datasets.access import withheld_among
from datasets.importing.batches import start_preview
from datasets.importing.rule import Rule
from datasets.models import Mask, Role
from datasets.versions.export import start_download
from msod_site.storage import blobs
from tests.annotation.team import label_next
from tests.factories import add_sample, box, freeze, run_queued_jobs, save


@pytest.fixture
def relabelling(dataset, admin, team):
    """A frozen sample with merged ground truth is being drawn again, and one mask is in."""
    sample = add_sample(dataset, "scene")
    first = campaigns.create_campaign(dataset, raters=2)
    for user in team[2:]:
        label_next(first, user, box())
    run_queued_jobs()
    job = start_download(freeze(dataset), admin)
    run_queued_jobs()
    job.pictures.create(caption="A look at the masks", sha256=blobs.put_bytes(b"picture"))
    campaign = campaigns.create_campaign(dataset, query="", raters=3, members=[admin])
    label_next(campaign, team[0], box(size=9))
    sample.refresh_from_db()
    return campaign, sample, job


def files(dataset, campaign, sample, job):
    routes = [
        *(
            (name, mask.pk)
            for mask in Mask.objects.all()
            for name in ("datasets:mask", "datasets:overlay")
        ),
        ("datasets:soft_map", sample.ground_truth_id),
        ("datasets:original", sample.current_id, 0),
        ("datasets:download", 1),
        ("datasets:job_picture", job.pk, job.pictures.get().pk),
        ("annotation:heat_map", campaign.items.get().pk),
    ]
    return [reverse(name, args=[dataset.pk, *args]) for name, *args in routes]


def pages(dataset, campaign, sample, job):
    places = ["", "samples/", f"samples/{sample.pk}/", "versions/1/", "statistics/", "labelling/"]
    places += [f"review/?show={show}" for show in ("review", "begun", "done")]
    places += [f"review/{sample.pk}/", f"jobs/{job.pk}/"]
    places += [f"campaigns/{each.pk}/quality/" for each in dataset.campaigns.all()]
    return [f"/datasets/{dataset.pk}/{place}" for place in places]


def shows_masks(text):
    return bool(
        re.search(r"/masks/\d|/heat|/soft|/files/\d|/pictures/\d|/average|class=.traced", text)
    )


@pytest.mark.parametrize("who", ["annotator", "admin"])
def test_someone_yet_to_label_gets_no_mask(dataset, relabelling, client_of, request, who):
    client = client_of(request.getfixturevalue(who))
    assert {client.get(url).status_code for url in files(dataset, *relabelling)} <= {403, 404}
    assert not [url for url in pages(dataset, *relabelling) if shows_masks(client.get(url).text)]


@pytest.mark.parametrize("how", ["submitting", "giving up", "leaving"])
def test_an_admin_who_labels_sees_them_afterwards(dataset, relabelling, admin, client_of, how):
    campaign, sample, _ = relabelling
    client = client_of(admin)
    if how == "submitting":
        label_next(campaign, admin, box())
    elif how == "leaving":
        campaigns.remove_person(campaign, admin)
    else:
        queue.upcoming(campaign, admin, 1)
        client.post(f"/datasets/{dataset.pk}/review/{sample.pk}/decide/", {"action": "look"})
    assert {client.get(url).status_code for url in files(dataset, *relabelling)} == {200}
    assert shows_masks(client.get(f"/datasets/{dataset.pk}/review/{sample.pk}/").text)
    campaigns.add_person(campaign, admin)
    assert not queue.upcoming(campaign, admin, 1)


def test_a_blind_admin_cannot_decide_or_start_a_correction(dataset, relabelling, admin, client_of):
    posted = {"action": "correct", "choice": "truth"}
    url = f"/datasets/{dataset.pk}/review/{relabelling[1].pk}/decide/"
    assert client_of(admin).post(url, posted).status_code == 403


def test_an_annotator_sees_their_own_mask_and_no_colleagues(dataset, relabelling, team, client_of):
    for mask in Mask.objects.all():
        status = client_of(team[0]).get(mask.get_absolute_url()).status_code
        assert status == (200 if mask.author == team[0] else 403)


def test_a_reviewer_sees_what_others_finished_and_is_never_given_it(start, team, reviewer):
    campaign = start(raters=1, members=[reviewer])
    done = label_next(campaign, team[0], box())
    assert withheld_among(reviewer, [done.sample_id])
    run_queued_jobs()
    assert not withheld_among(reviewer, [done.sample_id])
    review.send_back(campaign.items.get().handed_in().get(), reviewer, [review.Pin(1, 1, "Again")])
    queue.skip(done, "No idea")
    assert not queue.upcoming(campaign, reviewer, 1) and queue.upcoming(campaign, team[1], 1)


def test_a_promotion_does_not_show_what_the_person_may_still_label(start, team):
    campaign = start(2, members=[team[0]])
    [held] = queue.upcoming(campaign, team[0], 1)
    members.change_role(team[0].memberships.get(), Role.REVIEWER)
    assert withheld_among(team[0], [held.sample_id])
    submit(held, box())
    [following] = queue.upcoming(campaign, team[0], 1)
    assert withheld_among(team[0], [held.sample_id, following.sample_id]) == {following.sample_id}


def test_nothing_tells_an_annotator_which_samples_are_gold(dataset, team, client_of):
    """Every page reads the same whether or not a sample has ground truth."""
    samples = [add_sample(dataset, "first", mask=box()), add_sample(dataset, "second")]
    campaigns.create_campaign(dataset, gold=1)
    client, base = client_of(team[0]), dataset.get_absolute_url()
    places = ["", "labelling/", "samples/", "samples/?truth=yes", "samples/?truth=no"]
    places += [f"samples/{s.pk}/{query}" for s in samples for query in ("", "?truth=yes")]

    def read():
        texts = [client.get(url).text for url in ["/", *(base + place for place in places)]]
        return [re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", text) for text in texts]

    before = read()
    dataset.samples.update(ground_truth=None)
    assert read() == before
    assert "/samples/" in client.get(base + "samples/?batch=1").text.partition('class="tile"')[2]


def test_an_import_preview_hides_the_mask_of_a_withheld_sample(
    dataset, start, admin, client_of, tmp_path
):
    campaign = start(members=[admin])
    save(tmp_path / "masks/scene-0.png", box() * 255)
    batch = dataset.imports.create(label="Masks", server_path=str(tmp_path), stage="preview")
    start_preview(batch, Rule(), admin)
    run_queued_jobs()
    shown = "Views and mask of scene-0"
    assert shown not in client_of(admin).get(batch.get_absolute_url()).text
    label_next(campaign, admin, box())
    assert shown in client_of(admin).get(batch.get_absolute_url()).text
