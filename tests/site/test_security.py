import errno
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

from django.test import Client
from django.urls import reverse

from datasets import audit, members, truth
from datasets.catalogue import create_dataset, describe_dataset
from datasets.models import Role
from msod_site.accounts import first_admin, passwords
from msod_site.logs import LogFormatter
from msod_site.storage import blobs
from tests.api.client import Api
from tests.factories import add_sample, box

ROOT = Path(__file__).parents[2]
PACKAGES = ("msod_site", "datasets", "annotation", "modeling")
MARKUP = "<img src=x onerror=alert(1)>"


def sources(pattern):
    return {path: path.read_text() for each in PACKAGES for path in (ROOT / each).rglob(pattern)}


def test_pages_may_run_nothing_inline_or_from_elsewhere(client, db):
    policy = client.get("/login/")["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';")
    assert "unsafe" not in policy


def test_no_template_needs_what_the_policy_forbids():
    forbidden = re.compile(
        r'\s(style|on[a-z]+|hx-on[^=]*)="|<style|<script(?![^>]*\ssrc=)|src="http'
    )
    assert [path.name for path, text in sources("*.html").items() if forbidden.search(text)] == []


def test_no_source_unpickles_or_reads_xml_with_entities():
    forbidden = re.compile(
        r"import pickle|allow_pickle=True|(?<!safetensors\.)torch\.load\(|import lxml|from lxml"
        r"|from xml\S* import (?!Element\b|ParseError\b)|import xml"
    )
    assert [path.name for path, text in sources("*.py").items() if forbidden.search(text)] == []


def test_a_write_without_the_csrf_token_is_refused(dataset, admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    assert (
        client.post(reverse("datasets:people", args=[dataset.pk]), {"role": 3}).status_code == 403
    )
    assert not dataset.invitations.exists()


def test_an_uploaded_page_is_only_ever_a_download(dataset, admin, client_of):
    revision = add_sample(dataset, "scene").revision
    page = blobs.put_bytes(b"<!doctype html><script>alert(1)</script>")
    revision.originals = [{"slot": "rgb", "name": 'a"\r\nX: y.html', "sha256": page, "bytes": 1}]
    revision.save()
    response = client_of(admin).get(reverse("datasets:original", args=[dataset.pk, revision.pk, 0]))
    assert response["Content-Disposition"].startswith("attachment")
    assert "html" not in response["Content-Type"]
    assert response["X-Content-Type-Options"] == "nosniff"


def test_a_name_cannot_forge_a_log_line_or_steer_the_terminal():
    record = logging.makeLogRecord({"msg": "Bad file %s", "args": ("a\nSigned in\x1b[2J\r",)})
    assert LogFormatter().format(record) == "Bad file a\n  Signed in\\x1b[2J\\r"


def test_a_failure_on_a_secret_link_does_not_log_the_secret(dataset, admin):
    links = [reverse("datasets:join", args=[members.invite(dataset, Role.ADMIN, "A visitor")])]
    for link in [*links, passwords.reset_path(admin), first_admin.setup_path()]:
        line = LogFormatter().format(logging.makeLogRecord({"msg": "%s failed", "args": (link,)}))
        assert line == f"{link.rsplit('/', 2)[0]}/(hidden)/ failed"


def test_the_audit_log_says_who_changed_truth_and_roles(dataset, admin, annotator, client_of):
    sample = add_sample(dataset, "=1+1", mask=box())
    truth.withdraw(sample, admin)
    members.change_role(annotator.memberships.get(), Role.REVIEWER, admin)
    members.invite(dataset, Role.ADMIN, MARKUP, admin)
    describe_dataset(dataset, MARKUP, "")
    assert [(each.actor, each.change) for each in audit.entries(dataset)] == [
        ("admin", "Invited as admin."),
        ("admin", "Changed from annotator to reviewer."),
        ("admin", "Ground truth withdrawn."),
        ("", "New ground truth (imported)."),
    ]
    client, url = client_of(admin), reverse("datasets:audit", args=[dataset.pk])
    assert MARKUP not in client.get(url).text
    table = client.get(url, {"csv": 1, "topic": "truth"}).getvalue().decode()
    assert table.count(",'=1+1,") == 2
    assert "Invited" not in table


def test_the_address_alone_makes_the_deployment_check_clean():
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    env = os.environ | {"MSOD_URL": "https://msod.example.org", "DJANGO_ALLOW_ASYNC_UNSAFE": ""}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert "no issues" in done.stdout + done.stderr


def test_a_full_disk_is_named_to_the_person_without_its_path(
    dataset, admin, client_of, monkeypatch
):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No room at private.example.org", "/private/store")

    monkeypatch.setattr(members, "invite", full)
    response = client_of(admin).post(reverse("datasets:people", args=[dataset.pk]), {"role": 1})
    assert response.status_code == 503
    assert "No space left" in response.text and "private" not in response.text
    response = client_of(admin).post(
        f"/api/v1/datasets/{dataset.pk}/invitations",
        {"role": "admin"},
        "application/json",
        headers={"Authorization": f"Bearer {Api(admin).token}"},
    )
    assert response.status_code == 503
    assert "No space left" in response.text and "private" not in response.text


def test_a_creators_role_and_a_withdrawn_invitation_are_logged(admin, client_of):
    own = create_dataset("own", user=admin)
    invitation = members.find_invitation(members.invite(own, Role.REVIEWER, "A visitor"))
    client_of(admin).post(reverse("datasets:withdraw", args=[own.pk, invitation.pk]))
    assert [(each.actor, each.subject, each.change) for each in audit.entries(own)] == [
        ("admin", "A visitor", "Invitation as reviewer withdrawn."),
        ("", "A visitor", "Invited as reviewer."),
        ("admin", "admin", "Added as admin."),
    ]
