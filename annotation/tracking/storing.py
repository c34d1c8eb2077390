"""The job that stores an export's fixations. It stores all of them or none."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from annotation import bulk
from annotation.gaze.geometry import assumed_degree
from annotation.models import GazeImport, Observer, Viewing
from annotation.tracking import batches, observers
from annotation.tracking.choices import Choices, in_pixels
from annotation.tracking.planning import Plan, is_lasting, plan_import
from datasets import gaze_sets
from datasets.formats.fixations import Fixations
from datasets.models import FixationSet, Sample
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.parallel import in_threads
from msod_site.storage import blobs


def run(job: JobContext, import_id: int) -> None:
    batch = batches.find_batch(import_id)
    recording = batches.recording_of(batch)
    if recording is None:
        raise UserError("The export's files are gone. Upload it again.")
    plan = plan_import(batch.dataset, recording, Choices.from_json(batch.choices))
    plan.check()
    newcomers = list({id(v.observer): v.observer for v in plan.changes.new}.values())
    newcomers = [observer for observer in newcomers if observer.pk is None]
    observers.name_newcomers(batch.dataset, newcomers)
    before, work, sets = _state(plan), _work(plan), []
    try:
        for stored in in_threads(lambda one: _rebuild(plan.choices, *one), work):
            sets.append(stored)
            job.progress(len(sets), len(work), "Storing fixations")
        with job.atomic():
            if _state(plan) != before:
                raise UserError("The dataset's fixations changed meanwhile. Try again.")
            outcome = _commit(plan, newcomers, sets)
            # A trial's label can hold a participant's name, and is of no use to later imports.
            lasting = {name: one for name, one in plan.choices.matches.items() if is_lasting(name)}
            done = {"stage": GazeImport.Stage.DONE, "manifest": {}, "outcome": outcome}
            done["choices"] = asdict(replace(plan.choices, matches=lasting))
            GazeImport.objects.filter(pk=batch.pk).update(**done)
            job.finish(outcome | {"url": batch.get_absolute_url()})
    except BaseException:
        delete_unused(stored.sha256 for _, stored in sets if stored)  # No purge would find them.
        raise
    batches.delete_files(batch)
    observers.summarise_missing(FixationSet.objects.filter(sample__dataset=batch.dataset))


def delete_unused(hashes: Iterable[str]) -> None:
    """Delete files of fixations, apart from any that a set of any dataset still names."""
    for sha256 in set(hashes):
        if not FixationSet.objects.filter(sha256=sha256).exists():
            blobs.delete(sha256)


def _state(plan: Plan) -> set[tuple[Any, ...]]:
    sets = FixationSet.objects.filter(sample__dataset=plan.dataset).values_list("pk", "sha256")
    return {*sets, *plan.dataset.observers.values_list("pseudonym", "purged_at")}


def _work(plan: Plan) -> list[tuple[Sample, list[Viewing], set[str]]]:
    """Each sample concerned, the viewings that it will have, and the pseudonyms that they cover."""
    changes = plan.changes
    arriving = [*changes.new, *changes.changed]
    ids = changes.vacated | {viewing.sample_id for viewing in [*arriving, *changes.unchanged]}
    gone = {viewing.pk for viewing in [*changes.changed, *changes.emptied]}
    stored = Viewing.objects.filter(observer__dataset=plan.dataset).select_related("observer")
    viewings, imported = defaultdict(list), defaultdict(set)
    for viewing in stored:
        imported[viewing.sample_id].add(viewing.observer.pseudonym)
    for viewing in [*(one for one in stored if one.pk not in gone), *arriving]:
        viewings[viewing.sample_id].append(viewing)
    samples = Sample.objects.select_related("fixations").in_bulk(ids)
    return [(sample, viewings[pk], imported[pk]) for pk, sample in samples.items()]


def _rebuild(
    choices: Choices, sample: Sample, viewings: list[Viewing], imported: set[str]
) -> tuple[Sample, FixationSet | None]:
    """Fixations that came some other way, as in an archive, stay."""
    parts = [_fixations(viewing) for viewing in viewings]
    if sample.fixations:
        current = sample.fixations.points()
        parts.append(current[~np.isin(current.observer, list(imported))])
    if not sum(map(len, parts)):
        return sample, None
    degrees = [viewing.degree for viewing in viewings if viewing.degree]
    degree = float(np.mean(degrees)) if degrees else assumed_degree(sample.height, sample.width)
    sigma = round(in_pixels(choices.sigma, choices.unit, degree), 3)
    return sample, gaze_sets.store_fixations(sample, Fixations.joined(parts), sigma)


def _fixations(viewing: Viewing) -> Fixations:
    values = viewing.rows()
    return Fixations(np.full(len(values), viewing.observer.pseudonym), *values.T)


def _commit(
    plan: Plan, newcomers: list[Observer], sets: list[tuple[Sample, FixationSet | None]]
) -> dict[str, Any]:
    changes, recording = plan.changes, plan.mapped.recording
    Observer.objects.bulk_create(newcomers)
    for name, observer in plan.observers.items():
        if plan.choices.keep_names and observer.pk:
            Observer.objects.filter(pk=observer.pk, purged_at=None).update(name=name)
    Viewing.objects.bulk_create(changes.new)
    bulk.save_columns(changes.changed, ["sample", "values", "degree"])
    for viewing in changes.emptied:
        viewing.delete()
    gaze_sets.make_current(sets)
    counts = plan.mapped.counts()
    return {
        "format": recording.format,
        "space": recording.space,
        "detector": recording.detector,
        "added": _count(changes.new),
        "replaced": _count(changes.changed),
        "unchanged": _count(changes.unchanged),
        "samples": sum(stored is not None for _, stored in sets),
        "observers": len(
            {one.pk for one in plan.observers.values() if one.pk and not one.purged_at}
        ),
        "dropped": {fate: count for fate, count in counts.items() if count and fate != "kept"},
        "warnings": plan.warnings(),
        "unmatched_stimuli": sum(sample is None for sample in plan.samples.values()),
    }


def _count(viewings: list[Viewing]) -> int:
    return sum(len(viewing.rows()) for viewing in viewings)
