import pytest
from django.urls import reverse

from msod_site.accounts import first_admin
from msod_site.accounts.models import User
from tests.factories import PASSWORD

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
