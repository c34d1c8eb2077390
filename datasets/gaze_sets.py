"""Storing a sample's fixations, and making them its current ones."""

import math
from collections.abc import Iterable

import numpy as np
from django.db import transaction

from datasets.formats.fixations import Fixations, encode_fixations
from datasets.models import FixationSet, Sample
from msod_site.errors import UserError
from msod_site.storage import blobs


def store_fixations(sample: Sample, fixations: Fixations, sigma: float) -> FixationSet:
    """Put the fixations in the store, outside any transaction, and return the row unsaved."""
    if not (math.isfinite(sigma) and sigma > 0):
        raise UserError(f"The density map's sigma must be above 0, not {sigma:g}.")
    if not fixations.inside((sample.height, sample.width)).all():
        raise UserError(f"Some fixations lie outside {sample} ({sample.width}×{sample.height}).")
    times = np.concatenate([fixations.start_ms, fixations.duration_ms])
    if not np.isfinite(times).all() or (fixations.duration_ms < 0).any():
        raise UserError(f"Each fixation on {sample} needs a start and a duration of 0 or more.")
    sha256 = blobs.put_bytes(encode_fixations(fixations))
    return FixationSet(
        sample=sample,
        frozen_sha256=sha256,
        sha256=sha256,
        sigma=float(sigma),
        count=len(fixations),
        observers=len(np.unique(fixations.observer)),
    )


@transaction.atomic
def make_current(sets: Iterable[tuple[Sample, FixationSet | None]]) -> None:
    """Save each unsaved set as its sample's, unless the sample's current one says the same."""

    def content(stored: FixationSet | None) -> tuple[str, float] | None:
        return (stored.sha256, stored.sigma) if stored else None

    changed = [(sample, new) for sample, new in sets if content(new) != content(sample.fixations)]
    FixationSet.objects.bulk_create(new for _, new in changed if new)
    for sample, new in changed:
        sample.fixations = new
    Sample.objects.bulk_update([sample for sample, _ in changed], ["fixations"], 200)
