import json

import pytest
from django.urls import reverse

from datasets.models import Import
from tests.factories import person, run_queued_jobs, save, texture

JSON = {"Accept": "application/json"}


@pytest.fixture
def begin(client_of, admin, dataset):
    client = client_of(admin)

    def post(listed):
        url = reverse("datasets:begin_upload", args=[dataset.pk])
        return client.post(url, json.dumps(listed), "application/json", headers=JSON)

    post.client = client
    return post


def send(begin, url, path, offset, data):
    body = json.dumps([[path, offset, len(data)]]).encode() + b"\n" + data
    return begin.client.post(url, body, "application/octet-stream", headers=JSON)


def test_an_upload_continues_where_it_stopped_unless_the_file_changed(begin):
    url = begin([["set/a.png", 4, 1], ["set/b.png", 4, 1], ["set/Thumbs.db", 9, 1]]).json()["url"]
    send(begin, url, "set/a.png", 0, b"ab")
    send(begin, url, "set/b.png", 0, b"abcd")
    assert "have not arrived" in begin.client.post(url, "[]", "application/json").text
    again = begin([["set/a.png", 4, 1], ["set/b.png", 4, 2], ["set/c.png", 0, 1]]).json()
    assert again == {"url": url, "have": {"set/a.png": 2, "set/b.png": -1, "set/c.png": -1}}


def test_only_the_latest_list_says_which_files_and_sizes_are_wanted(begin):
    url = begin([["set/a.png", 2, 1], ["set/b.png", 4, 1]]).json()["url"]
    begin([["set/a.png", 4, 2]])
    assert send(begin, url, "set/a.png", 0, b"abcd").status_code < 300
    assert "not part of an upload" in send(begin, url, "set/b.png", 0, b"abcd").text


def test_a_new_upload_inherits_no_files_from_an_earlier_one_of_its_number(begin):
    begin([["a.png", 4, 1]])
    left = save(Import(pk=Import.objects.get().pk + 1).staging / "files" / "old.png", texture(1))
    begin([["b.png", 4, 1]])
    assert not left.exists()


@pytest.mark.parametrize(("path", "offset"), [("a.png", 1), ("a.png", -1), ("unlisted.png", 0)])
def test_a_piece_out_of_place_is_refused(begin, path, offset):
    url = begin([["a.png", 4, 1]]).json()["url"]
    assert send(begin, url, path, offset, b"ab").status_code == 400


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ([["../a.png", 1, 1]], "leads outside"),
        ([["a.png", 2**50, 1]], "the limit is"),
        ([["a.png"]], "not a list of"),
        (7, "not a list of"),
        ([], "no files"),
    ],
)
def test_a_bad_list_is_refused_before_a_byte_is_sent(begin, listed, cause):
    assert cause in begin(listed).json()["error"]
    assert not Import.objects.exists()


def test_server_folders_need_a_site_admin_and_a_configured_root(
    client_of, admin, dataset, settings, tmp_path
):
    settings.IMPORT_ROOTS = [tmp_path / "allowed"]
    for folder in ("allowed", "private"):
        save(tmp_path / folder / "1.png", texture(1))
    site_admin = person("site-admin", is_superuser=True)
    url = reverse("datasets:imports", args=[dataset.pk])
    for user, path in (
        (admin, "allowed"),
        (site_admin, "private"),
        (site_admin, "allowed/../private"),
    ):
        assert client_of(user).post(url, {"path": tmp_path / path}).status_code == 400
    assert client_of(site_admin).post(url, {"path": tmp_path / "allowed"}).status_code == 302
    (job,) = run_queued_jobs()
    assert job.result["counts"]["add"] == 1
    assert not dataset.samples.exists()
