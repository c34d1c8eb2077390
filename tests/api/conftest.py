import io
import zipfile

import pytest
from django.db import transaction

from datasets.formats.images import encode_png
from tests.api.client import Api
from tests.factories import box
from tests.test_routes import world
from tests.world import add_results

__all__ = ["world"]


@pytest.fixture
def api(admin, dataset):
    return Api(admin, dataset)


@pytest.fixture
def rows(world, tmp_path):
    return add_results(world, tmp_path)


@pytest.fixture
def undone():
    """Sends a request, and takes back whatever it wrote."""

    def send(api, *args, **kwargs):
        with transaction.atomic():
            response = api.send(*args, **kwargs)
            transaction.set_rollback(True)
        return response

    return send


@pytest.fixture
def zipped():
    def pack(pictures):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, pixels in pictures.items():
                archive.writestr(name, encode_png(pixels))
        return data.getvalue()

    return pack


@pytest.fixture
def white_box():
    return box() * 255
