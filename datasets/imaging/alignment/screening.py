"""A quick look at whether a pair is aligned, cheap enough for every pair of an import."""

from typing import Literal

import cv2
import numpy as np

from datasets.imaging.alignment.matching import match_tiles
from datasets.imaging.alignment.structure import SMALLEST, edge_field, fitted, glance, similarity

_SIDE = 256
_TILE = 64
_MATCH = 0.13  # a correlation that a whole tile seldom reaches by chance
_CHANCE = 6  # unrelated views have a `similarity` below this
_LARGE = 1500

Verdict = Literal["aligned", "off", "unsure"]


def check(reference: np.ndarray, moving: np.ndarray) -> Verdict:
    """Whether two uint8 views lie over each other when stretched to the same grid.

    Off means by about 2 to 4 pixels or more over most of the frame; above 2500 pixels wide, by
    0.12% of the width.
    """
    if min(*reference.shape[:2], *moving.shape[:2]) < SMALLEST:
        return "unsure"
    verdict = _judge(reference, moving)
    if verdict != "aligned" or min(reference.shape[1], moving.shape[1]) < _LARGE:
        return verdict
    closer = _judge(_middle(reference), _middle(moving), must_share=False)
    return "off" if closer == "off" else verdict


def _middle(image: np.ndarray) -> np.ndarray:
    top, left = (round(size / 3) for size in image.shape[:2])
    return image[top:-top, left:-left]


def _judge(reference: np.ndarray, moving: np.ndarray, *, must_share: bool = True) -> Verdict:
    """Tiles vote: each is either found where it lies, found elsewhere, or not found."""
    shape = fitted(reference.shape, _SIDE)
    views = [glance(image, shape) for image in (reference, moving)]
    first, second = (edge_field(view) for view in views)
    tiles = match_tiles(first, second, tile=_TILE, step=_TILE, reach=8)
    tolerance = max(0.9, 1.7 * shape[1] / min(reference.shape[1], moving.shape[1]))
    near = np.linalg.norm(tiles.shifts, axis=1) <= tolerance
    found = tiles.peaks > _MATCH * _TILE / min(_TILE, *shape)
    still = (found & near).sum()
    moved = (found & ~near & (tiles.unshifted < 0.8 * tiles.peaks)).sum()
    if moved >= max(3, 4 * still):
        return "off"
    if still > max(1, moved):
        return "aligned"
    # Far out of line, tiles find nothing. That tells only if both views had plenty to match.
    if must_share and similarity(first, second) < _CHANCE and min(map(_detail, views)) > 1 / 3:
        return "off"
    return "unsure"


def _detail(view: np.ndarray) -> float:
    """The share of a view that has edges well above its noise."""
    half = cv2.pyrDown(view)
    noise = np.median(abs(cv2.Laplacian(view, cv2.CV_32F, ksize=1)[::5, ::5])) / 3
    slope = cv2.magnitude(*(cv2.Sobel(half, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (0, 1)))
    return float((slope > max(1.0, noise)).mean())
