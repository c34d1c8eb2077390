import runpy

import pytest

from msod_site import services
from tests import team


@pytest.fixture
def configured(monkeypatch):
    def read(**settings):
        for name in (*team.SETTINGS, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name, raising=False)
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(services.__file__)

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
    ],
)
def test_a_malformed_setting_stops_the_start_and_shows_no_password(configured, name, value):
    with pytest.raises(SystemExit, match=name) as refusal:
        configured(**{name: value})
    assert "hidden" not in str(refusal.value)
