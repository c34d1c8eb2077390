"""Pages that must say where to go from them."""

from django.urls import reverse

from tests.factories import add_sample


def test_an_unknown_host_name_is_told_the_setting(client, db):
    response = client.get("/", headers={"Host": "lab-pc"})
    assert response.status_code == 400
    assert "MSOD_ALLOWED_HOSTS" in response.text


def test_the_overview_sends_each_role_to_its_own_work(dataset, annotator, reviewer, client_of):
    add_sample(dataset, "scene")
    for user, route in {annotator: "annotation:labelling", reviewer: "annotation:review"}.items():
        advice = client_of(user).get(dataset.get_absolute_url()).context["advice"]
        assert advice.url == reverse(route, args=[dataset.pk])
