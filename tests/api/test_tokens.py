import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from msod_site.accounts import passwords
from msod_site.accounts.models import Token, User
from tests.api.client import Api, message_of
from tests.factories import PASSWORD


def status_with(token):
    return Client().get("/api/v1/me", headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_token_is_shown_once_stored_hashed_and_revoked_on_its_page(annotator, client_of):
    client, page = client_of(annotator), reverse("accounts:tokens")
    made = client.post(page, {"name": "Laptop"})
    secret = re.search(r'value="(msod_[\w-]{43})"', made.text)[1]
    assert "no-store" in made["Cache-Control"]
    assert secret not in client.get(page).text and secret[5:-4] not in str(Token.objects.values())
    assert status_with(secret) == 200
    assert Token.objects.get().used_at is not None
    client.post(reverse("accounts:revoke_token", args=[Token.objects.get().pk]))
    assert status_with(secret) == 401


def test_nobody_sees_or_revokes_a_colleagues_token(api, annotator, client_of):
    theirs = Api(annotator)
    (own,), (other,) = api.list_tokens()["items"], theirs.list_tokens()["items"]
    api.refusal("revoke_token", token_id=other["id"], status=404)
    page = reverse("accounts:revoke_token", args=[own["id"]])
    assert client_of(annotator).post(page).status_code == 404
    api.revoke_token(token_id=own["id"])
    assert (status_with(api.token), status_with(theirs.token)) == (401, 200)


def test_a_reset_link_ends_the_tokens_once_it_is_used(annotator):
    token, client = Api(annotator).token, Client()
    form = client.get(passwords.reset_path(annotator)).url
    assert status_with(token) == 200
    client.post(form, dict.fromkeys(["new_password1", "new_password2"], "another-one-entirely"))
    assert status_with(token) == 401


def test_signing_in_keeps_them_and_a_deactivation_ends_them_for_good(annotator):
    token = Api(annotator).token
    assert Client().login(username="annotator", password=PASSWORD)
    assert status_with(token) == 200
    User.objects.update(is_active=False)
    assert status_with(token) == 401
    for annotator.is_active in (False, True):
        annotator.save()
    assert status_with(token) == 401


def test_a_session_cookie_gives_no_access(admin, dataset, client_of):
    client = client_of(admin)
    message_of(client.get("/api/v1/me"), 401)
    refused = client.patch(f"/api/v1/datasets/{dataset.pk}", {"name": "x"}, "application/json")
    assert refused["WWW-Authenticate"] == "Bearer" and message_of(refused, 401)


def test_the_command_prints_a_token(annotator, monkeypatch):
    monkeypatch.setattr("msod_site.commands.SiteCommand.prepare", lambda self: None)
    call_command("token", "annotator", "--json", stdout=(out := io.StringIO()))
    assert status_with(json.loads(out.getvalue())["token"]) == 200
    with pytest.raises(CommandError, match="There are: annotator"):
        call_command("token", "nobody")


def test_a_token_can_not_reset_its_own_password(api, admin, annotator):
    own, theirs = (person.memberships.get().pk for person in (admin, annotator))
    assert "its own" in api.refusal("make_password_link", membership_id=own)
    assert "/reset/" in api.make_password_link(membership_id=theirs)["link"]
