"""A sample's candidate objects, and their ranking by dwell time."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from annotation.assist import prompts
from annotation.assist.superpixels import superpixels
from annotation.editor import embedding, runs
from annotation.gaze import clusters, dwell, regions
from annotation.gaze.regions import Region
from annotation.models import Assignment, FoundObjects
from annotation.tracking import observers
from annotation.tracking.choices import Rule, in_pixels
from datasets.formats.fixations import Fixations, encode_fixations
from datasets.imaging.spec import canonical_hash
from datasets.models import Mask, Sample
from msod_site.errors import UserError
from msod_site.storage import cache

SUPERPIXELS = 400


class NeedsSamError(UserError):
    """SAM has not looked at these fixations yet, and that takes a job."""


@dataclass
class Gaze:
    """The fixations on a sample that the rule heeds."""

    sample: Sample
    points: Fixations
    degree: float

    @classmethod
    def on(cls, sample: Sample, left_out: list[str]) -> Gaze:
        if sample.fixations is None:
            raise UserError("It has no fixations.")
        points = sample.fixations.points()
        heeded = points[~np.isin(points.observer, left_out)]
        if not heeded.duration_ms.any():
            raise UserError("All its observers are left out.")
        return cls(sample, heeded, observers.degree_of(sample)[0])

    @property
    def shape(self) -> tuple[int, int]:
        return self.sample.height, self.sample.width

    @cached_property
    def stamp(self) -> str:
        pixels = f"{canonical_hash(self.sample.revision.spec)} {self.degree:.3f}".encode()
        return hashlib.blake2b(pixels + encode_fixations(self.points), digest_size=16).hexdigest()

    def candidates(self, source: str) -> list[Region]:
        if source == "sam":
            return self._found_by_sam()
        if source == "superpixels":
            return _unpacked(json.loads(cache.fetch(f"gaze objects {self.stamp}", self._grown)))
        masks = [mask.labels() for mask in _drawn_masks(self.sample)]
        return regions.drawn(masks) if source == "drawn" else regions.connected(masks)

    def ranking(self, rule: Rule) -> dwell.Ranking:
        tolerance = in_pixels(rule.tolerance, rule.unit, self.degree)
        return dwell.rank(self.points, self.candidates(rule.source), tolerance)

    def _found_by_sam(self) -> list[Region]:
        found = FoundObjects.objects.filter(sample=self.sample, stamp=self.stamp).first()
        if found is None:
            raise NeedsSamError("SAM has not looked for objects at these fixations yet.")
        return _unpacked(found.regions)

    def _grown(self) -> bytes:
        cut = superpixels(self.sample.revision.scene(), SUPERPIXELS)
        return json.dumps(_packed(clusters.grown(self.points, self.degree, cut))).encode()


class Finder:
    """Prompts SAM. Embeddings are shared with the editor's click to segment."""

    def __init__(self) -> None:
        from annotation.assist.sam import Sam

        self.folder = embedding.weights()
        self.sam = Sam(self.folder)

    def find(self, gaze: Gaze) -> FoundObjects:
        """Unsaved."""
        revision = gaze.sample.revision
        stored = cache.fetch(
            embedding.cache_key(revision, self.folder),
            lambda: self.sam.embed(prompts.pictures_of(revision.scene())),
        )
        embedded = self.sam.load(stored)

        def segment(x: float, y: float) -> np.ndarray:
            return self.sam.segment(embedded, prompts.Prompt((prompts.Click(x, y, True),)))

        found = clusters.prompted(gaze.points, gaze.degree, gaze.shape, segment)
        return FoundObjects(sample=gaze.sample, stamp=gaze.stamp, regions=_packed(found))


def sam_is_at_hand() -> bool:
    try:
        return bool(embedding.weights())
    except UserError:
        return False


def _packed(found: list[Region]) -> list[list[Any]]:
    return [
        [one.top, one.left, *one.pixels.shape, runs.encode(one.pixels.view(np.uint8))]
        for one in found
    ]


def _unpacked(rows: list[list[Any]]) -> list[Region]:
    return [
        Region(top, left, runs.decode(pixels, height, width) != 0)
        for top, left, height, width, pixels in rows
    ]


def _drawn_masks(sample: Sample) -> list[Mask]:
    """The raters' of the latest campaign, or else the ground truth as it was before gaze."""
    turns = sample.assignments.filter(
        status=Assignment.Status.SUBMITTED, item__gold=False, from_gaze=False, left_out=False
    )
    drawn = list(turns.select_related("latest__mask").order_by("item", "pk"))
    if drawn:
        return [turn.mask for turn in drawn if turn.item_id == drawn[-1].item_id]
    truth = sample.truths.filter(mask__gaze=None).select_related("mask").order_by("pk").last()
    if truth is None or sample.ground_truth_id is None:
        raise UserError("It has no drawn mask or ground truth to take objects from.")
    return [truth.mask]
