"""What the rest of MSOD takes for granted, of SQLite and PostgreSQL alike."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from datasets.models import Dataset
from msod_site.jobs.models import Job


def test_nobody_writes_between_a_transactions_check_and_its_write(transactional_db, dataset):
    row = Dataset.objects.filter(pk=dataset.pk)

    def append(letter):
        with transaction.atomic():
            before = row.get().description
            time.sleep(0.02)
            row.update(description=before + letter)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, "abcdefgh"))
        assert sorted(row.get().description) == list("abcdefgh")
        with transaction.atomic():
            lone = pool.submit(lambda: (row.update(description="lone"), connection.close()))
            with pytest.raises(TimeoutError):
                lone.result(0.3)
        lone.result()


def test_json_comes_back_as_it_was_written_and_can_be_searched(db):
    params = {"train": 1.0, "val": -0.0, "a": -3.4e38, "inner": {"name": "x\0"}}
    Job.objects.create(params=params, result={"id": 7})
    Job.objects.update(params=params)
    assert repr(Job.objects.get().params) == repr(params)
    assert Job.objects.filter(result__id=7, result={"id": 7}, result__has_key="id").count() == 1
    assert list(Job.objects.values_list("result__id", flat=True).distinct()) == [7]
    assert not Job.objects.filter(result__id=8).update(title="none")


def test_text_sorts_by_code_point_and_is_never_refused(db):
    titles = ["B", "_c", "a", "a b", "a-c", "z" * 400, "é"]
    Job.objects.bulk_create(Job(title=title) for title in reversed(titles))
    assert list(Job.objects.order_by("title").values_list("title", flat=True)) == titles
    assert not Job.objects.filter(title="a\0b").exists()
