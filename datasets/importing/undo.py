"""Taking back a mistaken import, without losing anything that was done since."""

from collections import Counter

from django.db import transaction
from django.db.models import Exists, OuterRef, ProtectedError, RestrictedError

from datasets import audit
from datasets.importing.rows import GROUPS, SAMPLES_PER_COMMIT
from datasets.models import (
    AuditEntry,
    Entry,
    FixationSet,
    GroundTruth,
    Import,
    ImportChange,
    Mask,
    Sample,
)
from msod_site.accounts.models import User
from msod_site.jobs.context import JobContext

_TRUTH = "ground_truth_id"


def run(job: JobContext, import_id: int) -> None:
    batch = Import.objects.get(pk=import_id)
    ids = list(batch.changes.order_by("-pk").values_list("pk", flat=True))
    counts: Counter[str] = Counter()
    for start in range(0, len(ids), SAMPLES_PER_COMMIT):
        job.progress(start, len(ids), "Undoing")
        with job.atomic():
            part = ImportChange.objects.filter(pk__in=ids[start : start + SAMPLES_PER_COMMIT])
            changes = list(part.select_related("sample").order_by("-pk"))
            counts.update(_undo(batch, changes, job.job.created_by))
    with job.atomic():
        Import.objects.filter(pk=batch.pk).update(stage=Import.Stage.UNDONE)
        job.finish({"undone": counts, "url": batch.get_absolute_url()})


def _undo(batch: Import, changes: list[ImportChange], user: User | None) -> list[str]:
    """Returns what became of each."""
    outcomes = {change: _restore(change) for change in changes if change.before}
    added = {change.sample_id: change for change in changes if not change.before}
    removed = _delete(_unused(batch, list(added)))
    Sample.objects.filter(pk__in=added.keys() - removed).update(archived=True)
    outcomes |= {added[pk]: "removed" if pk in removed else "archived" for pk in added}
    AuditEntry.objects.bulk_create(
        audit.entry(
            batch.dataset_id,
            user,
            audit.Topic.TRUTH,
            change.sample,
            f"The import of its mask from {batch} was undone: {outcome}.",
        )
        for change, outcome in outcomes.items()
        if (change.before or {}).get(_TRUTH) != (change.after or {}).get(_TRUTH)
    )
    return list(outcomes.values())


def _restore(change: ImportChange) -> str:
    """A group of fields goes back only if nobody has changed its first one since."""
    assert change.before is not None and change.after is not None
    outcome = "restored"
    for first, *others in GROUPS:
        if change.before[first] != change.after[first]:
            untouched = Sample.objects.filter(pk=change.sample_id, **{first: change.after[first]})
            if not untouched.update(**{name: change.before[name] for name in (first, *others)}):
                outcome = "kept"
    return outcome


def _unused(batch: Import, ids: list[int]) -> list[int]:
    """Those that no version, person's work or later import depends on.

    Gaze and labels arrive by imports of their own, which this one must not take with it.
    """
    samples = Sample.objects.filter(pk__in=ids)
    for uses in (
        ImportChange.objects.exclude(batch=batch).exclude(batch__stage=Import.Stage.UNDONE),
        Entry.objects.all(),
        FixationSet.objects.all(),
        Mask.objects.exclude(origin=Mask.Origin.IMPORTED, author=None),
        GroundTruth.objects.filter(imported_by=None),
    ):
        samples = samples.exclude(Exists(uses.filter(sample=OuterRef("pk"))))
    return list(samples.values_list("pk", flat=True))


def _delete(ids: list[int]) -> set[int]:
    """Returns those that went. The other apps protect the samples that they use."""
    try:
        with transaction.atomic():
            Sample.objects.filter(pk__in=ids).delete()
    except ProtectedError, RestrictedError:
        half = len(ids) // 2
        return _delete(ids[:half]) | _delete(ids[half:]) if half else set()
    return set(ids)
