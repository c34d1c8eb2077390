import runpy
from pathlib import Path

import pytest

from msod_site import environment, services, settings
from tests import team


@pytest.fixture
def configured(monkeypatch):
    def read(module=services, **variables):
        for name in (*team.SETTINGS, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name, raising=False)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(module.__file__)

    return read


def test_each_service_is_chosen_by_one_setting(configured):
    assert "sqlite" in configured()["DATABASES"]["default"]["ENGINE"]
    found = configured(MSOD_DATABASE_URL="postgres://lab:p%40ss@127.0.0.1:5433/x?sslmode=require")
    database = found["DATABASES"]["default"]
    assert (database["PASSWORD"], database["OPTIONS"]["sslmode"]) == ("p@ss", "require")
    assert "disk" in found["STORE"]["BACKEND"] and not found["REDIS_URL"]
    store = configured(MSOD_STORAGE_URL="s3://k:a%2Fb@lab/msod/?endpoint=http://127.0.0.1:1")
    options = store["STORE"]["OPTIONS"]
    assert (options["secret_key"], options["location"]) == ("a/b", "msod")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MSOD_DATABASE_URL", "mysql://lab:hidden@127.0.0.1/msod"),
        ("MSOD_DATABASE_URL", "postgresql://lab:hidden@127.0.0.1"),
        ("MSOD_REDIS_URL", "redis://:hidden@127.0.0.1:port"),
        ("MSOD_STORAGE_URL", "s3://bucket"),
        ("MSOD_STORAGE_URL", "s3://key:hidden@bucket?endpont=http://127.0.0.1:1"),
        ("MSOD_SILENCE_SECONDS", "soon"),
        ("MSOD_CACHE_GB", "500MB"),
        ("MSOD_URL", "msod.example.org"),
        ("MSOD_URL", "https://example.org/msod"),
        ("MSOD_IMPORT_ROOTS", r"C:\captures"),
    ],
)
def test_a_malformed_setting_stops_the_start_and_shows_no_password(configured, name, value):
    with pytest.raises(SystemExit, match=name) as refusal:
        configured(**{name: value})
        configured(settings, **{name: value})
    assert "hidden" not in str(refusal.value)


@pytest.mark.parametrize("saved", ["{}", '"{}"\r', " '{}' ", "{}/\r"])
def test_a_setting_is_read_as_a_file_leaves_it(configured, saved):
    redis = configured(MSOD_REDIS_URL=saved.format("REDIS://127.0.0.1:1/2"))["REDIS_URL"]
    assert redis == "redis://127.0.0.1:1/2"
    found = configured(
        settings,
        MSOD_URL=saved.format("HTTPS://Msod.Example.org:443"),
        MSOD_ALLOWED_HOSTS=saved.format("one, http://Two:8000"),
        MSOD_IMPORT_ROOTS=saved.format("/my captures, , /more"),
    )
    assert found["CSRF_TRUSTED_ORIGINS"] == ["https://msod.example.org"]
    assert found["ALLOWED_HOSTS"][3:] == ["one", "two", "msod.example.org"]
    assert found["IMPORT_ROOTS"] == [Path("/my captures"), Path("/more")]


@pytest.mark.parametrize("name", ["msod_home", "MSOD_DATABASE_URI", "\ufeffMSOD_HOME"])
def test_a_misspelled_setting_is_not_ignored(monkeypatch, name):
    for unrelated in ("MSOD_TOKEN", "MSOD_PORT", "MSOD_TEST_DATA", "_MSOD_WORKER"):
        monkeypatch.setenv(unrelated, "1")
    environment.refuse_misspellings()
    monkeypatch.setenv(name, "1")
    with pytest.raises(SystemExit, match=r"Did you mean MSOD_(HOME|DATABASE_URL)"):
        environment.refuse_misspellings()
