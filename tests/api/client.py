"""Calling the API by the names of its operations, as its own schema describes them."""

import json
import re
from functools import cache
from typing import NamedTuple
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from msod_site.accounts.tokens import create_token
from msod_site.api.root import openapi_text


class Operation(NamedTuple):
    method: str
    path: str
    described: dict

    @property
    def parameters(self):
        return re.findall(r"{(\w+)}", self.path)


@cache
def schema():
    return json.loads(openapi_text())


@cache
def operations():
    """Deletions come last, since no rollback brings a file back."""
    found = [
        Operation(method.upper(), path, described)
        for path, methods in schema()["paths"].items()
        for method, described in methods.items()
    ]
    found.sort(key=lambda each: each.method == "DELETE")
    return {each.described["operationId"]: each for each in found}


def file(name, data):
    return SimpleUploadedFile(name, data)


class Api:
    """`api.send("get_sample", …)` gives the response, and `api.get_sample(…)` its content.

    Arguments that are not of the path go in the query.
    """

    def __init__(self, user, dataset=None):
        self.dataset = dataset
        self.token = user and create_token(user, "A test")
        headers = {"Authorization": f"Bearer {self.token}"} if user else {}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    def send(self, operation, body=None, *, form=None, **arguments):
        found = operations()[operation]
        known = {"dataset_id": self.dataset and self.dataset.pk} | arguments
        query = {key: value for key, value in arguments.items() if key not in found.parameters}
        url = f"{found.path.format(**known)}?{urlencode(query, doseq=True)}"
        if form is not None:
            data = encode_multipart(BOUNDARY, form)
            return self.client.generic(found.method, url, data, MULTIPART_CONTENT)
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        return self.client.generic(found.method, url, data, "application/json")

    def __getattr__(self, operation):
        def succeed(*args, **kwargs):
            response = self.send(operation, *args, **kwargs)
            assert response.status_code < 300, response.content
            assert str(response.status_code) in operations()[operation].described["responses"]
            is_json = response["Content-Type"].startswith("application/json")
            return (
                response.json() if is_json and response.status_code != 204 else response.getvalue()
            )

        return succeed

    def refusal(self, operation, *args, status=400, **kwargs):
        """The message of a failure, which must have the one shape."""
        return message_of(self.send(operation, *args, **kwargs), status)


def message_of(response, status):
    assert (response.status_code, response["Content-Type"]) == (status, "application/json")
    assert response.json().keys() == {"error", "code", "fields"}
    return response.json()["error"]
