import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier
from urllib.request import Request, urlopen

import pytest
from django.db.models import F, ProtectedError
from django.urls import reverse

from annotation import campaigns, queue
from annotation.models import Assignment, Item, Submission
from annotation.submissions import submit
from datasets import curation, members
from datasets.models import Role
from msod_site.errors import UserError
from tests.annotation.team import label_all, label_next
from tests.factories import add_sample, box, person
from tests.live import wait_for


def age(campaign, by):
    campaign.assignments.update(touched_at=F("touched_at") - by - timedelta(seconds=1))


def test_each_person_gets_every_sample_once_in_an_order_of_their_own(start, team):
    campaign = start(12, raters=4)
    orders = [tuple(one.sample_id for one in label_all(campaign, user, box())) for user in team]
    assert len(set(orders)) == 4
    assert all(sorted(order) == sorted(set(orders[0])) and len(order) == 12 for order in orders)


def test_asking_again_gives_the_same_work_and_the_look_ahead_comes_next(start, team):
    campaign = start(6)
    first = queue.upcoming(campaign, team[0], 3)
    assert queue.upcoming(campaign, team[0], 3) == first
    submit(first[0], box())
    assert queue.upcoming(campaign, team[0], 3)[:2] == first[1:]


def test_a_look_ahead_goes_to_a_colleague_with_nothing_but_begun_work_does_not(start, team):
    campaign = start(3, raters=1)
    current, following, last = queue.upcoming(campaign, team[0], 3)
    assert [one.sample for one in queue.upcoming(campaign, team[1], 3)] == [last.sample]
    submit(current, box())  # The editor is now showing the one that follows.
    assert queue.upcoming(campaign, team[2], 3) == []
    assert queue.upcoming(campaign, team[0], 3) == [following]


def test_idle_work_goes_to_someone_with_nothing_else_and_the_late_mask_is_refused(start, team):
    campaign = start(raters=1)
    [slow] = queue.upcoming(campaign, team[0], 1)
    age(campaign, queue.IDLE)
    queue.touch(slow)
    assert queue.upcoming(campaign, team[1], 1) == []
    age(campaign, queue.IDLE)
    assert queue.upcoming(campaign, team[1], 1)
    with pytest.raises(UserError, match="went back to the pool"):
        submit(slow, box())


def test_abandoned_work_returns_to_the_pool_but_is_taken_while_there_is_room(start, team):
    campaign = start(raters=2)
    [late] = queue.upcoming(campaign, team[0], 1)
    age(campaign, queue.ABANDONED)
    label_next(campaign, team[1], box())
    assert Assignment.objects.get(pk=late.pk).status == "released"
    submit(late, box())
    assert campaign.items.get().taken == Submission.objects.count() == 2


def test_a_skipped_sample_goes_to_someone_else_and_never_comes_back(start, team):
    campaign = start(raters=1)
    [skipped] = queue.upcoming(campaign, team[0], 1)
    queue.skip(skipped, "Out of focus")
    queue.skip(skipped, "Out of focus")
    assert queue.upcoming(campaign, team[0], 1) == []
    with pytest.raises(UserError, match="gave this sample up"):
        submit(skipped, box())
    done = label_next(campaign, team[1], box())
    with pytest.raises(UserError, match="can't be skipped"):
        queue.skip(done, "")


@pytest.mark.parametrize("from_dataset", [False, True])
def test_removing_a_person_keeps_their_masks_and_frees_what_they_held(start, team, from_dataset):
    campaign = start(2, raters=1)
    done = label_next(campaign, team[0], box())
    [held] = queue.upcoming(campaign, team[0], 1)
    if from_dataset:
        members.change_role(team[0].memberships.get(), None)
    else:
        campaigns.remove_person(campaign, team[0])
    assert queue.upcoming(campaign, team[0], 1) == []
    with pytest.raises(UserError, match="no longer label"):
        submit(held, box())
    assert [one.sample for one in label_all(campaign, team[1], box())] == [held.sample]
    assert done.item.handed_in().get().user == team[0]


def test_annotators_who_join_later_take_part_unless_people_were_named(dataset, start, team, admin):
    everyone, named = start(), start(all_annotators=False, members=[team[0]])
    newcomer = person("newcomer", dataset, Role.ANNOTATOR)
    assert queue.upcoming(everyone, newcomer, 1) and queue.upcoming(named, team[0], 1)
    assert not queue.upcoming(named, newcomer, 1) and not queue.upcoming(everyone, admin, 1)


def test_archived_samples_leave_the_queue(dataset, start, team):
    campaign = start(2)
    [held] = queue.upcoming(campaign, team[0], 1)
    curation.set_archived(dataset.samples.all(), True)
    assert queue.upcoming(campaign, team[0], 2) == []
    with pytest.raises(UserError, match="was archived"):
        submit(held, box())


def test_a_paused_campaign_hands_out_nothing_but_takes_begun_work(start, team):
    campaign = start(2)
    [held] = queue.upcoming(campaign, team[0], 1)
    campaigns.update_campaign(campaign, paused=True)
    submit(held, box())
    assert queue.upcoming(campaign, team[0], 1) == []


def test_work_protects_its_sample_and_membership_does_not(dataset, start, team):
    campaign = start(2)
    done = label_next(campaign, team[0], box())
    dataset.samples.exclude(pk=done.sample_id).get().delete()
    with pytest.raises(ProtectedError):
        done.sample.delete()


def test_a_revision_is_appended_and_its_time_adds_up(start, team):
    assignment = label_next(start(), team[0], box(), active_seconds=20)
    submit(assignment, box(size=9), note="Tighter", aids=["wand", "wand"], active_seconds=5)
    assignment.refresh_from_db()
    assert (assignment.submissions.count(), assignment.active_seconds) == (2, 25)
    assert assignment.latest.aids == ["wand"]
    assert (assignment.mask.labels() == box(size=9)).all()


def test_25_clients_at_once_leave_exactly_the_requested_raters(site, dataset, client_of):
    users = [person(f"rater-{number}", dataset, Role.ANNOTATOR) for number in range(25)]
    sessions = [client_of(user).cookies["msod_session"].value for user in users]
    for number in range(16):
        add_sample(dataset, f"scene-{number}")
    campaign, together = campaigns.create_campaign(dataset, raters=5), Barrier(25)
    queue_url = reverse("annotation:editor_queue", args=[dataset.pk, campaign.pk])
    answer = {"runs": [1, 48 * 64], "note": "", "aids": [], "seconds": 1, "writer": "a", "count": 1}

    def drain(session):
        def post(url, body):
            cookies = f"msod_session={session}; msod_csrf={'x' * 32}"
            headers = {"Cookie": cookies, "X-CSRFToken": "x" * 32, "Accept": "application/json"}
            with urlopen(Request(site.url + url, json.dumps(body).encode(), headers)) as response:
                return json.load(response)

        together.wait()
        while tasks := post(queue_url, {})["tasks"]:
            post(tasks[0]["url"] + "submit", answer | {"base": tasks[0]["draft"]})

    with ThreadPoolExecutor(25) as pool:
        list(pool.map(drain, sessions))
    masks = list(Submission.objects.values_list("assignment__sample", "assignment__user"))
    assert len(set(masks)) == len(masks)
    assert list(Counter(sample for sample, _ in masks).values()) == [5] * 16
    wait_for(lambda: campaign.items.filter(state=Item.State.DONE).count() == 16)
    assert [sample.truths.get().inputs.count() for sample in dataset.samples.all()] == [5] * 16
