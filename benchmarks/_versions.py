"""Datasets for `benchmarks.versions`, written straight into the database."""

from itertools import product
from typing import Any

import cv2
import numpy as np
from django.db import transaction
from django.db.models import OuterRef, Subquery

from datasets import tags, truth
from datasets.catalogue import create_dataset
from datasets.models import Dataset, GroundTruth, Mask, Revision, Sample
from msod_site.parallel import in_threads
from tests.factories import person

HEIGHT, WIDTH = 480, 640


def large_dataset(name: str, size: int) -> None:
    """Labelled pairs with random fingerprints. One in ten is a near-duplicate of the one before."""
    samples, rng = _samples(name, size), np.random.default_rng(1)
    masks = [
        Mask(sample=sample, sha256=rng.bytes(32).hex(), origin=Mask.Origin.IMPORTED, coverage=0.2)
        for sample in samples
    ]
    _accept(samples[0].dataset, masks)


def rated_dataset(name: str, size: int, raters: int) -> None:
    """Simulated raters draw different ragged outlines, and each sample has a merged one."""
    samples = _samples(name, size)
    people = [person(f"simulated-{name}-{number}") for number in range(raters)]

    def draw(sample: Sample) -> list[Mask]:
        rng = np.random.default_rng(sample.pk)
        angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
        shape = 130 + 45 * np.sin(angles * rng.integers(2, 6) + rng.uniform(0, 6))
        masks = []
        for author in (None, *people):
            radii = shape + rng.normal(0, 5, len(angles))
            outline = np.c_[320 + 1.3 * radii * np.cos(angles), 240 + radii * np.sin(angles)]
            labels = cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.uint8), [outline.astype("i4")], (1,))
            origin = Mask.Origin.DRAWN if author else Mask.Origin.MERGED
            masks.append(truth.store_mask(sample, labels, origin, author))
        return masks

    drawn = list(in_threads(draw, samples))
    with transaction.atomic():
        truths = _accept(samples[0].dataset, [masks[0] for masks in drawn])
        for made, masks in zip(truths, drawn, strict=True):
            made.inputs.add(*Mask.objects.bulk_create(masks[1:]))


@transaction.atomic
def _samples(name: str, size: int) -> list[Sample]:
    dataset, rng = create_dataset(name), np.random.default_rng(0)
    facets = tags.STARTING_FACETS
    tagsets = [
        tags.tagset_for(dict(zip(facets, v, strict=True))) for v in product(*facets.values())
    ]
    grid: Any = {"kind": "pair", "height": HEIGHT, "width": WIDTH}
    samples = Sample.objects.bulk_create(
        Sample(dataset=dataset, name=f"s{n}", key=f"s{n}", tagset=tagsets[choice], **grid)
        for n, choice in enumerate(rng.integers(len(tagsets), size=size))
    )
    views = rng.integers(0, 256, (size, 2, 32), np.uint8)
    noise = np.packbits(rng.random((size // 10, 2, 256)) < 0.08, axis=-1)
    views[9::10] = views[8::10][: size // 10] ^ noise
    Revision.objects.bulk_create(
        Revision(
            sample=sample,
            spec=grid | {"bands": 4, "files": {v: rng.bytes(32).hex() for v in ("rgb", "nir")}},
            originals=[],
            fingerprints=[view.tobytes().hex() for view in own],
        )
        for sample, own in zip(samples, views, strict=True)
    )
    dataset.samples.update(current=_own(Revision))
    return samples


@transaction.atomic
def _accept(dataset: Dataset, masks: list[Mask]) -> list[GroundTruth]:
    truths = GroundTruth.objects.bulk_create(
        GroundTruth(sample_id=mask.sample_id, mask=mask, method="majority")
        for mask in Mask.objects.bulk_create(masks)
    )
    dataset.samples.update(ground_truth=_own(GroundTruth))
    return truths


def _own(model: type[Revision] | type[GroundTruth]) -> Subquery:
    return Subquery(model.objects.filter(sample=OuterRef("pk")).values("pk"))
