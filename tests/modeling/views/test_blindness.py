from django.urls import reverse

from annotation.campaigns import create_campaign, remove_person
from tests.modeling.rows import evaluate


def test_an_admin_who_labels_sees_no_truth_or_prediction(dataset, model, version, admin, client_of):
    def shown():
        texts = [client.get(page).text for page in pages]
        return [
            [part in text for part in ("/masks/", "/predictions/", "/pictures/")] for text in texts
        ]

    evaluation, client = evaluate(model, version), client_of(admin)
    pages = [reverse("modeling:experiments", args=[dataset.pk]), evaluation.get_absolute_url()]
    pages.append(model.run.get_absolute_url())
    prediction = reverse("modeling:prediction", args=[dataset.pk, evaluation.results.first().pk])
    campaign = create_campaign(dataset, query="", members=[admin])
    assert not any(map(any, shown())) and client.get(prediction).status_code == 403
    remove_person(campaign, admin)
    assert shown() == [[True, True, True], [True, True, False], [False, False, True]]
