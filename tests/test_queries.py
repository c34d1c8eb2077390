"""No page or endpoint makes more queries for having more to show."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.models import Observer
from datasets.models import AuditEntry, Import, Sample, Version
from msod_site.accounts.models import User
from msod_site.jobs.models import Job
from tests.api.client import Api
from tests.growing import multiply
from tests.reading import readable
from tests.test_routes import world
from tests.world import add_results, add_work_in_hand

__all__ = ["world"]


def grow(copy):
    """More samples in each campaign, version and result, and then more of those and of people."""
    multiply([Sample, AuditEntry], copy, copy)
    multiply([Sample, Import, Job, Observer, User, Version], copy + 1, copy + 1)


def queries(client, addresses):
    counts = {}
    for name, url in addresses.items():
        client.get(url).getvalue()  # Some work is done once, and kept.
        with CaptureQueriesContext(connection) as made:
            client.get(url).getvalue()
        counts[name] = len(made)
    return counts


def test_reading_takes_no_more_queries_as_a_lab_grows(world, admin, tmp_path):
    addresses = readable(world, add_results(world, tmp_path))
    add_work_in_hand(world, tmp_path)
    client = Api(admin).client
    client.force_login(admin)
    grow(1)
    before = queries(client, addresses)
    grow(3)
    after = queries(client, addresses)
    assert {name: (before[name], n) for name, n in after.items() if n > before[name]} == {}
