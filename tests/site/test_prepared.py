from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.db.models.lookups import In

from datasets.models import Revision, Sample
from msod_site.prepared import prepared
from tests.factories import add_sample


@prepared
def made_by(moment, *ids, order):
    rows = Revision.objects.filter(In(F("sample"), ids), created_at__lte=moment)
    return rows.select_related("sample").order_by(order)


@prepared
def names(dataset_id, key):
    return Sample.objects.filter(dataset=dataset_id, key=key).values_list("name", flat=True)


def test_a_prepared_query_gives_what_the_queryset_would_for_each_call(dataset):
    one, two = (add_sample(dataset, name).revision for name in ("one", "two"))
    ids, moment = (one.sample_id, two.sample_id), two.created_at
    assert made_by(moment, *ids, order="pk") == [one, two]
    assert made_by(moment, *ids, order="-pk") == [two, one]
    assert made_by(moment - timedelta(microseconds=1), *ids, order="pk") == [one]
    [found] = made_by(moment, ids[1], order="pk")
    assert (found.created_at, found.spec, found.sample.name) == (moment, two.spec, "two")
    assert (names(dataset.pk, "one"), names(dataset.pk, "%s' OR '' = '")) == (["one"], [])
    assert names(10**30, "one") == []


def test_a_prepared_query_uses_the_connection_of_the_thread_that_calls_it(dataset):
    def elsewhere():
        try:
            return names(dataset.pk, "nothing")
        finally:
            connection.close()

    assert names(dataset.pk, "nothing") == []
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(elsewhere).result() == []
