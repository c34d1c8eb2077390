"""What the numbers in a one-channel mask mean: white on black with dirt, or label ids."""

from typing import NamedTuple

import cv2
import numpy as np

from msod_site.errors import UserError

VOID = 255
NEAR_BLACK = 32
NOT_A_MASK = "It looks like a photograph, not a mask. Check that the right file is paired."
_RESAVE = "Save it with the background at 0 and the objects at 255, or at 1, 2, 3 and so on."
_FAINT = f"The mask is nearly black, with a shape that may be dirt. {_RESAVE}"
_WHITES = ((200, 255), (4000, 4095), (51400, 65535))
_DARK_BACKGROUNDS = range(4, 13)  # what editors and colour profiles make of black
_SOLID = 1.5  # pixels of thickness: more than a speck or a line has
_BROAD = 8  # more than a step of a soft edge has, even an enlarged one


class _Regions(NamedTuple):
    """The shape of what each value covers, in the order of the values."""

    area: np.ndarray
    thickness: np.ndarray  # twice the area over the outline, which for a stripe is its width
    alone: np.ndarray  # next to hardly anything brighter, unlike a step of a soft edge


def labels_from_grey(grey: np.ndarray, *, lossy: bool) -> np.ndarray:
    """`lossy` says that the exact values mean nothing, so that they can't be ids."""
    if grey.dtype.kind == "f":
        grey = np.nan_to_num(grey, posinf=0, neginf=0).clip(0)
        if (grey != np.rint(grey)).any():
            grey, lossy = np.rint(grey * (255 / max(grey.max(), 1))).astype(np.uint8), True
    if grey.dtype not in (np.uint8, np.uint16):
        grey = grey.astype(np.int64).clip(0)  # a negative id means "ignore"
    values = values_in(grey)
    if grey.dtype == np.uint16 and not (values % 257).any():  # 8 bits, widened
        grey, values = (grey // 257).astype(np.uint8), values // 257
    low, high = int(values[0]), int(values[-1])
    white = any(least <= high <= most for least, most in _WHITES)
    if low == high or (white and low > high * 7 / 8):
        return np.full(grey.shape, is_full(high), np.uint8)
    if high < NEAR_BLACK:
        return _from_dark(grey, values, lossy=lossy)
    if len(values) == 2:
        return above_half(grey) if low > 0 or high >= 128 else grey.astype(np.uint8)
    if white and not lossy:
        return _from_white(grey, values)
    regions = _regions(grey, values)
    if not lossy and np.mean((regions.alone | (regions.thickness >= 2))[1:-1]) >= 0.5:
        return _as_ids(grey, values)
    return _cut(grey, values, regions)


def is_full(level: int) -> bool:
    """Whether a mask of this one level is all object, as against all background."""
    if NEAR_BLACK <= level < 128:
        raise UserError(f"The mask is one dim shade, so it may be empty or full. {_RESAVE}")
    return level == 1 or level >= 128


def _from_dark(grey: np.ndarray, values: np.ndarray, *, lossy: bool) -> np.ndarray:
    """A mask with nothing bright holds small ids, or is empty and holds noise."""
    empty = np.zeros(grey.shape, np.uint8)
    marked = (grey > values[0]).astype(np.uint8)
    if lossy:
        if values[0] == 0 and values[-1] <= 2:
            return marked
        if values[0] == 0 and edge_of(marked).mean() < 0.5 and _core_share(marked) > 0.005:
            raise UserError(_FAINT)  # small ids, blurred
        return empty
    if values[-1] == 1:
        return marked
    if grey.size >= 256 and np.mean(_regions(grey, values).thickness[1:] >= _SOLID) < 0.5:
        specks = cv2.connectedComponents(marked)[0]
        if specks > 8 * len(values) or marked.mean() > 0.25:
            return empty
    if int(values[0]) in _DARK_BACKGROUNDS and int(values[-1]) in _DARK_BACKGROUNDS:
        if edge_of(marked).mean() > 0.25:
            return empty
        raise UserError(_FAINT)
    return _as_ids(grey, values)


def _from_white(grey: np.ndarray, values: np.ndarray) -> np.ndarray:
    """White on black, unless the white is an outline or some greys are objects of their own."""
    high = int(values[-1])
    if high == VOID and values[-2] < 128 and is_void_outline(grey):
        return np.where(grey == VOID, 0, grey).astype(np.uint8)
    regions = _regions(grey, values)
    greys = _mid_tones(values)
    if greys.any() and _objects(regions)[greys].mean() < 0.5:
        return _cut(grey, values, regions)
    dim = values[values < high / 8]
    # Dirt lies far below the objects, whereas a series of ids has no such gap.
    if dim.size and 4 * int(dim[-1]) <= values[len(dim)]:
        if values[0] == 0:
            _refuse_dim_objects(grey, int(dim[-1]))
        grey = np.where(grey > dim[-1], grey, 0)
    return _as_ids(grey, values_in(grey)) if greys.any() else above_half(grey)


def is_void_outline(ids: np.ndarray) -> bool:
    """Whether 255 is PASCAL VOC's band: it parts the objects from 0, and is thinner than they."""
    ids = ids.astype(np.uint8, copy=False)
    darker, brighter = _contacts(ids)
    area, outline, against_void = (
        np.bincount(pixels, minlength=256)
        for pixels in (ids.ravel(), np.r_[darker, brighter], darker[brighter == VOID])
    )
    enclosed = against_void > 0.8 * outline
    enclosed[0] = False
    inner, outer = against_void[enclosed].sum(), against_void[0]
    if min(inner, outer) <= outline[VOID] / 8:
        return False
    return bool(area[VOID] / outline[VOID] < area[enclosed].sum() / inner)


def _refuse_dim_objects(grey: np.ndarray, ceiling: int) -> None:
    """Dirt is small or thin, or lies along the frame as a background does."""
    dim = ((grey > 0) & (grey <= ceiling)).astype(np.uint8)
    if _core_share(dim) > max(0.02, np.mean(grey > ceiling) / 2, edge_of(dim).mean()):
        raise UserError(
            f"The mask has both white areas and large ones of {ceiling} or less, "
            f"and either may be the objects. {_RESAVE}"
        )


def _core_share(marked: np.ndarray) -> float:
    """The share of the frame that is marked, without specks and lines."""
    return np.count_nonzero(cv2.erode(marked, np.ones((5, 5), np.uint8))) / marked.size


def _cut(grey: np.ndarray, values: np.ndarray, regions: _Regions) -> np.ndarray:
    """Cut at half, unless that would make up a mask or lose an object."""
    greys = _mid_tones(values)
    if regions.area[greys].sum() > 0.6 * grey.size:
        raise UserError(NOT_A_MASK)
    lost = greys & (values <= (int(values[0]) + int(values[-1])) / 2) & (values >= NEAR_BLACK)
    if (lost & (regions.thickness >= _BROAD) & (regions.area > grey.size / 100)).any():
        raise UserError(f"The mask has soft edges and a grey area that may be an object. {_RESAVE}")
    return above_half(grey)


def _as_ids(grey: np.ndarray, values: np.ndarray) -> np.ndarray:
    if values[0] > 0:  # counted from 1, as in MATLAB
        background = grey == values[0]
        if edge_of(background).mean() <= 0.5:
            raise UserError(f"No value in the mask is 0 or plainly the background. {_RESAVE}")
        grey = np.where(background, 0, grey)
        values = np.r_[0, values[1:]]
        if len(values) == 2:
            return renumbered(grey, values)
    return grey.astype(np.uint8) if values[-1] <= 255 else renumbered(grey, values)


def are_flat_objects(grey: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values between the two ends are objects, and not the steps of a soft edge."""
    return len(values) <= 2 or bool(_objects(_regions(grey, values))[1:-1].mean() >= 0.5)


def _objects(regions: _Regions) -> np.ndarray:
    return regions.thickness >= np.where(regions.alone, _SOLID, _BROAD)


def _mid_tones(values: np.ndarray) -> np.ndarray:
    share = (values - values[0]) / (values[-1] - values[0])
    return (share >= 1 / 8) & (share <= 7 / 8)


def _regions(grey: np.ndarray, values: np.ndarray) -> _Regions:
    darker, brighter = (_counts(side, values) for side in _contacts(grey))
    area, outline = _counts(grey, values), np.maximum(darker + brighter, 1)
    return _Regions(area, 2 * area / outline, darker < outline / 5)


def _contacts(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the higher value of every two neighbouring pixels that differ."""
    across, down = grey[:, :-1] != grey[:, 1:], grey[:-1] != grey[1:]
    first = np.concatenate([grey[:, :-1][across], grey[:-1][down]])
    second = np.concatenate([grey[:, 1:][across], grey[1:][down]])
    return np.minimum(first, second), np.maximum(first, second)


def _counts(array: np.ndarray, values: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8 and array.size:
        return _histogram(array)[values]
    return np.bincount(np.searchsorted(values, array.ravel()), minlength=len(values))


def _histogram(array: np.ndarray) -> np.ndarray:
    return cv2.calcHist([np.ascontiguousarray(array)], [0], None, [256], [0, 256]).ravel()


def values_in(array: np.ndarray) -> np.ndarray:
    low, high = array.min(), array.max()
    if np.count_nonzero(array == low) + np.count_nonzero(array == high) >= array.size:
        return np.unique([int(low), int(high)])  # Most masks, and a tenth of the work.
    return np.flatnonzero(_histogram(array)) if array.dtype == np.uint8 else np.unique(array)


def renumbered(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    objects = values[values > 0]
    if len(objects) > 255:
        raise UserError(f"The mask has {len(objects):,} objects; the limit is 255.")
    return np.searchsorted(objects, codes, side="right").astype(np.uint8)


def above_half(grey: np.ndarray) -> np.ndarray:
    half = (grey.min().item() + grey.max().item()) / 2
    return (grey > (half if grey.dtype.kind == "f" else int(half))).astype(np.uint8)


def edge_of(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])
