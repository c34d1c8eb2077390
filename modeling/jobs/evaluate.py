"""Predicts and scores a version's test subset. A second attempt keeps the first one's images."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet

from datasets import tags
from datasets.formats.decoding import naming
from datasets.formats.images import encode_png
from datasets.models import Entry, Subset
from datasets.versions.manifest import entries_of
from modeling.metrics.objects import ImageScores, Summary, score_image, summarise
from modeling.models import Evaluation, ImageResult, TrainedModel
from modeling.training.environment import describe_environment
from modeling.training.predictors import Predictor, load_predictor
from msod_site.jobs.context import JobContext
from msod_site.storage import blobs, cache


def run(job: JobContext) -> None:
    evaluation = job.job.evaluation
    version = evaluation.version
    entries = list(entries_of(version, Subset.TEST).filter(ground_truth__isnull=False))
    job.log(f"Scoring {len(entries):,} test samples.")
    if unlabelled := version.counts[Subset.TEST] - len(entries):
        job.log(f"Samples left out for lack of ground truth: {unlabelled:,}.")
    evaluation.seen = _count_seen(evaluation.model, entries)
    if evaluation.seen:
        job.log(f"The model learned from {evaluation.seen:,} of them, so its scores are too good.")

    predictor = load_predictor(blobs.local_path(evaluation.model.sha256), cache.fetch)
    finished = set(evaluation.results.values_list("entry", flat=True))
    for done, entry in enumerate(entries):
        job.progress(done, len(entries), "Predicting and scoring")
        if entry.pk not in finished:
            result = _score(evaluation, predictor, entry)
            with job.atomic():
                result.save()

    overall, by_tag = _summary(evaluation.results.all()), _by_tag(evaluation, entries)
    evaluation.overall = asdict(overall)
    evaluation.by_tag = {f: {v: asdict(s) for v, s in each.items()} for f, each in by_tag.items()}
    evaluation.environment = describe_environment()
    result_of_job: dict[str, Any] = {
        **overall.numbers(),
        "by_tag": {f: {v: s.numbers() for v, s in each.items()} for f, each in by_tag.items()},
        "model": evaluation.model.name,
        "version": str(version),
        "hash": evaluation.version_hash,
        "unlabelled": unlabelled,
        "seen_in_training": evaluation.seen,
        "url": evaluation.get_absolute_url(),
    }
    with job.atomic():
        evaluation.save()
        job.finish(result_of_job)


def _score(evaluation: Evaluation, predictor: Predictor, entry: Entry) -> ImageResult:
    assert entry.ground_truth is not None
    with naming(entry.name):
        saliency = predictor.predict(entry.revision.scene())
    scores = score_image(saliency, entry.ground_truth.mask.labels())
    return ImageResult(
        evaluation=evaluation,
        entry=entry,
        sha256=blobs.put_bytes(encode_png(saliency)),
        mae=scores.mae,
        scores=vars(scores),
    )


def _summary(results: QuerySet[ImageResult]) -> Summary:
    rows = results.order_by("entry__name").values_list("scores", flat=True)
    return summarise(ImageScores(**scores) for scores in rows.iterator())


def _by_tag(evaluation: Evaluation, entries: Sequence[Entry]) -> dict[str, dict[str, Summary]]:
    by_tag: dict[str, dict[str, Summary]] = {}
    for facet, value in sorted({tag for entry in entries for tag in entry.tags.items()}):
        tagged = evaluation.results.filter(entry__tagset__in=tags.sets_with(facet, value))
        by_tag.setdefault(facet, {})[value] = _summary(tagged)
    return by_tag


def _count_seen(model: TrainedModel, entries: Sequence[Entry]) -> int:
    """Test images that supervised the model or an ancestor, as another split or dataset allows."""
    supervising = Entry.objects.filter(
        version__in=[each.run.source_id for each in model.lineage()], ground_truth__isnull=False
    ).exclude(subset=Subset.TEST)
    known = {_image(spec) for spec in supervising.values_list("revision__spec", flat=True)}
    return sum(_image(entry.revision.spec) in known for entry in entries)


def _image(spec: Any) -> str:
    """The hash of a sample's main file, which a later NIR view or alignment leaves alone."""
    files = spec["files"]
    return next(files[slot] for slot in ("rgb", "rgbn", "cube") if slot in files)
