import json
from io import StringIO

import numpy as np
import pytest
from django.core.management import call_command

from datasets import truth
from datasets.formats.fixations import Fixations
from datasets.formats.images import encode_png
from datasets.models import Mask
from datasets.versions.about import set_terms
from msod_site.storage import blobs
from tests.factories import add_sample, box, freeze, set_fixations, texture


@pytest.fixture
def msod(db):
    """Runs a command, and returns what `--json` prints."""

    def run(*arguments):
        call_command(*map(str, arguments), "--json", stdout=(out := StringIO()))
        return json.loads(out.getvalue())

    return run


@pytest.fixture
def varied(dataset, annotator, reviewer):
    """A version with one of everything that an export can hold, all in its test subset."""
    set_terms(dataset, licence="CC BY 4.0", citation="@misc{orchard}", protocol="Three drew.")
    pair = add_sample(dataset, "pair.v2", tags={"situation": "shadow"})
    labels = box() + 7 * box(top=36, left=50, size=8)
    drawn = [
        truth.store_mask(pair, mask, Mask.Origin.DRAWN, user)
        for user, mask in ((reviewer, box()), (annotator, box(size=10)))
    ]
    truth.set_ground_truth(
        truth.store_mask(pair, labels, Mask.Origin.MERGED),
        "majority",
        inputs=Mask.objects.bulk_create(drawn),
        soft_map=blobs.put_bytes(encode_png(box() * 128)),
        note="Settled by reviewer.",
    )
    add_sample(dataset, "empty", nir=texture("small", 24, 32)[..., 0], mask=box() * 0)
    add_sample(dataset, "bare", nir=None)
    points = np.array([[10.5, 50], [20.5, 30], [0, 300], [300, 100]])
    set_fixations(add_sample(dataset, "gazed"), Fixations(np.array(["P1", "P2"]), *points), 3)
    cube = np.arange(4 * 48 * 64, dtype=np.uint16).reshape(4, 48, 64)
    settings = {"wavelengths_nm": [450, 550, 650, 850.5]}
    add_sample(dataset, "leaf", cube=cube, settings=settings, mask=box())
    return freeze(dataset, "0:0:1", unlabelled=True, notes="The first.")
