import pytest

from annotation import campaigns, queue, review
from annotation.submissions import submit
from datasets.importing import batches
from datasets.importing.rule import Rule
from datasets.models import Sample
from msod_site.errors import UserError
from msod_site.jobs import foreground
from tests.annotation.team import label_next
from tests.factories import add_sample, box, freeze, run_queued_jobs, save, texture


@pytest.fixture
def merged(start, team):
    """An item whose first ground truth was accepted automatically."""
    campaign = start(raters=2)
    for user in team[:2]:
        label_next(campaign, user, box())
    run_queued_jobs()
    return campaign.items.get()


def current():
    return Sample.objects.get().ground_truth


def test_the_first_ground_truth_can_be_withdrawn_and_brought_back(
    dataset, merged, reviewer, client_of
):
    first, version, client = current(), freeze(dataset), client_of(reviewer)
    url = f"/datasets/{dataset.pk}/review/{merged.sample_id}/"

    def decide(**posted):
        seen = client.get(url).context["seen"]
        return client.post(url + "decide/", {"seen": seen} | posted, follow=True)

    page = decide(action="withdraw")
    withdrawal = page.context["truths"][0]
    assert (current(), withdrawal.method, withdrawal.created_by) == (None, "withdrawn", reviewer)
    assert (page.context["item"].state, version.entries.get().ground_truth) == ("review", first)
    assert decide(action="withdraw").status_code == 400
    decide(restore=first.pk)
    assert (current().mask, merged.campaign.items.get().state) == (first.mask, "done")
    decide(restore=withdrawal.pk)
    assert (current(), merged.sample.truths.count()) == (None, 4)


def test_no_merge_undoes_a_withdrawal(merged, reviewer):
    review.withdraw(merged.sample, reviewer)
    submit(merged.handed_in()[0], box())
    campaigns.update_campaign(merged.campaign, accept_from=0)
    run_queued_jobs()
    assert current() is None and "withdrawn" in merged.campaign.items.get().reason


def test_neither_a_repeated_import_nor_a_new_campaign_undoes_a_withdrawal(
    dataset, team, reviewer, tmp_path
):
    def ingest():
        foreground.run(batches.ingest(dataset, tmp_path, Rule(), foreground=True))

    save(tmp_path / "1.png", texture(1))
    save(tmp_path / "1_mask.png", box())
    ingest()
    review.withdraw(Sample.objects.get(), reviewer)
    ingest()
    campaign = campaigns.create_campaign(dataset, raters=1, accept_from=0)
    label_next(campaign, team[0], box())
    run_queued_jobs()
    assert (current(), campaign.items.get().state) == (None, "review")


def test_a_withdrawn_gold_sample_scores_nobody(dataset, start, team, reviewer):
    gold = add_sample(dataset, "gold", mask=box())
    campaign = start(gold=1)
    [scored] = [one for one in queue.upcoming(campaign, team[0], 2) if one.sample == gold]
    submit(scored, box())
    run_queued_jobs()
    assert gold.assignments.get().gold_iou == 1
    review.withdraw(gold, reviewer)
    assert gold.assignments.get().gold_iou is None
    assert gold not in [one.sample for one in queue.upcoming(campaign, team[1], 2)]
    with pytest.raises(UserError, match="no ground truth"):
        review.withdraw(gold, reviewer)


def test_the_freeze_form_warns_of_stale_ground_truth(dataset, merged, admin, client_of):
    def warns():
        return "1 sample is stale" in client_of(admin).get(f"/datasets/{dataset.pk}/versions/").text

    assert not warns()
    submit(merged.handed_in()[0], box(left=40))
    run_queued_jobs()
    assert warns()
    review.restore(current(), admin)
    assert not warns()
