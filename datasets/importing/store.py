"""The import itself: a job that turns a plan into samples, revisions and ground truth."""

import shutil
from collections import Counter
from typing import Any

from datasets import tags
from datasets.formats.listing import Problem
from datasets.importing import archive_export, rows
from datasets.importing.outcome import Outcome
from datasets.importing.plan import Plan, make_plan
from datasets.models import Import, Sample, TagSet
from datasets.names import fold
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext

COUNTS = ("added", "updated", "unchanged", "with_ground_truth", "misaligned", "archived")


def run(job: JobContext, import_id: int) -> None:
    """Safe to repeat: what an earlier attempt stored is recognised as already there."""
    batch = Import.objects.select_related("dataset", "created_by").get(pk=import_id)
    # One import at a time in a dataset, or two could give one name to different samples.
    job.wait_for_turn(f"import {batch.dataset_id}", "Waiting for another import to finish")
    archive = archive_export.found_in(batch, job)
    result = archive_export.store(job, batch, archive) if archive else _store(job, batch)
    where = {"dataset": batch.dataset.name, "url": batch.get_absolute_url()}
    with job.atomic():
        Import.objects.filter(pk=batch.pk).update(stage=Import.Stage.DONE, manifest={})
        batch.preview.all().delete()
        job.finish(dict.fromkeys(COUNTS, 0) | where | result)
    shutil.rmtree(batch.staging, ignore_errors=True)


def _store(job: JobContext, batch: Import) -> dict[str, Any]:
    plan = make_plan(batch, job)
    writer = _Writer(batch, plan)
    pending: list[Outcome] = []
    for outcome in plan.outcomes(job, store=True):
        outcome.rgb = outcome.nir = outcome.labels = outcome.held_mask = None
        pending.append(outcome)
        if len(pending) == rows.SAMPLES_PER_COMMIT:
            writer.commit(job, pending)
    writer.commit(job, pending)
    writer.tag_the_rest(job)
    if not writer.counts.total():
        raise UserError(_nothing_usable(batch, writer.problems))
    return writer.result()


def _nothing_usable(batch: Import, problems: list[Problem]) -> str:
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
        for outcome in pending:
            self.problems += outcome.problems
            path = outcome.item.capture.paths[0]
            self.notices += [Problem(path, notice) for notice in outcome.notices]
        usable = [outcome for outcome in pending if outcome.usable]
        with job.atomic():
            # Read again: people may have tagged or labelled them since the plan was made.
            ids = [one.item.known.pk for one in usable if one.item.known]
            known = Sample.objects.select_related("tagset").in_bulk(ids)
            changes = [self._change(outcome, known) for outcome in usable]
            self.counts += rows.save(self.batch, changes) + rows.states(changes)
        pending.clear()

    def tag_the_rest(self, job: JobContext) -> None:
        """Apply the table's rows for samples that were here before."""
        keys = [fold(name) for name in self._untouched]
        samples = self.batch.dataset.samples.select_related("tagset")
        for start in range(0, len(keys), rows.SAMPLES_PER_COMMIT):
            job.progress(start, len(keys), "Tagging")
            with job.atomic():
                part = samples.filter(key__in=keys[start : start + rows.SAMPLES_PER_COMMIT])
                changes = [rows.Change(sample) for sample in part]
                for sample in part:
                    sample.tagset = self._tagset(sample.tags | self._untouched[sample.name])
                self.counts += rows.save(self.batch, changes) + rows.states(changes)

    def _change(self, outcome: Outcome, known: dict[int, Sample]) -> rows.Change:
        item = outcome.item
        self._untouched.pop(item.name, None)
        if item.known:
            item.known = known[item.known.pk]
        change = rows.Change(item.known or self._new_sample(outcome))
        change.revive()
        change.sample.tagset = self._tagset(self.plan.tagging.tags_of(item))
        if outcome.spec:
            change.add_revision(
                outcome.alignment,
                spec=outcome.spec,
                originals=outcome.originals,
                fingerprints=outcome.fingerprints,
                reason="Changed by an import" if item.known else "Imported",
            )
        if sha256 := outcome.mask_sha256:
            original = outcome.mask_original
            change.add_truth(sha256, outcome.coverage, method="imported", original=original)
        return change

    def _new_sample(self, outcome: Outcome) -> Sample:
        item, spec = outcome.item, outcome.grid
        return Sample(
            dataset=self.batch.dataset,
            name=item.name,
            key=fold(item.name),
            stem=item.stem,
            folder=item.origin,
            height=spec["height"],
            width=spec["width"],
            added_by=self.batch,
        )

    def _tagset(self, wanted: dict[str, str]) -> TagSet:
        text = TagSet.encode(wanted)
        if text not in self._tagsets:
            for facet, value in wanted.items():
                if value not in self.plan.tagging.vocabulary.get(facet, []):
                    tags.add_values(self.batch.dataset, facet, [value])
            self._tagsets[text] = tags.tagset_for(wanted)
        return self._tagsets[text]
