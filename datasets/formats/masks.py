"""Masks as people save them, read into the stored form: uint8, 0 background, 1 to 255 objects."""

from pathlib import Path

import cv2
import imagecodecs
import numpy as np

from datasets.formats.decoding import decode, refusing_damage
from datasets.formats.images import encode_png, upright
from msod_site.errors import UserError

_VOID = 255
_VOID_COLOUR = (224, 224, 192)  # PASCAL VOC's outline around objects
_LARGEST_CLASS_ID = 40  # beside ids up to this, 255 is void and not another object
_NEAR_BLACK = 32
_GREY_TOLERANCE = 12  # JPEG and editors leave a little colour in a grey image


def read_mask(path: Path) -> np.ndarray:
    """uint8 (rows, columns), upright. A binary mask comes back as 0 and 1."""
    decoded = decode(path)
    samples = decoded.samples[..., :3]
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
    grey = np.nan_to_num(samples.max(axis=2).astype(np.float32), posinf=0, neginf=0)
    low, high = grey.min(), grey.max()
    if low == high:
        return False
    # Each test asks it of the marked pixels too, since a night photograph is nearly all black.
    marked = grey > low
    flat = cv2.dilate(grey, None) == cv2.erode(grey, None)
    if flat.mean() >= 0.8 and flat[marked].mean() >= 0.6 and len(np.unique(grey)) <= 64:
        return True
    margin = (high - low) / 10
    bright = np.count_nonzero(grey >= high - margin)
    between = np.count_nonzero(grey > low + margin) - bright
    return bool(high - low >= 128 and between <= min(bright, 0.1 * grey.size))


def looks_inverted(labels: np.ndarray) -> bool:
    """Whether the salient part fills the frame's edge and the background lies inside it."""
    salient = labels > 0
    edge = np.concatenate([salient[0], salient[-1], salient[:, 0], salient[:, -1]]).mean()
    return bool(edge >= 0.75 and edge > np.count_nonzero(salient) / salient.size)


def encode_mask(labels: np.ndarray) -> bytes:
    return encode_png(labels.astype(np.uint8, copy=False))


def decode_mask(data: bytes) -> np.ndarray:
    """The exact inverse of `encode_mask`. Files from elsewhere go through `read_mask`."""
    with refusing_damage("stored mask"):
        return imagecodecs.png_decode(data)


