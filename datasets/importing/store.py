"""The import itself: a job that turns a plan into samples, revisions and ground truth."""

import shutil
from collections import Counter
from typing import Any

from datasets import audit, tags
from datasets.formats.listing import Problem
from datasets.importing import archive_export
from datasets.importing.outcome import Outcome
from datasets.importing.plan import Plan, make_plan
from datasets.importing.undo import snapshot
from datasets.models import GroundTruth, Import, Mask, Revision, Sample, TagSet
from datasets.names import fold
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext

SAMPLES_PER_COMMIT = 40
"""Few enough that an annotator's save never waits long for the database."""
COUNTS = ("added", "updated", "unchanged", "with_ground_truth", "misaligned", "archived")


def run(job: JobContext, import_id: int) -> None:
    """Safe to repeat: what an earlier attempt stored is recognised as already there."""
    batch = Import.objects.select_related("dataset", "created_by").get(pk=import_id)
    # One import at a time in a dataset, or two could give one name to different samples.
    job.wait_for_turn(f"import {batch.dataset_id}", "Waiting for another import to finish")
    archive = archive_export.found_in(batch, job)
    result = archive_export.store(job, batch, archive) if archive else _store(job, batch)
    result = dict.fromkeys(COUNTS, 0) | {"dataset": batch.dataset.name} | result
    with job.atomic():
        Import.objects.filter(pk=batch.pk).update(stage=Import.Stage.DONE, manifest={})
        batch.preview.all().delete()
        job.finish(result | {"url": batch.get_absolute_url()})
    shutil.rmtree(batch.staging, ignore_errors=True)


def _store(job: JobContext, batch: Import) -> dict[str, Any]:
    plan = make_plan(batch, job)
    writer = _Writer(batch, plan)
    pending: list[Outcome] = []
    for outcome in plan.outcomes(job, store=True):
        outcome.rgb = outcome.nir = outcome.labels = outcome.held_mask = None
        pending.append(outcome)
        if len(pending) == SAMPLES_PER_COMMIT:
            writer.commit(job, pending)
    writer.commit(job, pending)
    writer.tag_the_rest(job)
    if not writer.counts.total():
        raise UserError(nothing_usable(batch, writer.problems))
    return writer.result()


def nothing_usable(batch: Import, problems: list[Problem]) -> str:
    lines = [f"{path}: {reason}" for path, reason in problems[:10]]
    lines += [f"… and {len(problems) - 10:,} more."] if len(problems) > 10 else []
    return "\n".join([f"Nothing in {batch} can be imported.", *(lines or ["It has no files."])])


class _Writer:
    def __init__(self, batch: Import, plan: Plan) -> None:
        self.batch, self.plan = batch, plan
        self.counts: Counter[str] = Counter()
        self.problems = list(plan.problems)
        self.notices: list[Problem] = []
        self._tagsets: dict[str, TagSet] = {}
        self._untouched = dict(plan.tagging.by_name)

    def result(self) -> dict[str, Any]:
        return {
            **self.counts,
            "problems": [problem._asdict() for problem in sorted(self.problems)],
            "notices": [notice._asdict() for notice in self.notices],
        }

    def commit(self, job: JobContext, pending: list[Outcome]) -> None:
        with job.atomic():
            for outcome in pending:
                self.problems += outcome.problems
                path = outcome.item.capture.paths[0]
                self.notices += [Problem(path, notice) for notice in outcome.notices]
                if outcome.usable:
                    self._save(outcome)
        pending.clear()

    def tag_the_rest(self, job: JobContext) -> None:
        """Apply the table's rows for samples that were here before."""
        names = list(self._untouched)
        samples = self.batch.dataset.samples.select_related("tagset")
        for start in range(0, len(names), 200):
            job.progress(start, len(names), "Tagging")
            with job.atomic():
                for sample in samples.filter(key__in=map(fold, names[start : start + 200])):
                    before = snapshot(sample)
                    sample.tagset = self._tagset(sample.tags | self._untouched[sample.name])
                    self._record(sample, before)

    def _save(self, outcome: Outcome) -> None:
        item = outcome.item
        self._untouched.pop(item.name, None)
        if item.known is None:
            sample, before = self._create(outcome), None
        else:
            # Read again: people may have tagged or labelled it since the plan was made.
            sample = item.known = Sample.objects.select_related("tagset").get(pk=item.known.pk)
            before = snapshot(sample)
            sample.tagset = self._tagset(self.plan.tagging.tags_of(item))
            if sample.archived and sample.added_by and sample.added_by.stage == Import.Stage.UNDONE:
                sample.archived = False  # The undo could only hide it.
        if outcome.spec:
            sample.kind, sample.alignment = outcome.spec["kind"], outcome.alignment
            sample.current = Revision.objects.create(
                sample=sample,
                spec=outcome.spec,
                originals=outcome.originals,
                fingerprints=outcome.fingerprints,
                reason="Imported" if before is None else "Changed by an import",
                created_by=self.batch.created_by,
            )
        if outcome.mask_sha256:
            sample.ground_truth = self._ground_truth(sample, outcome)
        self._record(sample, before)
        self.counts["with_ground_truth"] += sample.ground_truth_id is not None
        self.counts["misaligned"] += sample.alignment == "off"
        self.counts["archived"] += sample.archived

    def _create(self, outcome: Outcome) -> Sample:
        item, spec = outcome.item, outcome.grid
        return Sample.objects.create(
            dataset=self.batch.dataset,
            name=item.name,
            key=fold(item.name),
            stem=item.stem,
            folder=item.origin,
            height=spec["height"],
            width=spec["width"],
            tagset=self._tagset(self.plan.tagging.tags_of(item)),
            added_by=self.batch,
        )

    def _ground_truth(self, sample: Sample, outcome: Outcome) -> GroundTruth:
        mask = Mask.objects.create(
            sample=sample,
            sha256=outcome.mask_sha256,
            origin=Mask.Origin.IMPORTED,
            coverage=outcome.coverage,
        )
        change = f"New ground truth, imported from {self.batch}."
        audit.record(sample.dataset_id, self.batch.created_by, audit.Topic.TRUTH, sample, change)
        return GroundTruth.objects.create(
            sample=sample,
            mask=mask,
            method="imported",
            original=outcome.mask_original,
            imported_by=self.batch,
            created_by=self.batch.created_by,
        )

    def _record(self, sample: Sample, before: dict[str, Any] | None) -> None:
        after = snapshot(sample)
        if after == before:
            self.counts["unchanged"] += 1
            return
        self.counts["updated" if before else "added"] += 1
        Sample.objects.filter(pk=sample.pk).update(**after)
        self.batch.changes.create(sample=sample, before=before, after=after)

    def _tagset(self, wanted: dict[str, str]) -> TagSet:
        text = TagSet.encode(wanted)
        if text not in self._tagsets:
            for facet, value in wanted.items():
                if value not in self.plan.tagging.vocabulary.get(facet, []):
                    tags.add_values(self.batch.dataset, facet, [value])
            self._tagsets[text] = tags.tagset_for(wanted)
        return self._tagsets[text]
