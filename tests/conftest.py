import gc
import os
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import Error, sync_playwright

from datasets.catalogue import create_dataset
from datasets.models import Role
from msod_site.home import home_id
from msod_site.jobs.models import Queue, Worker
from msod_site.storage import files
from tests import browsing, team
from tests.factories import person
from tests.live import Site
from tests.support import unavailable

# Playwright's synchronous API keeps an event loop running, which Django takes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"


def pytest_collection_finish():
    """Or every full collection would walk all that the tests have imported."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut could tell. Real servers, workers and commands still wait."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda handle: None)
        yield


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """Each of xdist's processes has a home of its own, so its database needs no other name."""


@pytest.fixture(scope="session", autouse=True)
def bucket():
    if team.RUNNING:
        files.store().make_bucket()


@pytest.fixture(autouse=True)
def no_staged_files():
    """A test's rows are rolled back, so the next import has the same id and the same folder."""
    shutil.rmtree(settings.HOME / "imports", ignore_errors=True)


@pytest.fixture
def servers():
    """The settings of a new installation on PostgreSQL, Redis and S3."""
    if not team.RUNNING:
        pytest.skip("needs the servers that `python -m tests.team` starts")
    return team.fresh_settings()


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's real files."""
    folder = os.environ.get("MSOD_TEST_DATA", "")
    if not folder or not Path(folder).is_dir():
        unavailable("MSOD_TEST_DATA does not name a folder of real data")
    return Path(folder).resolve()


@pytest.fixture
def dataset(db):
    return create_dataset("orchard")


@pytest.fixture
def admin(dataset):
    return person("admin", dataset, Role.ADMIN)


@pytest.fixture
def reviewer(dataset):
    return person("reviewer", dataset, Role.REVIEWER)


@pytest.fixture
def annotator(dataset):
    return person("annotator", dataset, Role.ANNOTATOR)


@pytest.fixture
def outsider(db):
    """Administers another dataset, and has no part in this one."""
    return person("outsider", create_dataset("elsewhere"), Role.ADMIN)


@pytest.fixture
def client_of(db):
    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = browsing.launch(playwright)
        except Error as error:
            unavailable(f"no Chromium on PATH or from Playwright: {error.message.splitlines()[0]}")
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def shared_site(django_db_setup):
    site = Site(settings.HOME)
    yield site
    site.stop()


@pytest.fixture
def site(shared_site, transactional_db):
    """The real server and worker, on the database and store that the test itself uses."""
    if not shared_site.running:
        return shared_site.start()
    # The last test's rows are gone, and the worker's next heartbeat is seconds away.
    fields = {"home": home_id(), "queues": [Queue.SHORT, Queue.LONG]}
    Worker.objects.get_or_create(fields, name=shared_site.name)
    return shared_site


@pytest.fixture
def open_page(browser):
    """Opens a window, signed in as a client if one is given. A script's error fails the test."""
    contexts, errors = [], []

    def open_window(url, signed_in=None, **options):
        options = {"viewport": {"width": 1360, "height": 860}, "base_url": url} | options
        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(60_000)
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        if signed_in:
            session = signed_in.cookies[settings.SESSION_COOKIE_NAME]
            contexts[-1].add_cookies([{"name": session.key, "value": session.value, "url": url}])
        return contexts[-1].new_page()

    yield open_window
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page_of(site, open_page, client_of):
    """A browser page on `site`, signed in. Options go to Playwright's `new_context`."""

    def signed_in(user, **options):
        return open_page(site.url, client_of(user), **options)

    return signed_in