def _from_palette(indices: np.ndarray, palette: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    used = _values(indices)
    colours = palette[used]
    # A palette that was never filled in is all black, and says nothing.
    grey = colours.any() and np.ptp(colours, axis=1).max() <= _GREY_TOLERANCE
    # Optimisers reorder a palette, so indices are ids only where 0 is still the background.
    reordered = palette[0].any() and (colours.min(axis=1) == colours.max(axis=1))[1:].any()
    if grey or reordered or len(used) == 1 or (len(used) > 8 and not _mostly_solid(indices, used)):
        return _from_channels(palette[indices], alpha, lossy=False)
    ids = np.arange(256, dtype=np.uint8)
    ids[_VOID] = 1 if len(used) <= 2 else 0
    ids[(palette == _VOID_COLOUR).all(axis=1)] = 0
    return ids[indices]


def _from_channels(samples: np.ndarray, alpha: np.ndarray | None, *, lossy: bool) -> np.ndarray:
    if alpha is not None and alpha.min() != alpha.max():
        shown = _above_half(alpha).astype(bool)
        visible = samples[shown]
        if (visible == visible[:1]).all() or len(np.unique(visible[::7], axis=0)) > 256:
            return shown.astype(np.uint8)  # one paint colour, or a cut-out photograph
        samples = samples * shown[..., None]
    elif alpha is not None and not alpha.any() and samples.min() == samples.max():
        return np.zeros(alpha.shape, np.uint8)
    first = samples[..., 0]
    if all(np.array_equal(first, samples[..., i]) for i in range(1, samples.shape[2])):
        return _from_grey(first, lossy=lossy)
    if samples.dtype != np.uint8:
        samples = (np.nan_to_num(samples).clip(0) * (255 / np.nanmax(samples))).astype(np.uint8)
    if np.ptp(samples, axis=2).max() <= _GREY_TOLERANCE:
        return _from_grey(samples.max(axis=2), lossy=lossy)
    return _from_colours(samples, lossy=lossy)


def _from_colours(rgb: np.ndarray, *, lossy: bool) -> np.ndarray:
    """Each flat colour is an object. The background is black, or else the edge's usual colour."""
    rgb = np.where((rgb == _VOID_COLOUR).all(axis=2, keepdims=True), 0, rgb).astype(np.int32)
    background = np.zeros(3, np.int32)
    if np.mean(rgb.max(axis=2) < _NEAR_BLACK) < 0.01:
        edge = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
        colours, counts = np.unique(edge, axis=0, return_counts=True)
        background = colours[counts.argmax()]
    distance = np.abs(rgb - background).max(axis=2)
    codes = np.where(distance < _NEAR_BLACK // 2, 0, rgb @ np.array([1, 256, 65536]) + 1)
    values = np.unique(codes)
    if not lossy and len(values) <= 256 and _mostly_solid(codes, values):
        return _renumbered(codes, values)
    return (distance > max(distance.max() / 2, _NEAR_BLACK)).astype(np.uint8)


def _from_grey(grey: np.ndarray, *, lossy: bool) -> np.ndarray:
    if grey.dtype.kind == "f":
        grey = np.nan_to_num(grey, posinf=0, neginf=0)
        if (grey != np.rint(grey)).any():
            if grey.max() <= 1:
                return _from_grey(np.rint(grey.clip(0) * 255).astype(np.uint8), lossy=True)
            return _above_half(grey)
    if grey.dtype not in (np.uint8, np.uint16):
        grey = grey.astype(np.int64).clip(0)  # a negative id means "ignore"
    values = _values(grey)
    low, high = int(values[0]), int(values[-1])
    if low == high:
        return np.full(grey.shape, high == 1 or high >= 128, np.uint8)
    if high < _NEAR_BLACK:
        return _from_dark(grey, values, lossy=lossy)
    if len(values) == 2 and (low > 0 or high >= 128):
        return _above_half(grey)
    if lossy or (len(values) > 2 and not _mostly_solid(grey, values)):
        return _above_half(grey)
    return _from_ids(grey, values)


def _from_dark(grey: np.ndarray, values: np.ndarray, *, lossy: bool) -> np.ndarray:
    """A mask with nothing bright holds small ids, or is empty and holds noise."""
    empty = np.zeros(grey.shape, np.uint8)
    if values[0] >= 3 or (lossy and values[-1] > 2):
        return empty
    marked = (grey > 0).astype(np.uint8)
    if values[-1] > 1 and grey.size >= 256 and not _mostly_solid(grey, values):
        specks = cv2.connectedComponents(marked)[0]
        if specks > 8 * len(values) or marked.mean() > 0.25:
            return empty
    return marked if lossy else grey.astype(np.uint8)


def _from_ids(grey: np.ndarray, values: np.ndarray) -> np.ndarray:
    if values[-1] == _VOID and values[-2] <= _LARGEST_CLASS_ID:
        void = grey == _VOID
        core = cv2.erode(void.astype(np.uint8), np.ones((9, 9), np.uint8))
        greyish_background = all(4 <= value <= 8 for value in values[1:-1])
        if greyish_background and core.sum() > 0.25 * void.sum():
            return void.astype(np.uint8)
        return np.where(void, 0, grey).astype(np.uint8)
    if values[0] >= 3:
        grey = np.where(grey == values[0], 0, grey)
    return grey.astype(np.uint8) if values[-1] <= 255 else _renumbered(grey, _values(grey))


def _renumbered(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    objects = values[values > 0]
    if len(objects) > 255:
        raise UserError(f"The mask has {len(objects):,} objects; the limit is 255.")
    return np.searchsorted(objects, codes, side="right").astype(np.uint8)


def _above_half(grey: np.ndarray) -> np.ndarray:
    return (grey > (float(grey.min()) + float(grey.max())) / 2).astype(np.uint8)


def _values(array: np.ndarray) -> np.ndarray:
    if array.dtype != np.uint8:
        return np.unique(array)
    return np.flatnonzero(cv2.calcHist([np.ascontiguousarray(array)], [0], None, [256], [0, 256]))


def _mostly_solid(array: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values fill areas, as ids do, and not thin lines and specks, as soft edges do."""
    corner = array[:-1, :-1]
    flat = (corner == array[1:, :-1]) & (corner == array[:-1, 1:]) & (corner == array[1:, 1:])
    in_blocks = _counts(corner[flat], values)
    solid = in_blocks >= 0.4 * _counts(array, values)
    # The two ends of a soft mask are solid too, so they are no evidence.
    between = solid[1:-1] if len(values) > 2 and values[-1] >= _NEAR_BLACK else solid[1:]
    return bool(between.size == 0 or between.mean() >= 0.5)


def _counts(array: np.ndarray, values: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return np.bincount(array.ravel(), minlength=256)[values]
    return np.bincount(np.searchsorted(values, array.ravel()), minlength=len(values))
