"""Taking back a mistaken import, without losing anything that was done since."""

from collections import Counter
from typing import Any

from django.db import transaction
from django.db.models import ProtectedError, RestrictedError

from datasets import audit
from datasets.models import Import, ImportChange, Mask, Sample
from msod_site.jobs.context import JobContext

# Each group is put back whole, and only if nobody has changed its first field since.
_GROUPS = (("current_id", "kind", "alignment"), ("ground_truth_id",), ("tagset_id",), ("archived",))
_PER_COMMIT = 20
_TRUTH = "ground_truth_id"


def snapshot(sample: Sample) -> dict[str, Any]:
    """All that an import may change."""
    return {name: getattr(sample, name) for group in _GROUPS for name in group}


def run(job: JobContext, import_id: int) -> None:
    batch = Import.objects.get(pk=import_id)
    ids = list(batch.changes.order_by("-pk").values_list("pk", flat=True))
    counts: Counter[str] = Counter()
    for start in range(0, len(ids), _PER_COMMIT):
        job.progress(start, len(ids), "Undoing")
        with job.atomic():
            changes = batch.changes.filter(pk__in=ids[start : start + _PER_COMMIT])
            for change in changes.select_related("sample").order_by("-pk"):
                name = change.sample.name
                outcome = _restore(change) if change.before else _remove(change)
                counts[outcome] += 1
                if (change.before or {}).get(_TRUTH) != (change.after or {}).get(_TRUTH):
                    said = f"The import of its mask from {batch} was undone: {outcome}."
                    audit.record(
                        batch.dataset_id, job.job.created_by, audit.Topic.TRUTH, name, said
                    )
    with job.atomic():
        Import.objects.filter(pk=batch.pk).update(stage=Import.Stage.UNDONE)
        job.finish({"undone": counts, "url": batch.get_absolute_url()})


def _restore(change: ImportChange) -> str:
    assert change.before is not None and change.after is not None
    outcome = "restored"
    for first, *others in _GROUPS:
        if change.before[first] != change.after[first]:
            untouched = Sample.objects.filter(pk=change.sample_id, **{first: change.after[first]})
            if not untouched.update(**{name: change.before[name] for name in (first, *others)}):
                outcome = "kept"
    return outcome


def _remove(change: ImportChange) -> str:
    """A sample that a version, a person's work or a later import depends on is only archived."""
    sample = change.sample
    later = sample.import_changes.exclude(batch=change.batch_id)
    in_use = later.exclude(batch__stage=Import.Stage.UNDONE).exists()
    if not in_use and not _was_worked_on(sample):
        try:
            with transaction.atomic():
                sample.delete()
                return "removed"
        except (ProtectedError, RestrictedError):
            pass
    Sample.objects.filter(pk=change.sample_id).update(archived=True)
    return "archived"


def _was_worked_on(sample: Sample) -> bool:
    """Gaze and labels arrive by imports of their own, which this one must not take with it."""
    own = sample.masks.filter(origin=Mask.Origin.IMPORTED, author=None)
    return (
        sample.fixation_sets.exists()
        or sample.masks.exclude(pk__in=own).exists()
        or sample.truths.filter(imported_by=None).exists()
    )
