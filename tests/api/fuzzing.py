"""Schemathesis against the real web server: `pytest -s tests/api/fuzzing.py`.

It takes minutes, so `make test` does not collect it. No worker runs, so the jobs that it queues
stay queued. `MSOD_TEST_EXAMPLES` is the number of random requests for each endpoint.
"""

import copy
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from django.conf import settings

from annotation.review import current_item
from annotation.views.reviewing import stamp_of
from msod_site.accounts.models import Token, User
from msod_site.accounts.tokens import create_token
from tests.api.client import operations, schema
from tests.api.pages import MORE, arguments
from tests.live import environment_of, wait_for

CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"
# Reads come first and deletions last, so that most requests find their rows.
ROUNDS = [["GET"], ["PUT", "PATCH", "POST"], ["DELETE"]]


@contextmanager
def web_server(log):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [sys.executable, "-m", "msod_site.web", *map(str, address)]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(log.parent)}
    environment = environment_of(settings.HOME, DJANGO_SETTINGS_MODULE="msod_site.settings")
    with log.open("w") as output:
        pipes = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
        server = subprocess.Popen(command, env=environment | offline, **pipes)

    def listening():
        with socket.socket() as client:
            return client.connect_ex(address) == 0

    try:
        wait_for(listening)
        yield "http://{}:{}".format(*address)
    finally:
        server.terminate()
        server.wait(30)


def with_real_values(rows):
    """The schema, with each id narrowed to one that exists, so that requests get past the 404."""
    narrowed, sample = copy.deepcopy(schema()), rows["sample"]
    for name, operation in operations().items():
        real = arguments(name, rows)
        for parameter in narrowed["paths"][operation.path][operation.method.lower()]["parameters"]:
            key = parameter["name"]
            if parameter["in"] == "path" and key not in ("name", "format"):
                parameter["schema"]["enum"] = [real[key]]
            elif key in MORE.get(name, ()):
                parameter["example"] = real[key]
    sample.refresh_from_db()
    in_bodies = {key: rows[key] for key in ("model_id", "revision_id", "truth_id")} | {
        "source": str(rows["version"]),
        "target": str(rows["version"]),
        "seen": stamp_of(sample, current_item(sample, gaze=True)),
        "rater_id": rows["own"]["annotator"].pk,
        "pseudonym": "p1",
    }
    inputs = {"NewRun", "SongStudy", "Method", "ProposalRequest", "NewAlignment", "Pseudonym"}
    inputs |= {"Decision", "Pick", "OnRater", "LeaveOut", "SendBack", "Restore", "ObserverChange"}
    for name in inputs:
        fields = narrowed["components"]["schemas"][name]["properties"]
        fields |= {key: {"enum": [in_bodies[key]]} for key in fields.keys() & in_bodies}
    return narrowed


@pytest.mark.django_db(transaction=True)
def test_schemathesis_finds_no_failure(rows, tmp_path):
    program = shutil.which("schemathesis", path=f"{sys.prefix}/bin:{os.environ['PATH']}")
    assert program, "Install it with `pip install schemathesis`."
    admin, log = rows["admin"], tmp_path / "server.log"
    User.objects.filter(pk=admin.pk).update(is_superuser=True)
    token = create_token(admin, "Fuzzing")
    Token.objects.update(id=987_654_321)  # Out of the way of the ids that are tried.
    create_token(admin, "To be revoked")
    rows["token_id"] = admin.tokens.get(name="To be revoked").pk
    (described := tmp_path / "openapi.json").write_text(json.dumps(with_real_values(rows)))
    with web_server(log) as url:
        command = [program, "run", described, "--url", url, "--checks", CHECKS, "--seed", "1"]
        command += ["--header", f"Authorization: Bearer {token}", "--no-shrink"]
        command += ["--phases", os.environ.get("MSOD_TEST_PHASES", "examples,coverage,fuzzing")]
        command += ["--max-examples", os.environ.get("MSOD_TEST_EXAMPLES", "8")]
        command += ["--suppress-health-check", "all", "--request-timeout", "120"]
        failed = [
            methods
            for methods in ROUNDS
            if subprocess.call(
                command + [f"--include-method={method}" for method in methods],
                cwd=tmp_path,
                env=os.environ | {"no_proxy": "127.0.0.1"},
            )
        ]
    assert not failed, log.read_text()[-20_000:]
    assert "Traceback" not in log.read_text()
