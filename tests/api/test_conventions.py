"""What all endpoints share: failures, pages, and the schema."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.campaigns import create_campaign
from datasets import audit, members
from datasets.activity import start_job
from datasets.models import Role
from modeling.models import Evaluation, Run, Study, TrainedModel
from msod_site.api.schemas import In, Out
from tests.annotation.team import label_all
from tests.api.client import Api, message_of, operations
from tests.api.pages import arguments
from tests.factories import add_sample, box, freeze, person


def test_every_failure_has_one_shape(api, settings, monkeypatch):
    assert "docs" in message_of(api.client.get("/api/v1/nothing"), 404)
    assert message_of(api.client.get(f"/api/v1/datasets/{10**30}"), 404)
    wrong = api.client.put("/api/v1/datasets")
    assert "not PUT" in message_of(wrong, 405) and "POST" in wrong["Allow"]
    assert message_of(api.client.post("/api/v1/openapi.json"), 405)
    assert "@" in api.refusal("change_dataset", {"name": "a@b"})
    assert api.change_dataset(b'\xef\xbb\xbf{"licence": "CC0"}')["licence"] == "CC0"
    assert "line 1" in api.refusal("change_dataset", b"{'name': 1}")
    invalid = api.send("invite", {"role": "king", "nite": ""})
    assert [each["field"] for each in invalid.json()["fields"]] == ["role", "nite"]
    assert message_of(invalid, 422).startswith("role: ")
    assert "There are: " in api.refusal("list_samples", status=422, **{"tag.scene": "indoor"})
    uploads = f"/api/v1/datasets/{api.dataset.pk}/imports"
    assert message_of(api.client.generic("POST", uploads, b"-", "multipart/form-data"), 400)
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    assert api.refusal("change_dataset", {"description": "x" * 20}, status=413)
    monkeypatch.setattr("datasets.tags.vocabulary", lambda dataset: {}["a secret"])
    assert "secret" not in api.refusal("get_dataset", status=500)


def test_following_next_gives_each_item_once_and_keeps_the_filter(api, dataset):
    for name in "ebdac":
        add_sample(dataset, name, tags={"scene": "outdoor" if name == "b" else "indoor"})
    pages = [api.list_samples(limit=3, tag="Scene: Indoor")]
    pages.append(api.client.get(pages[0]["next"]).json())
    assert [[each["name"] for each in page["items"]] for page in pages] == [list("acd"), ["e"]]
    assert (pages[1]["count"], pages[1]["next"]) == (4, None)
    assert api.list_samples(offset=9)["items"] == []


def test_lists_make_as_many_queries_for_many_items_as_for_one(rows, api):
    dataset, admin = rows["dataset"], rows["admin"]
    for name in ("first", "second"):
        add_sample(dataset, name)
        team = [admin, person(name, dataset, Role.ANNOTATOR)]
        campaign = create_campaign(dataset, query=f"q={name}", members=team)
        label_all(campaign, admin, box())
        members.invite(dataset, Role.ANNOTATOR)
        audit.record(dataset.pk, admin, audit.Topic.ROLE, name, "Changed.")
        jobs = [start_job([dataset], "never.run", name, {}, user=admin) for _ in range(4)]
        version = rows["version"]
        run = Run.objects.create(job=jobs[0], dataset=dataset, source=version, settings={})
        fields = {"name": name, "kind": "saliency", "settings": {}, "outcome": {}}
        model = TrainedModel.objects.create(run=run, **fields)
        Evaluation.objects.create(job=jobs[1], model=model, version=version)
        Study.objects.create(job=jobs[2], paper="song", version=version, settings={})
        dataset.imports.create(label=name, stage="done", job=jobs[3], created_by=admin)
    later = {"number": freeze(dataset, "0:0:1", unlabelled=True).number}

    def queries(name, limit):
        given = arguments(name, rows | later if name in ("list_entries", "list_changes") else rows)
        with CaptureQueriesContext(connection) as made:
            count = len(getattr(api, name)(**given, limit=limit)["items"])
        return count, len(made)

    api.get_me()  # Its first use is noted.
    lists = [name for name in operations() if name.startswith("list_")]
    counted = {name: (queries(name, 1), queries(name, 100)) for name in lists}
    assert not {name: each for name, each in counted.items() if each[1][1] > each[0][1]}
    assert sum(many[0] > 1 for _, many in counted.values()) >= 18


@pytest.mark.parametrize("value", ['"a\\u0000"', '"\\ud800"', "9" * 30, "NaN", "1e999"])
def test_a_body_that_no_database_could_hold_is_refused(api, value):
    body = f'{{"source": "orchard@1", "settings": {{"steps": {value}}}}}'.encode()
    assert "can't be read" in api.refusal("start_run", body)


def test_no_query_parameter_takes_a_nul_or_fails_on_a_strange_number(rows, api, undone):
    wrong, tried = [], set()
    for name, operation in operations().items():
        for parameter in operation.described["parameters"]:
            if parameter["in"] != "query" or str(parameter) in tried:
                continue
            tried.add(str(parameter))
            for value in ("a\0", "9" * 30, "nan"):
                given = arguments(name, rows) | {parameter["name"]: value}
                status = undone(api, name, **given).status_code
                if status >= 500 or (status < 400 and "\0" in value):
                    wrong.append((name, parameter["name"], value, status))
    assert len(tried) > 30 and not wrong


def test_the_schema_is_public_and_names_each_thing_once(db):
    def descendants(kind):
        return [found for each in kind.__subclasses__() for found in (each, *descendants(each))]

    text = Api(None).client.get("/api/v1/openapi.json").text
    assert sum(map(len, json.loads(text)["paths"].values())) == len(operations())
    assert "Part of the name." in str(operations()["list_samples"].described["parameters"])
    # Two schemas of one name would silently share one description.
    names = Counter(each.__name__ for each in {*descendants(In), *descendants(Out)})
    assert not [name for name, count in names.items() if count > 1]


def test_loading_the_sites_routes_does_not_load_the_api():
    script = (
        "import sys, django; django.setup(); from django.urls import reverse; reverse('api');"
        "print(*{'ninja', 'torch'} & sys.modules.keys())"
    )
    found = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (found.returncode, found.stdout.strip()) == (0, ""), found.stderr
