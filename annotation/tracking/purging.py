"""Removing all of one observer's data, as when a participant withdraws."""

import shutil
from datetime import datetime
from itertools import batched
from typing import Any

from django.db import connection, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from annotation import bulk, review
from annotation.models import (
    Assignment,
    Consistency,
    FoundObjects,
    GazeImport,
    GazeMask,
    Observer,
    Submission,
)
from annotation.tracking import batches, observers
from annotation.tracking.storing import delete_unused
from datasets import audit, gaze_sets
from datasets.activity import start_job
from datasets.models import Dataset, FixationSet, GroundTruth, Version
from datasets.versions.export import forget_exports
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.storage import cache

GAZE_AID = "gaze"
"""Among a submission's aids if it was drawn with the heat map showing."""
_AT_ONCE = 500


def start_purge(
    dataset: Dataset, pseudonym: str, user: User | None, *, foreground: bool = False
) -> Job:
    """Unfinished imports are discarded too, since any of their files may hold the observer."""
    observers.require_known(dataset, pseudonym)
    with transaction.atomic():
        batches.require_quiet(dataset)
        title, params = f"Purge {pseudonym}", {"dataset_id": dataset.pk, "pseudonym": pseudonym}
        options = {"user": user, "here": True, "foreground": foreground}
        return start_job([dataset], batches.PURGE, title, params, **options)


def run(job: JobContext, dataset_id: int, pseudonym: str) -> dict[str, Any]:
    """The job. Files go only once no row names them, and a repeat finishes what was left."""
    dataset = Dataset.objects.get(pk=dataset_id)
    sets = FixationSet.objects.filter(sample__dataset=dataset).select_related("sample")
    seen, changed = list(sets.order_by("pk")), []
    for done, stored in enumerate(seen):
        job.progress(done, len(seen), "Rewriting fixations")
        points = stored.points()
        if len(others := points[points.observer != pseudonym]) < len(points):
            changed.append((stored, gaze_sets.store_fixations(stored.sample, others, stored.sigma)))
    _on_sqlite("PRAGMA secure_delete = ON")
    with job.atomic():
        if {(one.pk, one.sha256) for one in seen} != set(sets.values_list("pk", "sha256")):
            raise UserError("The dataset's fixations changed meanwhile. Try again.")
        observer = dataset.observers.get_or_create(pseudonym=pseudonym)[0]
        counts = _forget(observer, changed, job.job.created_by)
    delete_unused(observer.leftovers)
    Observer.objects.filter(pk=observer.pk).update(leftovers=[])
    for batch in dataset.gaze_imports.all():
        batches.delete_files(batch)
    # Keys are hashed, so nothing tells which pictures and scores were made from whose gaze.
    shutil.rmtree(cache.folder(), ignore_errors=True)
    _on_sqlite("PRAGMA wal_checkpoint(TRUNCATE)")
    return counts | {"url": reverse("annotation:gaze", args=[dataset_id])}


def _forget(
    observer: Observer, changed: list[tuple[FixationSet, FixationSet]], user: User | None
) -> dict[str, Any]:
    dataset, now = observer.dataset, timezone.now()
    for batch in dataset.gaze_imports.exclude(stage=GazeImport.Stage.DONE):
        batches.discard(batch)
    observer.fingerprints += observer.viewings.values_list("fingerprint", flat=True)
    observer.viewings.all().delete()
    observers.leave_out(dataset, observer.pseudonym, False)
    first_seen: dict[int, datetime] = {}
    for old, _ in changed:
        first_seen.setdefault(old.sample_id, old.created_at)
        observer.leftovers.append(old.sha256)
    versions = _rewrite(dataset, changed)
    truths = _flag_truths(_tainted_masks(observer, first_seen, now), dataset, now)
    for pk in truths:
        holding = Version.objects.filter(dataset=dataset, entries__ground_truth=pk)
        versions |= set(holding.values_list("pk", flat=True))
    for version in Version.objects.filter(pk__in=versions):
        forget_exports(version)
    Version.objects.filter(pk__in=versions).update(purged_at=now)
    observer.name, observer.purged_at = "", observer.purged_at or now
    observer.save()
    counts = {"samples": len(first_seen), "ground_truth": len(truths), "versions": len(versions)}
    change = (
        "Purged. Samples with their fixations: {samples:,}. "
        "Flagged ground truth: {ground_truth:,}. Flagged versions: {versions:,}."
    )
    audit.record(dataset.pk, user, audit.Topic.PURGE, observer, change.format(**counts))
    return counts


def _rewrite(dataset: Dataset, changed: list[tuple[FixationSet, FixationSet]]) -> set[int]:
    """Returns the versions that hold any of the sets."""
    for old, new in changed:
        new.pk = old.pk
    bulk.save_columns([new for _, new in changed], ["sha256", "count", "observers"])
    dataset.samples.filter(fixations__count=0).update(fixations=None)
    versions: set[int] = set()
    for sets in batched([old for old, _ in changed], _AT_ONCE, strict=False):
        Consistency.objects.filter(fixations__in=sets).delete()
        FoundObjects.objects.filter(sample__fixation_sets__in=sets).delete()
        holding = Version.objects.filter(entries__fixations__in=sets).distinct()
        versions |= set(holding.values_list("pk", flat=True))
    return versions


def _tainted_masks(observer: Observer, first_seen: dict[int, datetime], now: datetime) -> set[int]:
    """Those made from the observer's gaze, which also lose their vote, and those drawn over it."""
    masks = set()
    for made in GazeMask.objects.filter(mask__sample__dataset=observer.dataset, purged_at=None):
        if observer.pseudonym in made.observers:
            made.purged_at = now
            made.save(update_fields=["purged_at"])
            masks.add(made.mask_id)
    voting = Assignment.objects.filter(
        campaign__dataset=observer.dataset, status=Assignment.Status.SUBMITTED, from_gaze=True
    )
    for turn in voting.filter(latest__mask__gaze__purged_at=now):
        review.retract_gaze(turn)
    # Ground truth that came in an archive does not say whose gaze made it.
    unexplained = GroundTruth.objects.filter(
        mask__sample__dataset=observer.dataset, method=review.FROM_GAZE, mask__gaze=None
    )
    masks |= {mask for mask, at in unexplained.values_list("mask", "sample") if at in first_seen}
    drawn = Submission.objects.filter(assignment__campaign__dataset=observer.dataset)
    for mask, sample, at, aids in drawn.values_list("mask", "mask__sample", "created_at", "aids"):
        if GAZE_AID in aids and sample in first_seen and at >= first_seen[sample]:
            masks.add(mask)
    return masks


def _flag_truths(masks: set[int], dataset: Dataset, now: datetime) -> set[int]:
    """Ground truth that is or merges one of the masks, and any that was corrected from that."""
    truths = GroundTruth.objects.filter(mask__sample__dataset=dataset)
    flagged: set[int] = set()
    waiting = list(masks)
    while waiting:
        mask = waiting.pop()
        for pk, result in truths.filter(Q(mask=mask) | Q(inputs=mask)).values_list("pk", "mask"):
            if pk not in flagged:
                flagged.add(pk)
                waiting.append(result)
                GroundTruth.objects.filter(pk=pk).update(purged_at=now)
    return flagged


def _on_sqlite(pragma: str) -> None:
    """Deleted rows would otherwise linger in the database's free pages and in its log."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute(pragma)
