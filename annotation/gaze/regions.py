"""Candidate objects, which may overlap, and how to get them from masks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

SAME_FROM_IOU = 0.5


@dataclass(frozen=True, eq=False)
class Region:
    """Some pixels of an image, kept within their bounding box."""

    top: int
    left: int
    pixels: np.ndarray
    """bool (rows, columns)."""

    @classmethod
    def of(cls, mask: np.ndarray) -> Region:
        left, top, width, height = cv2.boundingRect(mask.astype(bool, copy=False).view(np.uint8))
        return cls(top, left, mask[top : top + height, left : left + width] != 0)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    def on(self, shape: tuple[int, int]) -> np.ndarray:
        mask = np.zeros(shape, bool)
        mask[self.window] = self.pixels
        return mask

    def shared(self, other: Region) -> int:
        """How many pixels are in both."""
        (top, bottom), (left, right) = (
            (max(mine.start, theirs.start), min(mine.stop, theirs.stop))
            for mine, theirs in zip(self.window, other.window, strict=True)
        )
        if top >= bottom or left >= right:
            return 0
        mine, theirs = (
            one.pixels[top - one.top : bottom - one.top, left - one.left : right - one.left]
            for one in (self, other)
        )
        return int(np.count_nonzero(mine & theirs))

    def iou(self, other: Region) -> float:
        shared = self.shared(other)
        return shared / (self.area + other.area - shared)


def numbered(labels: np.ndarray) -> list[Region]:
    """Each number above 0 in a label image, in order."""
    from scipy.ndimage import find_objects

    return [
        Region(box[0].start, box[1].start, labels[box] == number)
        for number, box in enumerate(find_objects(labels), 1)
        if box
    ]


def connected(masks: Sequence[np.ndarray]) -> list[Region]:
    """The separate pieces of all that any of the masks marks."""
    marked = np.logical_or.reduce([mask != 0 for mask in masks])
    return numbered(cv2.connectedComponents(marked.view(np.uint8))[1])


def drawn(masks: Sequence[np.ndarray]) -> list[Region]:
    """Every numbered object of every rater. Their numbers don't correspond, so overlap decides."""
    return pooled((region for mask in masks for region in numbered(mask)), masks[0].shape)


def pooled(regions: Iterable[Region], shape: tuple[int, int]) -> list[Region]:
    """Outlines of one object become one: the pixels that at least half of them hold.

    Left apart, they would split its dwell time.
    """
    groups: list[list[Region]] = []
    for region in regions:
        best = max(groups, key=lambda group: group[0].iou(region), default=None)
        if best and best[0].iou(region) > SAME_FROM_IOU:
            best.append(region)
        else:
            groups.append([region])
    return [_voted(group, shape) if len(group) > 1 else group[0] for group in groups]


def _voted(group: list[Region], shape: tuple[int, int]) -> Region:
    votes = np.zeros(shape, np.uint16)
    for region in group:
        votes[region.window] += region.pixels
    voted = Region.of(2 * votes >= len(group))
    return voted if voted.area else group[0]
