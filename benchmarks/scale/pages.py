"""Everything that an admin can read, as a page and through the API, as the samples multiply.

Each copy of a sample brings its masks, assignments, fixations, version entries and scores. The
cache is emptied at each size, so a first visit pays for whatever no earlier page has made.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from benchmarks.scale.costs import Case, of_request
from datasets.catalogue import create_dataset
from datasets.models import AuditEntry, Role, Sample
from msod_site.storage import cache
from tests.api.client import Api
from tests.factories import person
from tests.growing import multiply
from tests.reading import readable
from tests.world import add_results, add_work_in_hand, make_world

SIZES = (4, 780, 100_000)
EVERY_IMAGE = ("annotation:gaze_stimuli", "download_stimuli")
"""Zips of every image, which take minutes at the largest size."""


def cases(scratch: Path) -> Iterator[Case]:
    settings.ALLOWED_HOSTS.append("testserver")
    dataset = create_dataset("orchard")
    annotator, reviewer, admin = (person(role.name.lower(), dataset, role) for role in Role)
    world = make_world(dataset, annotator, reviewer, admin)
    addresses = readable(world, add_results(world, scratch))
    add_work_in_hand(world, scratch)
    client = Api(admin).client
    client.force_login(admin)
    for url in addresses.values():
        client.get(url).getvalue()  # Imports its code and compiles its templates.
    originals, made = dataset.samples.count(), 1
    for size in SIZES:
        if (copies := size // originals) > made:
            multiply([Sample, AuditEntry], made, copies - 1)
            made = copies
        shutil.rmtree(cache.folder(), ignore_errors=True)
        for name, url in addresses.items():
            if size < SIZES[-1] or name not in EVERY_IMAGE:
                for visit in (f"{name}, first", f"{name}, again"):
                    yield Case(visit, size, "samples", of_request(client, url))
