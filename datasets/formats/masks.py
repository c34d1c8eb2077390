"""Masks as people save them, read into the stored form: uint8, 0 background, 1 to 255 objects."""

from functools import reduce
from pathlib import Path

import cv2
import numpy as np

from datasets.formats import plain_png
from datasets.formats.decoding import decode
from datasets.formats.images import is_nearly_grey, upright
from datasets.formats.mask_values import (
    NEAR_BLACK,
    NOT_A_MASK,
    VOID,
    above_half,
    are_flat_objects,
    edge_of,
    is_full,
    is_void_outline,
    labels_from_grey,
    renumbered,
    values_in,
)
from datasets.formats.refusals import refusing_damage
from msod_site.errors import UserError

_VOID_COLOUR = (224, 224, 192)  # PASCAL VOC's outline around objects


def read_mask(path: Path) -> np.ndarray:
    """uint8 (rows, columns), upright. A binary mask comes back as 0 and 1."""
    decoded = decode(path)
    samples = decoded.samples[..., :3]
    if decoded.coarse and decoded.alpha is None and samples.max() < NEAR_BLACK:
        raise UserError(
            "The mask is black and heavily compressed, so it may be empty, or may have had "
            "objects of 1 that the compression erased. Save it as PNG."
        )
    if decoded.palette is None:
        labels = _from_channels(samples, decoded.alpha, lossy=decoded.lossy)
    else:
        labels = _from_palette(samples[..., 0], decoded.palette, decoded.alpha)
    return upright(labels, decoded.orientation)


def labels_from_array(array: np.ndarray) -> np.ndarray:
    """As `read_mask`, for (rows, columns) or (rows, columns, 1 to 4 channels) of any real dtype."""
    if array.ndim not in (2, 3) or not array.size or np.atleast_3d(array).shape[2] > 4:
        raise UserError(f"An array of shape {array.shape} is not a mask.")
    array = np.atleast_3d(array)
    if array.shape[2] in (2, 4):
        return _from_channels(array[..., :-1], array[..., -1], lossy=False)
    return _from_channels(array, None, lossy=False)


def looks_like_mask(path: Path) -> bool:
    """Whether a file of unknown role is plainly a mask, and not a picture or a blank frame."""
    try:
        decoded = decode(path)
    except UserError:
        return False
    samples = (
        decoded.samples if decoded.palette is None else decoded.palette[decoded.samples[..., 0]]
    )
    grey = np.nan_to_num(_brightest(samples).astype(np.float32), posinf=0, neginf=0)
    low, high = grey.min(), grey.max()
    if low == high:
        return False
    # Each test asks it of the marked pixels too, since a night photograph is nearly all black.
    marked = grey > low
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
    if flat.mean() >= 0.8 and flat[marked].mean() >= 0.6 and len(np.unique(grey)) <= 64:
        return True
    margin = (high - low) / 10
    bright = np.mean(grey >= high - margin)
    between = np.mean(grey > low + margin) - bright
    return bool(high - low >= 128 and between <= bright and between <= 0.1)


def looks_inverted(labels: np.ndarray) -> bool:
    """Whether the salient part fills the frame's edge and the background lies inside it."""
    salient = labels > 0
    edge = edge_of(salient).mean()
    return bool(edge >= 0.75 and edge > np.count_nonzero(salient) / salient.size)


def encode_mask(labels: np.ndarray) -> bytes:
    return plain_png.encode_labels(labels)


def decode_mask(data: bytes) -> np.ndarray:
    """The exact inverse of `encode_mask`. Files from elsewhere go through `read_mask`."""
    with refusing_damage("stored mask"):
        return plain_png.decode(data)


