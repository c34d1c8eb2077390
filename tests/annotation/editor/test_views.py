"""What the server takes from the editor, and what it gives."""

import numpy as np
import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from annotation import queue, review
from annotation.editor import drafts, runs
from annotation.editor.urls import of_assignment
from annotation.models import Draft, Submission
from annotation.submissions import submit
from datasets import truth
from datasets.models import Mask, Role
from tests.factories import add_sample, box


class Tab:
    def __init__(self, client, assignment, name="tab"):
        self.client, self.name, self.count = client, name, 0
        self.url = reverse("annotation:edit", args=[assignment.sample.dataset_id, assignment.pk])
        self.base = {"writer": "", "count": 0}

    def get(self, path):
        return self.client.get(self.url + path, headers={"Accept": "application/json"})

    def post(self, path, body):
        accept = {"Accept": "application/json"}
        return self.client.post(self.url + path, body, "application/json", headers=accept)

    def write(self, path="draft", labels=None, **changes):
        self.count += 1
        content = {"runs": runs.encode(box() if labels is None else labels), "note": "", "aids": []}
        version = {"writer": self.name, "count": self.count, "base": self.base}
        response = self.post(path, content | {"seconds": 5} | version | changes)
        self.base = response.json().get("version", self.base)
        return response


@pytest.fixture
def assignment(assign):
    return assign()


@pytest.fixture
def tab(client_of, assignment):
    return Tab(client_of(assignment.user), assignment)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2)))
@settings(deadline=None)
def test_any_mask_survives_the_journey(labels):
    sent = runs.check(runs.encode(labels), *labels.shape)
    assert_array_equal(runs.decode(sent, *labels.shape), labels)


def test_a_wrong_size_or_value_is_refused_and_the_draft_stays(tab):
    tab.write()
    refusals = [
        ({"runs": [0, 100]}, "64×48"),
        ({"runs": [0, 10**30]}, "64×48"),
        ({"runs": [256, 3072]}, "0 to 255"),
        ({"runs": [0, 3073, 1, -1]}, "at least one pixel"),
        ({"runs": [0.5, 3072]}, "whole numbers"),
        ({"runs": [0, 3072, 1]}, "pairs"),
        ({"runs": []}, "pairs"),
        ({"runs": None}, "pairs"),
        ({"note": "x" * 2001}, "2,000"),
        ({"aids": [["wand"]]}, "aid"),
        ({"seconds": float("nan")}, "time spent"),
        ({"base": 3}, "base"),
    ]
    for changes, cause in refusals:
        for path in ("draft", "submit"):
            response = tab.write(path, box(left=0), **changes)
            assert response.status_code == 400 and cause in response.json()["error"], changes
    for body in ("{", "[]"):
        assert tab.post("draft", body).status_code == 400
    for query in ("wand?x=64&y=0", "wand?x=-1&y=0", "wand", "planes/x", "superpixels?count=1"):
        assert tab.get(query).status_code == 400
    assert Draft.objects.get().runs == runs.encode(box())
    assert not Submission.objects.exists()


def test_a_write_that_arrives_late_or_from_a_stale_tab_changes_nothing(tab, assignment):
    other = Tab(tab.client, assignment, "other")
    tab.write(labels=box(left=0))
    tab.write()
    assert tab.write(labels=box(left=1), count=1).status_code == 200
    refused = other.write(labels=box(left=2))
    assert refused.status_code == 409
    assert refused.json()["draft"]["runs"] == Draft.objects.get().runs == runs.encode(box())
    assert other.write().status_code == 200  # The same pixels are no conflict.


def test_a_repeated_submission_counts_once_and_a_revision_adds_only_its_own_time(tab):
    tab.write(aids=["wand"])
    tab.write("submit", seconds=20, aids=["sam"])
    tab.write("submit", seconds=21)
    tab.write("submit", box(left=0), seconds=30)
    recorded = Submission.objects.order_by("pk").values_list("active_seconds", "aids")
    assert list(recorded) == [(20, ["sam", "wand"]), (10, ["sam", "wand"])]


