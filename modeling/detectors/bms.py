"""BMS: Zhang and Sclaroff, "Saliency detection: a Boolean map approach", 2013, and its 2016 sequel.

A plane has at most 32 thresholds, so its Boolean maps are the bits of one integer per pixel, and
each step handles them all at once.
"""

from collections.abc import Sequence
from typing import Literal, get_args

import cv2
import numba
import numpy as np

from modeling.detectors.maps import (
    Shape,
    bilinear,
    resized,
    scaled_shape,
    stretched,
    to_levels,
    with_long_side,
)
from msod_site.errors import UserError

Variant = Literal["fixation", "journal", "object"]
_STEP = 8
_WIDTH, _MOST_ROWS = 600, 1800
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")


def saliency(rgb: np.ndarray, *, variant: Variant = "fixation") -> np.ndarray:
    """How often a place is surrounded, when the Lab planes are cut at every eighth level.

    The variants are 2013's for fixations, 2016's with whitened colours, and 2013's for objects.
    """
    colours = cv2.cvtColor(_prepared(rgb, variant), cv2.COLOR_RGB2Lab)
    return _of_planes(cv2.split(colours), rgb.shape, variant)


def spectral_saliency(planes: np.ndarray, *, variant: Variant = "fixation") -> np.ndarray:
    levels = [to_levels(_prepared(plane, variant)) for plane in planes]
    return _of_planes(levels, planes.shape[1:], variant)


def _prepared(image: np.ndarray, variant: Variant) -> np.ndarray:
    if variant not in get_args(Variant):
        raise UserError(f"BMS has no variant “{variant}”. It has: {', '.join(get_args(Variant))}.")
    if variant == "journal":
        return resized(image, with_long_side(image.shape, 400))
    scale = min(_WIDTH / image.shape[1], _MOST_ROWS / image.shape[0])
    return cv2.GaussianBlur(resized(image, scaled_shape(image.shape, scale)), (3, 3), 1)


def _of_planes(planes: Sequence[np.ndarray], shape: Shape, variant: Variant) -> np.ndarray:
    attention = np.zeros(planes[0].shape, np.float32)
    for plane in _whitened(planes) if variant == "journal" else planes:
        for maps in attention_maps(plane, variant):
            _accumulate(attention, maps, normalise=variant != "object")
    levels = to_levels(stretched(attention))
    smooth: np.ndarray
    if variant == "object":
        smooth = _reconstructed(levels).astype(np.float32)
    else:
        width, sigma, kernel = (9, 9, 37) if variant == "journal" else (23, 20, 51)
        spread = cv2.dilate(levels, _square(width)).astype(np.float32)
        smooth = cv2.GaussianBlur(spread, (kernel, kernel), sigma)
    return stretched(bilinear(smooth, shape), noise=1e-3)


def attention_maps(plane: np.ndarray, variant: Variant) -> list[np.ndarray]:
    """uint32 planes, in which bit k is the attention map of threshold min + 8k."""
    low, high = int(plane.min()), int(plane.max())
    if low == high:
        return []
    passed = -((low - np.arange(256).clip(low)) // _STEP)
    above = ((1 << passed) - 1).astype(np.uint32).view(np.int32)

    def surrounded_after(cleaned: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        true = cv2.LUT(cleaned, above).view(np.uint32)
        return true, _surrounded(true)

    if variant == "journal":
        true, inside = surrounded_after(plane)
        return [_dilated(inside & true), _dilated(inside & ~true)]
    # Closing commutes with thresholding, and to close a complement is to open the map.
    square = _square(13 if variant == "object" else 5)
    cleaned = (cv2.morphologyEx(plane, how, square) for how in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN))
    maps = [surrounded_after(each)[1] for each in cleaned]
    return maps if variant == "object" else [_dilated(each) for each in maps]


def _surrounded(true: np.ndarray) -> np.ndarray:
    """Per bit, the pixels whose 8-connected component, of either value, misses the border."""
    members = np.dstack([true, ~true]).view(np.uint64)[..., 0]
    reached = members.copy()
    reached[1:-1, 1:-1] = 0
    _flood(members, reached)
    halves = reached.view(np.uint32)
    return ~(halves[:, ::2] | halves[:, 1::2])


@numba.njit(cache=True, nogil=True)
def _flood(members: np.ndarray, reached: np.ndarray) -> None:
    """Spread `reached` through `members`, sweeping down and up until no row is left to update."""
    rows, columns = members.shape
    stale = np.ones(rows, np.bool_)
    near = np.zeros(columns, np.uint64)
    downwards, busy = True, True
    while busy:
        busy = False
        for step in range(1, rows - 1):
            row = step if downwards else rows - 1 - step
            if not stale[row]:
                continue
            stale[row] = False
            member, own, above, below = (
                members[row],
                reached[row],
                reached[row - 1],
                reached[row + 1],
            )
            for x in range(columns):
                near[x] = above[x] | below[x] | own[x]
            gained = np.uint64(0)
            for x in range(columns - 2):
                touching = near[x] | near[x + 1] | near[x + 2]
                gained |= touching & member[x + 1] & ~own[x + 1]
            if not gained:
                continue
            run = own[0]
            for x in range(columns - 2):
                run = (run | near[x] | near[x + 1] | near[x + 2]) & member[x + 1]
                own[x + 1] = run
            run = own[columns - 1]
            for x in range(columns - 2, 0, -1):
                run = (run & member[x]) | own[x]
                own[x] = run
            stale[row - 1] = stale[row + 1] = busy = True
        downwards = not downwards


def _dilated(maps: np.ndarray) -> np.ndarray:
    """By a square of 7, as windows of 2, then 4, then 7."""
    spread = np.pad(maps, 3)
    for shift in (1, 2, 3):
        spread = spread[shift:] | spread[:-shift]
        spread = spread[:, shift:] | spread[:, :-shift]
    return spread


def _accumulate(attention: np.ndarray, maps: np.ndarray, *, normalise: bool) -> None:
    """Add each bit's map, eight at a time through a table, divided by its L2 norm if asked."""
    for byte in cv2.split(maps.view(np.uint8).reshape(*maps.shape, 4)):
        if not cv2.hasNonZero(byte):
            continue
        areas = cv2.calcHist([byte], [0], None, [256], [0, 256]).ravel() @ _BITS
        weights = 1 / np.sqrt(areas.clip(1)) if normalise else np.ones(8)
        attention += cv2.LUT(byte, (_BITS @ weights).astype(np.float32))


def _whitened(planes: Sequence[np.ndarray]) -> list[np.ndarray]:
    colours = np.stack(planes).reshape(len(planes), -1).astype(np.float32)
    _, axes = np.linalg.eigh(np.cov(colours, bias=True) + 50 * np.eye(len(planes)))
    # Each plane is stretched afterwards, so dividing by its deviation would change nothing.
    turned = (axes.T.astype(np.float32) @ colours).reshape(-1, *planes[0].shape)
    return [cv2.medianBlur(to_levels(stretched(each, noise=0.5)), 3) for each in turned]


def _reconstructed(levels: np.ndarray) -> np.ndarray:
    """Opening by reconstruction, then closing by reconstruction."""
    from skimage.morphology import reconstruction

    opened = reconstruction(cv2.erode(levels, _square(31)), levels)
    return reconstruction(cv2.dilate(opened, _square(31)), opened, method="erosion")


def _square(width: int) -> np.ndarray:
    return np.ones((width, width), np.uint8)