def _from_palette(indices: np.ndarray, palette: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    if not palette.any():  # never filled in, so it says nothing
        return labels_from_grey(indices, lossy=False)
    if not _indices_are_ids(indices, palette):
        return _from_channels(palette[indices], alpha, lossy=False)
    ids = np.arange(256, dtype=np.uint8)
    ids[(palette == _VOID_COLOUR).all(axis=1)] = 0
    unpainted = (palette[VOID] == palette[0]).all()
    if unpainted or (ids[VOID] and indices.max() == VOID and is_void_outline(indices)):
        ids[VOID] = 0
    return ids[indices]


def _indices_are_ids(indices: np.ndarray, palette: np.ndarray) -> bool:
    """Optimisers reorder a palette, so they are ids only where 0 is still the background."""
    used = values_in(indices)
    colours = palette[used]
    if is_nearly_grey(colours[None]) or (used[0] > 0 and len(used) > 1):
        return False
    if palette[0].any() and (len(used) == 1 or (np.ptp(colours[1:], axis=1) == 0).any()):
        return False
    distance = np.abs(palette.astype(int) - palette[0]).max(axis=1)
    ranks = np.argsort(np.argsort(distance, kind="stable")).astype(np.uint8)
    few_bold = len(used) <= 8 and (distance[used[1:]] >= 128).all()  # however thin they are
    return bool(few_bold) or are_flat_objects(ranks[indices], np.sort(ranks[used]))


def _from_channels(samples: np.ndarray, alpha: np.ndarray | None, *, lossy: bool) -> np.ndarray:
    if alpha is not None and alpha.min() != alpha.max():
        shown = above_half(alpha).astype(bool)
        visible = samples[shown]
        if (visible == visible[:1]).all() or len(np.unique(visible[::7], axis=0)) > 256:
            return shown.astype(np.uint8)  # one paint colour, or a cut-out photograph
        samples = samples * shown[..., None]
    elif alpha is not None and not alpha.any() and samples.min() == samples.max():
        return np.zeros(alpha.shape, np.uint8)
    first = samples[..., 0]
    if all(np.array_equal(first, samples[..., i]) for i in range(1, samples.shape[2])):
        return labels_from_grey(first, lossy=lossy)
    if samples.dtype != np.uint8:
        samples = (np.nan_to_num(samples).clip(0) * (255 / np.nanmax(samples))).astype(np.uint8)
    if is_nearly_grey(samples):
        holds_ids = samples.max() < NEAR_BLACK  # perhaps in one channel only
        grey = _brightest(samples) if holds_ids else cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY)
        return labels_from_grey(grey, lossy=lossy)
    return _from_colours(samples, lossy=lossy)


def _from_colours(rgb: np.ndarray, *, lossy: bool) -> np.ndarray:
    """Each flat colour is an object, and blurred colours are one together."""
    void = cv2.inRange(np.ascontiguousarray(rgb), np.array(_VOID_COLOUR), np.array(_VOID_COLOUR))
    rgb = np.where(void[..., None], 0, rgb).astype(np.int16)
    distance = _brightest(np.abs(rgb - _background(rgb))).astype(np.uint8)
    if distance.max() < NEAR_BLACK // 2:
        return np.full(distance.shape, is_full(int(rgb.max())), np.uint8)
    codes = np.where(distance < NEAR_BLACK // 2, 0, _codes(rgb) + 1)
    if not lossy and len(values := np.unique(codes)) <= 256:
        by_distance = (distance.astype(np.int64) << 25 | codes) * (codes > 0)
        if are_flat_objects(by_distance, np.unique(by_distance)):
            return renumbered(codes, values)
    # Half of what is near, since a dark colour may be an object as well as a bright one.
    near = cv2.dilate(distance, np.ones((9, 9), np.uint8))
    least = max(int(distance.max()) // 4, NEAR_BLACK)
    marked = (distance > np.maximum(near // 2, least)).view(np.uint8)
    if _is_photograph(rgb, distance, marked):
        raise UserError(NOT_A_MASK)
    return marked


def _is_photograph(rgb: np.ndarray, distance: np.ndarray, marked: np.ndarray) -> bool:
    """Away from its edges a mask has a few paints on a clean background."""
    margin = np.ones((9, 9), np.uint8)
    inside, outside = cv2.erode(marked, margin) > 0, cv2.dilate(marked, margin) == 0
    if np.mean(outside & (distance >= NEAR_BLACK // 2)) > 0.02:
        return True
    return _is_varied(rgb.reshape(-1, 3)) or (
        float(inside.mean()) > 0.02 and _is_varied(rgb[inside])
    )


def _background(rgb: np.ndarray) -> np.ndarray:
    """Black, unless there is only a trace of it; then the edge's usual colour."""
    dark = _brightest(rgb) < NEAR_BLACK
    if dark.mean() >= 0.01:
        return _commonest(rgb[dark])
    usual = _commonest(edge_of(rgb))
    unlike = _brightest(np.abs(rgb - usual)) >= 2 * NEAR_BLACK
    return _commonest(rgb[dark]) if dark.mean() > unlike.mean() / 3 else usual


def _commonest(colours: np.ndarray) -> np.ndarray:
    _, first, counts = np.unique(_codes(colours), return_index=True, return_counts=True)
    return colours[first[counts.argmax()]]


def _is_varied(colours: np.ndarray) -> bool:
    """Whether (pixels, 3) has the many shades of a photograph, and not a few paints."""
    counts = np.unique(_codes(colours[:: 1 + len(colours) // 20_000] >> 1), return_counts=True)[1]
    return bool(np.sort(counts)[-16:].sum() < counts.sum() / 2)


def _codes(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb, -1, 0).astype(np.int32)
    return red | green << 8 | blue << 16


def _brightest(samples: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, np.moveaxis(samples, 2, 0))  # many times faster than max(axis=2)
