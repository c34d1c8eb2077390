import zlib

import numpy as np
import pytest

from datasets.formats.run_deflate import deflate


@pytest.mark.parametrize(
    "data",
    [
        (np.arange(800) % 256).repeat(np.arange(1, 801)),
        np.random.default_rng(0).integers(3, size=2**20 + 5),
        np.full(3 * 2**20, 200),
        np.array([7]),
    ],
    ids=["every value and length", "noise", "one run across blocks", "one byte"],
)
def test_zlib_reads_it_back(data):
    data = data.astype(np.uint8)
    assert zlib.decompress(deflate(data)) == data.tobytes()
