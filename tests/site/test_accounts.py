from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from datasets.models import Membership, Role
from msod_site.accounts import first_admin, throttle
from msod_site.accounts.models import SignInAttempt, User
from msod_site.management.commands import changepassword
from tests.factories import PASSWORD, person

pytestmark = pytest.mark.django_db


def account(name):
    return {"username": name, "password1": PASSWORD, "password2": PASSWORD}


def test_the_setup_link_works_once(client):
    link = first_admin.setup_path()
    assert client.post(link, account("first")).status_code == 302
    assert "has been used" in client.post(link, account("second")).text
    assert list(User.objects.values_list("username", "is_superuser")) == [("first", True)]
    assert first_admin.setup_path() is None


def test_a_guessed_setup_link_makes_no_admin(client):
    response = client.post(reverse("accounts:setup", args=["admin:0:guess"]), account("first"))
    assert response.status_code == 400
    assert not User.objects.exists()


def test_a_weak_password_is_refused(client):
    weak = {"username": "first", "password1": "password", "password2": "password"}
    assert "too common" in client.post(first_admin.setup_path(), weak).text


def test_a_signed_out_script_gets_401_and_not_the_sign_in_page(client):
    assert client.get("/", headers={"Accept": "application/json"}).status_code == 401
    assert client.get("/").url == "/login/?next=/"


def sign_in(name, password, address="10.0.0.1", **headers):
    form = {"username": name, "password": password}
    return Client().post("/login/", form, REMOTE_ADDR=address, headers=headers).status_code


def test_guessing_is_stopped_for_a_while_without_locking_the_person_out(annotator):
    tries = [sign_in("annotator", "guess", X_Forwarded_For=f"10.1.1.{n}") for n in range(6)]
    assert tries == [200] * 5 + [429]
    assert sign_in("annotator", PASSWORD) == 429
    assert sign_in("annotator", PASSWORD, "10.0.0.2") == 302
    SignInAttempt.objects.update(at=timezone.now() - timedelta(minutes=throttle.MINUTES + 1))
    assert sign_in("annotator", PASSWORD) == 302


def test_guessing_from_many_places_or_at_many_names_is_stopped(annotator, monkeypatch):
    monkeypatch.setattr(throttle, "PER_NAME", 2)
    monkeypatch.setattr(throttle, "PER_ADDRESS", 2)
    assert [sign_in("annotator", "guess", f"10.0.0.{n}") for n in range(3)] == [200, 200, 429]
    assert [sign_in(f"name{n}", "guess", "10.0.1.1") for n in range(3)] == [200, 200, 429]


NEW = {"new_password1": "another-for-tests", "new_password2": "another-for-tests"}


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(annotator, client_of):
    here, there = client_of(annotator), client_of(annotator)
    assert here.post("/password/", NEW | {"old_password": "guess"}).status_code == 200
    assert here.post("/password/", NEW | {"old_password": PASSWORD}).status_code == 302
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)


def ask_for_reset(client, dataset, user):
    membership = user.memberships.get(dataset=dataset)
    return client.post(reverse("datasets:member", args=[dataset.pk, membership.pk]), {"reset": 1})


def test_an_admins_reset_link_sets_the_password_once(dataset, admin, annotator, client, client_of):
    link = ask_for_reset(client_of(admin), dataset, annotator).context["link"]
    assert client.post(client.get(link).url, NEW).url == "/"
    assert sign_in("annotator", NEW["new_password1"]) == 302
    assert "no longer works" in Client().get(link).text
    assert "reset their password" in dataset.audit.get(actor="admin", subject="annotator").change


def test_a_reset_link_gives_an_admin_no_way_into_other_datasets(
    dataset, admin, outsider, client_of
):
    Membership.objects.create(dataset=dataset, user=outsider, role=Role.ANNOTATOR)
    site_admin = person("site admin", dataset, Role.ANNOTATOR, is_superuser=True)
    for user in (outsider, site_admin):
        assert ask_for_reset(client_of(admin), dataset, user).status_code == 403
    assert ask_for_reset(client_of(site_admin), dataset, outsider).context["link"]


def test_a_command_sets_a_password_by_the_sites_rules(admin, monkeypatch):
    def change(password):
        monkeypatch.setattr(changepassword, "getpass", lambda prompt: password)
        call_command("changepassword", "admin")

    monkeypatch.setattr(changepassword.Command, "prepare", lambda self: None)
    with pytest.raises(CommandError, match="too short"):
        change("short")
    change("a longer phrase")
    admin.refresh_from_db()
    assert admin.check_password("a longer phrase")


def test_an_expired_session_and_a_deactivated_person_are_signed_out(admin, reviewer, client_of):
    expired = client_of(admin)
    Session.objects.update(expire_date="2020-01-01 00:00Z")
    deactivated = client_of(reviewer)
    assert deactivated.get("/").status_code == 200
    User.objects.filter(pk=reviewer.pk).update(is_active=False)
    assert [client.get("/").status_code for client in (expired, deactivated)] == [302, 302]
