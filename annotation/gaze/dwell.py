"""The 70% rule: the fewest objects that hold most of the time spent looking at objects.

After Martínez et al., who leave the details open. Here observers are pooled, the shares are of the
time on candidate objects, and the list must exceed the threshold, not merely reach it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from annotation.gaze.regions import Region
from datasets.formats.fixations import Fixations

BACKGROUND = -1
MOST_OBJECTS = 255
MOSTLY_BACKGROUND = "Most gaze fell on no object."


class Ranked(NamedTuple):
    region: Region
    dwell: int
    """In hundredths of a millisecond. Whole numbers make ties and thresholds exact."""
    fixations: int


@dataclass(frozen=True)
class Ranking:
    objects: list[Ranked]
    """Those that were looked at: by dwell time, then number of fixations, then as given."""
    background: int

    @property
    def on_objects(self) -> int:
        return sum(one.dwell for one in self.objects)

    @property
    def background_share(self) -> float:
        """Of all the time on the image."""
        return self.background / (self.background + self.on_objects or 1)

    @property
    def mostly_background(self) -> bool:
        return self.background > self.on_objects

    def kept(self, percent: float) -> list[Ranked]:
        """The shortest list that exceeds the threshold. At 100 that is all of them."""
        before = np.cumsum([0, *(one.dwell for one in self.objects)])[:-1]
        count = int((before * 100 <= percent * self.on_objects).sum())
        return self.objects[: min(count, MOST_OBJECTS)]

    def labels(self, percent: float, shape: tuple[int, int]) -> np.ndarray:
        """uint8: the kept objects, numbered by rank. A small one lies on top of a large one."""
        labels = np.zeros(shape, np.uint8)
        ranked = enumerate(self.kept(percent), 1)
        for number, one in sorted(ranked, key=lambda pair: (-pair[1].region.area, -pair[0])):
            labels[one.region.window][one.region.pixels] = number
        return labels


def assign(fixations: Fixations, regions: Sequence[Region], tolerance: float) -> np.ndarray:
    """Each fixation's region, or `BACKGROUND`: the nearest within `tolerance` pixels.

    Of regions equally near, as where they overlap, the smallest takes it, and then the first.
    """
    owner, nearest = np.full(len(fixations), BACKGROUND), np.full(len(fixations), np.inf)
    for index in sorted(range(len(regions)), key=lambda index: regions[index].area):
        distance = _distances(fixations, regions[index], tolerance)
        closer = (distance <= tolerance) & (distance < nearest)
        owner[closer], nearest[closer] = index, distance[closer]
    return owner


def rank(fixations: Fixations, regions: Sequence[Region], tolerance: float) -> Ranking:
    bins = assign(fixations, regions, tolerance) - BACKGROUND
    hundredths = np.rint(fixations.duration_ms * 100)
    background, *dwell = np.bincount(bins, hundredths, len(regions) + 1).astype(int).tolist()
    counts = np.bincount(bins, minlength=len(regions) + 1)[1:].tolist()
    objects = [Ranked(*each) for each in zip(regions, dwell, counts, strict=True) if each[1]]
    return Ranking(sorted(objects, key=lambda one: (-one.dwell, -one.fixations)), background)


def _distances(fixations: Fixations, region: Region, reach: float) -> np.ndarray:
    """From each fixation's pixel to the region's nearest. Infinite if plainly out of reach."""
    from scipy.spatial import KDTree

    rows, columns = fixations.pixels()
    points = np.column_stack([columns - region.left, rows - region.top])
    size = region.pixels.shape[::-1]
    distances = np.full(len(points), np.inf)
    if (near := ((points >= -reach) & (points < np.add(size, reach))).all(1)).any():
        edges = cv2.findContours(region.pixels.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        distances[near] = KDTree(np.vstack(edges[0])[:, 0]).query(points[near])[0]
        boxed = np.flatnonzero(((points >= 0) & (points < size)).all(1))
        distances[boxed[region.pixels[points[boxed, 1], points[boxed, 0]]]] = 0
    return distances
