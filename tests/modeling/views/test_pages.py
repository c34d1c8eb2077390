import re
import subprocess
import sys

import pytest
from django.urls import reverse
from django.utils import timezone

from datasets.models import Membership, Role
from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import Method
from modeling.models import Evaluation, Run
from modeling.views import evaluations
from tests.factories import freeze, person, run_queued_jobs
from tests.modeling.rows import SETTINGS, add_scenes, evaluate, train


def url(name, dataset, *args):
    return reverse(f"modeling:{name}", args=[dataset.pk, *args])


def defaults(page):
    """What the form posts when nothing is touched."""
    values = {field.name: field.value() for field in page.context["form"]}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def test_reviewers_look_admins_start_and_others_see_nothing(
    dataset, model, version, admin, reviewer, annotator, outsider, client_of
):
    evaluation = evaluate(model, version)
    looking = [
        url("experiments", dataset),
        url("run", dataset, model.run_id),
        url("evaluation", dataset, evaluation.pk),
        url("prediction", dataset, evaluation.results.first().pk),
    ]
    starting = [url("evaluate", dataset), *(url("train", dataset, each) for each in SETTINGS)]
    expected = {
        admin: (200, 200),
        reviewer: (200, 403),
        annotator: (403, 403),
        outsider: (404, 404),
    }
    for user, (look, start) in expected.items():
        client = client_of(user)
        assert {client.get(page).status_code for page in looking} == {look}
        assert {client.get(page).status_code for page in starting} == {start}
        assert {client.post(page).status_code for page in starting} == {start}
    elsewhere = outsider.memberships.get().dataset
    for page in looking[1:]:
        moved = page.replace(f"/datasets/{dataset.pk}/", f"/datasets/{elsewhere.pk}/")
        assert client_of(outsider).get(moved).status_code == 404


def test_a_run_across_datasets_is_hidden_from_those_who_see_only_one(
    dataset, version, photographs, admin, reviewer, client_of
):
    translator = train("cyclegan", photographs, target=version)
    evaluation = evaluate(train("quick", photographs), version)
    page, client = url("run", dataset, translator.run_id), client_of(reviewer)
    assert client_of(admin).get(page).status_code == 200
    assert client.get(page).status_code == 404
    for visible in (url("experiments", dataset), evaluation.get_absolute_url()):
        text = client.get(visible).text
        assert evaluation.model.name in text
        assert "photographs" not in text

    source_only = person("source reviewer", photographs.dataset, Role.REVIEWER)
    assert "orchard" not in client_of(source_only).get(evaluation.model.run.get_absolute_url()).text


def test_forms_offer_and_accept_only_what_the_user_administers(
    dataset, version, photographs, client_of
):
    train("quick", photographs)
    user = person("second admin", dataset, Role.ADMIN)
    Membership.objects.create(dataset=photographs.dataset, user=user, role=Role.REVIEWER)
    client, page = client_of(user), url("train", dataset, "adapt")
    assert "photographs" not in client.get(page).text
    refused = client.post(page, {"source": photographs.pk, "target": version.pk})
    assert "source" in refused.context["form"].errors


def test_following_the_advice_with_the_preselected_inputs_runs_the_whole_method(
    dataset, photographs, admin, client_of
):
    add_scenes(dataset, range(4), labelled=False)
    target, client = freeze(dataset), client_of(admin)
    for recipe in ("quick", "cyclegan", "adapt"):
        page = client.get(url("experiments", dataset)).context["advice"].url
        assert page == url("train", dataset, recipe)
        started = client.post(page, defaults(client.get(page)) | SETTINGS[recipe], follow=True)
        assert 'data-job-status="queued"' in started.text
        assert {job.error for job in run_queued_jobs()} == {""}
    run = Run.objects.last()
    assert (run.source, run.target, run.translator.run.target) == (photographs, target, target)


def test_the_advice_after_training_is_to_evaluate_that_model(dataset, model, admin, client_of):
    client = client_of(admin)
    page = client.get(url("experiments", dataset)).context["advice"].url
    client.post(page, defaults(client.get(page)))
    assert "Waiting" in client.get(url("experiments", dataset)).text
    run_queued_jobs()
    evaluation = Evaluation.objects.get(model=model)
    assert f"{evaluation.overall['max_f']:.3f}" in client.get(url("experiments", dataset)).text


def test_fine_tuning_from_the_untouched_form_inherits_the_backbone(
    dataset, model, admin, client_of
):
    client, page = client_of(admin), url("train", dataset, "quick") + f"?start={model.pk}"
    client.post(page, defaults(client.get(page)))
    run = Run.objects.last()
    assert (run.start, run.settings["backbone"]) == (model, "scratch")


@pytest.mark.parametrize(
    ("recipe", "change", "reason"),
    [("quick", {"size": 100}, "multiple of 14"), ("adapt", {"steps": 7}, "quick recipe first")],
)
def test_a_refusal_keeps_what_was_typed(dataset, version, admin, client_of, recipe, change, reason):
    client, page = client_of(admin), url("train", dataset, recipe)
    refused = client.post(page, defaults(client.get(page)) | change)
    assert reason in refused.text
    assert all(f'value="{value}"' in refused.text for value in change.values())
    assert not Run.objects.exists()


def test_empty_pages_say_how_to_fill_them(dataset, admin, client_of):
    client = client_of(admin)
    for page in (
        url("experiments", dataset),
        url("evaluate", dataset),
        url("train", dataset, "adapt"),
    ):
        assert "freeze a version" in client.get(page).text.lower()


def test_predictions_come_worst_first_in_pages_and_by_situation(
    model, version, admin, client_of, monkeypatch
):
    monkeypatch.setattr(evaluations, "PER_PAGE", 3)
    client, page = client_of(admin), evaluate(model, version).get_absolute_url()
    errors = [
        r.scores["mae"] for n in (1, 2) for r in client.get(page, {"page": n}).context["page"]
    ]
    assert len(errors) == 4
    assert errors == sorted(errors, reverse=True)
    shadow = client.get(page, {"tag": "situation: shadow"}).context["page"]
    assert [result.entry.tags["situation"] for result in shadow] == ["shadow"] * 2


def test_a_model_of_chosen_bands_is_shown_with_those_bands(dataset, admin, client_of):
    add_scenes(dataset, [1, 2], "cube")
    version, client = freeze(dataset, "1:0:1"), client_of(admin)
    evaluation = evaluate(train("quick", version, {"bands": "9,5,2,16"}), version)
    text = client.get(evaluation.get_absolute_url()).text
    pictures = re.findall(r'<img src="(/datasets/[^"]+)"', text)
    assert [client.get(each).status_code for each in pictures] == [200] * 5
    assert "bands-8-4-1" in pictures[0]
    assert "band-15" in pictures[1]


def test_a_page_warns_when_the_model_learned_from_its_test_images(dataset, model, admin, client_of):
    evaluation = start_evaluation(Method(model), freeze(dataset, "0:0:1"))
    run_queued_jobs()
    assert "4 of these 8 test images" in client_of(admin).get(evaluation.get_absolute_url()).text


def test_the_pages_load_without_torch():
    code = (
        "import django, sys; django.setup(); import modeling.urls; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_run_shows_the_flags_of_its_version(model, version, admin, client_of):
    version.purged_at = timezone.now()
    version.save()
    assert "Purged" in client_of(admin).get(model.get_absolute_url()).text
