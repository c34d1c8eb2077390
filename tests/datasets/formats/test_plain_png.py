import io

import numpy as np
import pytest
from PIL import Image

from datasets.formats import plain_png
from datasets.formats.images import encode_png


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (150, 133)])
def test_the_short_ways_agree_with_pillow(shape):
    labels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    labels[0] = 0  # So that Pillow leaves the first row unfiltered, and not the others.
    labels[2::2] = labels[1:-1:2]
    Image.fromarray(labels).save(by_pillow := io.BytesIO(), "PNG")
    for data in (plain_png.encode_labels(labels), encode_png(labels), by_pillow.getvalue()):
        assert np.array_equal(plain_png.decode(data), labels)
        binary = Image.open(io.BytesIO(plain_png.encode_rows(plain_png.binary_rows(data))))
        assert np.array_equal(binary, (labels > 0) * 255)
