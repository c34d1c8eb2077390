"""Everything that an admin can read, as a page and through the API, as the samples multiply.

Each copy of a sample brings its masks, assignments, fixations, version entries and scores.
"""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from benchmarks.scale.costs import Case, of_request
from datasets.catalogue import create_dataset
from datasets.models import AuditEntry, Role, Sample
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
    admin.is_superuser = True
    admin.save()
    world = make_world(dataset, annotator, reviewer, admin)
    addresses = readable(world, add_results(world, scratch))
    add_work_in_hand(world, scratch)
    client = Api(admin).client
    client.force_login(admin)
    originals, made = dataset.samples.count(), 1
    for size in SIZES:
        if (copies := size // originals) > made:
            multiply([Sample, AuditEntry], made, copies - 1)
            made = copies
        for name, url in addresses.items():
            if size == SIZES[0]:
                client.get(url).getvalue()  # Imports its code and compiles its templates.
            if size < SIZES[-1] or name not in EVERY_IMAGE:
                yield Case(name, size, "samples", of_request(client, url))
