"""Storing masks, and making one a sample's ground truth."""

from collections.abc import Iterable, Sequence

import numpy as np
from django.db import transaction
from django.db.models import Prefetch, QuerySet

from datasets import audit
from datasets.formats.masks import encode_mask
from datasets.models import AuditEntry, GroundTruth, Mask, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.storage import blobs

WITHDRAWN = "withdrawn"
"""The `method` of an entry in the history after which the sample had no ground truth."""


def store_mask(
    sample: Sample, labels: np.ndarray, origin: Mask.Origin, author: User | None = None
) -> Mask:
    """Put uint8 labels in the store, outside any transaction, and return the row unsaved."""
    if labels.shape != (sample.height, sample.width):
        raise UserError(
            f"The mask is {labels.shape[1]}×{labels.shape[0]}, "
            f"but {sample.name} is {sample.width}×{sample.height}."
        )
    return Mask(
        sample=sample,
        sha256=blobs.put_bytes(encode_mask(labels)),
        origin=origin,
        author=author,
        coverage=np.count_nonzero(labels) / labels.size,
    )


@transaction.atomic
def set_ground_truth(
    mask: Mask,
    method: str,
    *,
    inputs: Sequence[Mask] = (),
    soft_map: str = "",
    note: str = "",
    user: User | None = None,
) -> GroundTruth:
    """Append to the sample's history. Saves the mask if it is new."""
    if mask.pk is None:
        mask.save()
    truth = GroundTruth.objects.create(
        sample_id=mask.sample_id,
        mask=mask,
        method=method,
        soft_map=soft_map,
        note=note,
        created_by=user,
    )
    truth.inputs.add(*inputs)
    Sample.objects.filter(pk=mask.sample_id).update(ground_truth=truth)
    change = f"New ground truth ({method}). {note}".strip()
    audit.record(mask.sample.dataset_id, user, audit.Topic.TRUTH, mask.sample, change)
    return truth


def append_all(truths: Sequence[GroundTruth], said: Iterable[str]) -> None:
    """Save new ground truths with their new masks, and log each with its text in `said`.

    Call inside a transaction, which must then point the samples at them.
    """
    Mask.objects.bulk_create(truth.mask for truth in truths)
    GroundTruth.objects.bulk_create(truths)
    AuditEntry.objects.bulk_create(
        audit.entry(one.sample.dataset_id, one.created_by, audit.Topic.TRUTH, one.sample, text)
        for one, text in zip(truths, said, strict=True)
    )


@transaction.atomic
def withdraw(sample: Sample, user: User | None) -> None:
    """Leave the sample without ground truth. The history gains an entry with the mask that went."""
    row = Sample.objects.filter(pk=sample.pk)
    current = GroundTruth.objects.filter(pk__in=row.values("ground_truth")).first()
    if current is None:
        raise UserError(f"{sample} has no ground truth to withdraw.")
    note = "This mask was withdrawn, leaving no ground truth."
    sample.truths.create(mask_id=current.mask_id, method=WITHDRAWN, note=note, created_by=user)
    row.update(ground_truth=None)
    audit.record(sample.dataset_id, user, audit.Topic.TRUTH, sample, "Ground truth withdrawn.")


def history(sample: Sample) -> QuerySet[GroundTruth]:
    """Newest first, with all that `datasets/_history.html` shows."""
    inputs = Prefetch("inputs", Mask.objects.select_related("author").order_by("pk"))
    truths = sample.truths.select_related("created_by", "mask")
    return truths.prefetch_related(inputs).order_by("-pk")
