"""Storing a sample's fixations, and making them its current ones."""

import math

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
def make_current(stored: FixationSet) -> FixationSet:
    """Save the set, unless the sample's current one says the same. Returns the current one."""
    row = Sample.objects.filter(pk=stored.sample_id)
    current = FixationSet.objects.filter(pk__in=row.values("fixations"))
    if same := current.filter(sha256=stored.sha256, sigma=stored.sigma).first():
        return same
    stored.save()
    row.update(fixations=stored)
    return stored


def set_fixations(sample: Sample, fixations: Fixations, sigma: float) -> FixationSet:
    """Replace the sample's fixations. `sigma` is the density map's, in pixels of the sample."""
    sample.fixations = current = make_current(store_fixations(sample, fixations, sigma))
    return current
