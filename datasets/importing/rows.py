"""Writing what an import does to samples, many at a time, with the record that undoes it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from datasets.models import Alignment, GroundTruth, Import, ImportChange, Mask, Revision, Sample
from datasets.truth import append_all

SAMPLES_PER_COMMIT = 100
"""Few enough that an annotator's save never waits long for the database."""
GROUPS = (("current_id", "kind", "alignment"), ("ground_truth_id",), ("tagset_id",), ("archived",))
"""All that an import may change. An undo puts a group back whole, or not at all."""
_FIELDS = [name for group in GROUPS for name in group]


class Change:
    """Of a new sample, or of one that was read in this transaction. Make it before any edit."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.before = _snapshot(sample) if sample.pk else None
        self.revision: Revision | None = None
        self.truth: GroundTruth | None = None

    def revive(self) -> None:
        """Bring back a sample that an undo could only hide."""
        sample = self.sample
        if sample.archived and sample.added_by and sample.added_by.stage == Import.Stage.UNDONE:
            sample.archived = False

    def add_revision(self, alignment: str, **fields: Any) -> None:
        self.revision = Revision(sample=self.sample, **fields)
        self.sample.kind, self.sample.alignment = self.revision.spec["kind"], alignment

    def add_truth(self, sha256: str, coverage: float, **fields: Any) -> None:
        origin = Mask.Origin.IMPORTED
        mask = Mask(sample=self.sample, sha256=sha256, origin=origin, coverage=coverage)
        self.truth = GroundTruth(sample=self.sample, mask=mask, **fields)


def save(batch: Import, changes: Sequence[Change]) -> Counter[str]:
    """Call inside a transaction. Counts the samples as added, updated or unchanged."""
    Sample.objects.bulk_create(one.sample for one in changes if one.before is None)
    _append(batch, changes)
    records = []
    for one in changes:
        if one.revision:
            one.sample.current = one.revision
        if one.truth:
            one.sample.ground_truth = one.truth
        if (after := _snapshot(one.sample)) != one.before:
            records.append(
                ImportChange(batch=batch, sample=one.sample, before=one.before, after=after)
            )
    # The rows exist, so this only updates them, many times faster than `bulk_update` does.
    Sample.objects.bulk_create(
        (record.sample for record in records),
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=_FIELDS,
    )
    ImportChange.objects.bulk_create(records)
    counts = Counter("updated" if record.before else "added" for record in records)
    return counts + Counter(unchanged=len(changes) - len(records))


def states(changes: Sequence[Change]) -> Counter[str]:
    """What else an import reports of its samples, once they are saved."""
    return Counter(
        with_ground_truth=sum(one.sample.ground_truth_id is not None for one in changes),
        misaligned=sum(one.sample.alignment == Alignment.OFF for one in changes),
        archived=sum(one.sample.archived for one in changes),
    )


def _append(batch: Import, changes: Sequence[Change]) -> None:
    user = batch.created_by
    revisions = [one.revision for one in changes if one.revision]
    truths = [one.truth for one in changes if one.truth]
    for revision in revisions:
        revision.created_by = user
    for truth in truths:
        truth.created_by, truth.imported_by = user, batch
    Revision.objects.bulk_create(revisions)
    append_all(truths, [f"New ground truth, imported from {batch}."] * len(truths))


def _snapshot(sample: Sample) -> dict[str, Any]:
    return {name: getattr(sample, name) for name in _FIELDS}