def test_a_repeat_that_was_read_before_the_first_went_in_counts_once(tab, assignment):
    tab.write("submit")
    version = drafts.Version("tab", 2)
    drafts.submit(assignment, drafts.Write(runs.encode(box()), "", [], 5, version, version, []))
    assert Submission.objects.count() == 1


def test_a_submission_that_later_changes_overtook_hands_in_neither_mask(tab):
    tab.write(labels=box(left=0), count=2)
    assert "Submit it again" in tab.write("submit", count=1).json()["error"]
    assert Draft.objects.get().runs == runs.encode(box(left=0))
    assert not Submission.objects.exists()


def test_the_draft_survives_a_submission_that_is_turned_down(tab, dataset):
    dataset.samples.update(archived=True)
    assert "archived" in tab.write("submit").json()["error"]
    task = tab.get("task").json()
    assert (task["draft"]["runs"], task["submitted"]) == (runs.encode(box()), False)


def test_nobody_else_reaches_a_persons_assignment(assignment, client_of, team, admin):
    past = submit(assignment, box())
    values = {"submission_id": past.pk, "view": "rgb"}
    for user in (team[0], admin):
        client = client_of(user)
        for route in of_assignment:
            given_values = [values[name] for name in route.pattern.converters]
            args = [assignment.sample.dataset_id, assignment.pk, *given_values]
            url = reverse(f"annotation:{route.name}", args=args)
            assert {client.get(url).status_code, client.post(url).status_code} == {404, 405}, url

    own = Tab(client_of(team[0]), queue.upcoming(assignment.campaign, team[0], 1)[0])
    assert own.get(f"submissions/{past.pk}").status_code == 404
    assert own.get("task").json()["draft"]["runs"] == [0, 64 * 48]


def test_a_gold_sample_reads_like_any_other(dataset, assign, client_of, annotator):
    add_sample(dataset, "plain")
    add_sample(dataset, "known", mask=box())
    campaign = assign(gold=1).campaign
    url = reverse("annotation:editor_queue", args=[dataset.pk, campaign.pk])
    first, second = client_of(annotator).post(url).json()["tasks"]
    differing = {key for key in first if first[key] != second[key]}
    assert differing == {"id", "key", "url", "pictures", "spectrum", "name"}


def test_a_prediction_is_withheld_unless_the_campaign_allows_it(tab, assignment):
    truth.store_mask(assignment.sample, box(), Mask.Origin.PROPOSED).save()
    assert tab.get("task").json()["proposal"] is False
    assert tab.get("proposal").status_code == 404


def test_a_correction_starts_from_its_mask_and_is_closed_to_a_former_reviewer(
    dataset, reviewer, client_of
):
    sample = add_sample(dataset, "known", mask=box())
    tab = Tab(
        client_of(reviewer), review.start_correction(sample, reviewer, sample.ground_truth.mask)
    )
    assert tab.get("task").json()["draft"]["runs"] == runs.encode(box())
    assert tab.write("submit", box(left=0)).status_code == 200
    sample.refresh_from_db()
    assert_array_equal(sample.ground_truth.mask.labels(), box(left=0))
    reviewer.memberships.update(role=Role.ANNOTATOR)
    assert tab.get("task").status_code == 404


def test_tags_need_a_known_value_and_a_skip_needs_a_reason(tab):
    assert tab.post("tags", {"scene": "lunar"}).status_code == 400
    assert tab.post("skip", {"reason": " "}).status_code == 400
    assert tab.post("skip", {"reason": "Blurred"}).status_code == 200
    assert "no longer yours" in tab.post("tags", {"scene": "indoor"}).json()["error"]


def test_an_empty_queue_leads_back_to_the_labelling_page(tab, assignment, dataset):
    tab.write("submit")
    url = reverse("annotation:label", args=[dataset.pk, assignment.campaign_id])
    assert "nothing for you to label" in tab.client.get(url, follow=True).text
