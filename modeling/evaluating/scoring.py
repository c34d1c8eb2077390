"""Per-image results: found by content if they were ever made, and otherwise made and kept."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import batched

import numpy as np

from datasets.formats.images import encode_png
from datasets.formats.refusals import naming
from datasets.imaging.scene import Scene
from datasets.imaging.spec import canonical_hash
from datasets.models import Entry
from modeling.evaluating.maps import maps_for
from modeling.evaluating.methods import stored_map
from modeling.metrics.catalogue import ON_MASKS
from modeling.metrics.fixations import FixationPool, MaskPool, score_fixations, score_on_mask
from modeling.metrics.objects import score_image
from modeling.metrics.scores import packed
from modeling.models import Evaluation, ImageResult
from modeling.training.environment import describe_environment
from msod_site.jobs.context import JobContext
from msod_site.parallel import in_threads
from msod_site.storage import blobs

REVISION = 1
"""Raised whenever a metric changes, so that kept scores are worked out again."""
SHUFFLED = "shuffled_auc"
_LOOKED_UP = 400  # keys in one query


class Scorer:
    """Gives an evaluation its `ImageResult`s, in one job or in several at once."""

    def __init__(self, evaluation: Evaluation, job: JobContext) -> None:
        self.evaluation, self.job, self.method = evaluation, job, evaluation.method
        self.entries = list(evaluation.entries())
        self.uploaded = maps_for(evaluation.maps, self.entries) if evaluation.maps else {}
        self.identity = self.method.identity()

    def unscored(self, entries: Sequence[Entry]) -> list[Entry]:
        finished = set(self.evaluation.results.values_list("entry", flat=True))
        return [entry for entry in entries if entry.pk not in finished]

    def reuse(self) -> int:
        """Copy what any evaluation found for the same method, pixels and truth. Returns a count."""
        reused = 0
        for entries in batched(self.unscored(self.entries), _LOOKED_UP, strict=False):
            blanks = [self._blank(entry) for entry in entries]
            kept = ImageResult.objects.filter(scores_key__in=[each.scores_key for each in blanks])
            ids = dict(kept.values_list("scores_key", "pk"))
            found = {row.scores_key: row for row in kept.filter(pk__in=list(ids.values()))}
            copies = [blank for blank in blanks if blank.scores_key in found]
            for copy in copies:
                row = found[copy.scores_key]
                copy.sha256, copy.scores, copy.histogram = row.sha256, row.scores, row.histogram
            with self.job.atomic():
                ImageResult.objects.bulk_create(copies)
            reused += len(copies)
        return reused

    def score(self, entries: Sequence[Entry]) -> None:
        """Each result is saved as it is made, so another attempt carries on from there."""
        for done, entry in enumerate(entries):
            self.job.progress(done, len(entries), "Predicting and scoring")
            result = self._blank(entry)
            with naming(entry.name):
                _measure(result, self._map(result))
            with self.job.atomic():
                result.save()

    def _blank(self, entry: Entry) -> ImageResult:
        map_key = self.uploaded.get(entry.pk) or [self.identity, entry.revision.spec]
        return ImageResult(
            evaluation=self.evaluation,
            entry=entry,
            map_key=canonical_hash(map_key),
            scores_key=canonical_hash([map_key, truth_of(entry), REVISION]),
        )

    def _map(self, result: ImageResult) -> np.ndarray:
        kept = ImageResult.objects.filter(map_key=result.map_key).values_list("sha256", flat=True)
        if sha256 := self.uploaded.get(result.entry_id) or kept.first():
            result.sha256 = sha256
            return stored_map(sha256)
        saliency = self._predict(result.entry.revision.scene())
        result.sha256 = blobs.put_bytes(encode_png(saliency))
        return saliency

    @cached_property
    def _predict(self) -> Callable[[Scene], np.ndarray]:
        predict = self.method.load()
        environment = describe_environment(uses_torch=self.method.is_network)
        with self.job.atomic():
            Evaluation.objects.filter(pk=self.evaluation.pk).update(environment=environment)
        return predict


def _measure(result: ImageResult, saliency: np.ndarray) -> None:
    entry, result.scores = result.entry, {}
    if entry.ground_truth:
        mask = entry.ground_truth.mask.labels()
        objects = score_image(saliency, mask)
        on_mask = {ON_MASKS + key: value for key, value in score_on_mask(saliency, mask).items()}
        result.scores, result.histogram = objects.numbers() | on_mask, packed(objects.histogram)
    if entry.fixations:
        points = entry.fixations.points()
        density = points.density(shape_of(entry), entry.fixations.sigma)
        result.scores |= score_fixations(saliency, *points.pixels(), density)


def with_shuffled_auc(evaluation: Evaluation, job: JobContext) -> list[ImageResult]:
    """All its results, unsaved, with the one metric that depends on the other images."""
    entries = {entry.pk: entry for entry in evaluation.entries()}
    results = list(evaluation.results.order_by("entry"))
    for result in results:
        result.entry = entries[result.entry_id]
        for key in (SHUFFLED, ON_MASKS + SHUFFLED):  # A reused result has another set's.
            result.scores.pop(key, None)

    def note(key: str, scored: Sequence[ImageResult], values: Iterator[float | None]) -> None:
        for done, (result, value) in enumerate(zip(scored, values, strict=True)):
            job.progress(done, len(scored), "Working out shuffled AUC")
            result.scores |= {} if value is None else {key: value}

    if masks := {r: r.entry.ground_truth.mask for r in results if r.entry.ground_truth}:
        shapes = [shape_of(result.entry) for result in masks]
        pool = MaskPool(shapes, in_threads(lambda mask: mask.labels(), masks.values()))
        found = in_threads(
            lambda r: pool.shuffled_auc(stored_map(r.sha256), masks[r].labels()), masks
        )
        note(ON_MASKS + SHUFFLED, list(masks), found)
    if gaze := {r: r.entry.fixations.points() for r in results if r.entry.fixations}:
        others = FixationPool((each.y, each.x, shape_of(r.entry)) for r, each in gaze.items())
        numbered = enumerate(result.sha256 for result in gaze)
        found = in_threads(lambda each: others.shuffled_auc(each[0], stored_map(each[1])), numbered)
        note(SHUFFLED, list(gaze), found)
    return results


def truth_of(entry: Entry) -> list[object]:
    """All that a sample's scores depend on, besides the map."""
    mask, gaze = entry.ground_truth and entry.ground_truth.mask, entry.fixations
    return [mask and mask.sha256, gaze and [gaze.sha256, gaze.sigma, shape_of(entry)]]


def shape_of(entry: Entry) -> tuple[int, int]:
    return entry.revision.spec["height"], entry.revision.spec["width"]
