"""The jobs of an evaluation. A large one is split into parts, which any workers take."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from datasets.activity import start_job
from datasets.models import Entry, Version
from datasets.versions.leaks import seen_among
from modeling.evaluating.launch import entries_to_score, queue_for, start_evaluation
from modeling.evaluating.maps import add_maps, store_maps
from modeling.evaluating.methods import Method
from modeling.evaluating.scoring import Scorer, with_shuffled_auc
from modeling.metrics.catalogue import METRICS
from modeling.metrics.scores import Image, Scores
from modeling.models import Evaluation, ImageResult
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.jobs.context import JobContext
from msod_site.jobs.dispatch import live_workers
from msod_site.storage import blobs

IMAGES_PER_PART = 100
"""Fewer would not repay starting a process. An image above 640×480 counts as several."""
MOST_PARTS = 16


def run(job: JobContext) -> None:
    job.progress(0, 1, "Looking for results that can be reused")
    evaluation = _evaluation(job.job.pk)
    scorer = Scorer(evaluation, job)
    if not job.job.children.exists():
        if reused := scorer.reuse():
            job.log(f"Reusing {reused:,} of {len(scorer.entries):,} results.")
        _split(job, evaluation, scorer.unscored(scorer.entries))
    job.wait_for(list(job.job.children.all()))
    scorer.score(scorer.unscored(scorer.entries))
    _conclude(job, evaluation)


def part(job: JobContext, whole: int, number: int, parts: int) -> None:
    scorer = Scorer(_evaluation(whole), job)
    scorer.score(scorer.unscored(scorer.entries[number::parts]))


def upload(
    job: JobContext,
    name: str,
    archive_sha256: str,
    filename: str,
    version_id: int,
    subsets: list[str],
) -> dict[str, Any]:
    version, user = Version.objects.get(pk=version_id), job.job.created_by
    with TemporaryDirectory(dir=blobs.scratch()) as folder:
        archive = Path(shutil.copyfile(blobs.local_path(archive_sha256), Path(folder, filename)))
        stored = store_maps(archive, entries_to_score(version, subsets), job)
    with job.atomic():
        maps = add_maps(version.dataset, name, stored, user)
        evaluation = start_evaluation(Method(maps=maps), version, subsets=subsets, user=user)
    return {"maps": len(stored), "url": evaluation.get_absolute_url()}


def _evaluation(job_id: int) -> Evaluation:
    if evaluation := Evaluation.objects.filter(job=job_id).first():
        return evaluation
    raise UserError("The uploaded maps were removed.")


def _split(job: JobContext, evaluation: Evaluation, entries: Sequence[Entry]) -> None:
    pixels = (entry.revision.spec["height"] * entry.revision.spec["width"] for entry in entries)
    images = sum(max(each / (640 * 480), 1) for each in pixels)
    parts = min(math.ceil(images / IMAGES_PER_PART), len(entries), MOST_PARTS)
    if parts < 2 or (lifecycle.in_foreground.get() and not live_workers()):
        return
    with job.atomic():
        for number in range(parts):
            start_job(
                [evaluation.version.dataset],
                "modeling.jobs.evaluate.part",
                f"Part {number + 1} of {parts} of {evaluation}",
                {"whole": job.job.pk, "number": number, "parts": parts},
                queue=queue_for(evaluation.method),
                user=job.job.created_by,
                routine=True,
            )


def _conclude(job: JobContext, evaluation: Evaluation) -> None:
    results = with_shuffled_auc(evaluation, job)
    _mark(evaluation, results)
    job.progress(0, 1, "Working out intervals")
    scores = Scores.of(Image(r.entry.name, r.entry.tags, r.scores, r.histogram) for r in results)
    evaluation.overall, evaluation.by_tag = scores.summary(), {}
    for facet, value in sorted({tag for tags in scores.tags for tag in tags.items()}):
        evaluation.by_tag.setdefault(facet, {})[value] = scores.tagged(facet, value).summary()
    for mark in evaluation.marks:
        job.log(f"Marked as {mark}: {mark.meaning}")
    with job.atomic():
        ImageResult.objects.bulk_update(results, ["scores", "seen"], batch_size=100)
        evaluation.save(update_fields=["overall", "by_tag", "seen", "transductive", "foreign"])
        job.finish(_result(evaluation))


def _mark(evaluation: Evaluation, results: Sequence[ImageResult]) -> None:
    if (model := evaluation.model) is None:
        evaluation.foreign = evaluation.maps is not None
        return
    entries = [result.entry for result in results]
    seen = seen_among(entries, model.supervised_on())
    for result in results:
        result.seen = result.entry_id in seen
    evaluation.seen = len(seen)
    evaluation.transductive = len(seen_among(entries, model.looked_at()) - seen)
    evaluation.foreign = any(each.run.source_id is None for each in model.lineage())


def _result(evaluation: Evaluation) -> dict[str, Any]:
    def numbers(summary: Any) -> dict[str, Any]:
        return {key: summary[key] for key in ("images", *METRICS)}

    overall: Any = evaluation.overall
    samples = sum(evaluation.version.counts.get(each, 0) for each in evaluation.subsets.split("+"))
    return {
        **numbers(overall),
        "intervals": overall["intervals"],
        "by_tag": {
            facet: {value: numbers(summary) for value, summary in values.items()}
            for facet, values in evaluation.by_tag.items()
        },
        "model": evaluation.model.name if evaluation.model else evaluation.method.name,
        "mode": evaluation.mode,
        "version": str(evaluation.version),
        "hash": evaluation.version_hash,
        "unlabelled": samples - overall["images"],
        "seen_in_training": evaluation.seen,
        "seen_unlabelled": evaluation.transductive,
        "marks": [mark.label for mark in evaluation.marks],
        "url": evaluation.get_absolute_url(),
    }
