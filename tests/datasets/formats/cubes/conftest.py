import pytest


@pytest.fixture(autouse=True, params=[1500, 2**25], ids=["many blocks", "one block"])
def block_size(request, monkeypatch):
    """Small cubes must cross block boundaries as large ones do."""
    monkeypatch.setattr("datasets.formats.cubes.arrays.BLOCK_BYTES", request.param)
    monkeypatch.setattr("datasets.formats.cubes.tiff.BLOCK_BYTES", request.param)
