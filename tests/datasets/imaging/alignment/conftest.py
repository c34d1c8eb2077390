import pytest

from datasets.imaging.synthetic import make_scene


@pytest.fixture(scope="session")
def scene():
    return make_scene("normal", 1, height=480, width=640)
