"""From measured values to the 256 levels of a screen."""

import cv2
import numpy as np

_CLIPPED_PERCENT = 0.5
_ABSOLUTE_ZERO = -273.15
_LOWEST_THERMAL_COUNT = 5000  # above a 12-bit sensor's white and a 16-bit sensor's black


def to_uint8(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Map low..high linearly to 0..255, clipping. NaN is black."""
    if high <= low:  # a flat image has no contrast to stretch
        return np.where(values > 0, 128, 0).astype(np.uint8)
    gain = 255 / (high - low)
    plane = np.fmax(values, low, dtype=np.float32, order="C").reshape(len(values), -1)
    np.minimum(plane, high, out=plane)  # outliers would overflow OpenCV's rounding
    levels = cv2.addWeighted(plane, gain, plane, 0, -low * gain, dtype=cv2.CV_8U)
    return levels.reshape(values.shape)


def robust_range(values: np.ndarray) -> tuple[float, float]:
    """The range of the values without NaN, hot pixels and highlights."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return 0.0, 0.0
    low, high = np.percentile(finite, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    if high <= low:  # a small object on a flat ground
        low, high = finite.min(), finite.max()
    return float(low), float(high)


def black_and_white(plane: np.ndarray, white: float) -> tuple[float, float]:
    """0 and `white` for a view of light, but its own range for temperatures or thermal counts.

    Those have no natural black: they lie in a narrow range far above 0, or go below it.
    """
    if plane.dtype.itemsize == 1:
        return 0, white
    step = step_for(len(plane), plane.shape[1], 200)
    sparse = plane[::step, ::step].astype(np.float32)
    no_data = sparse.min(initial=_ABSOLUTE_ZERO, where=np.isfinite(sparse))  # such as -9999
    is_fill = np.isin(sparse, (0, -1, float(no_data)))
    low, high = robust_range(sparse[~is_fill])
    span = high - low
    if low < 0:
        thermal = -low > max(span / 20, 0.25) and not _is_noise_around_zero(sparse, span)
    elif plane.dtype.kind == "f" and high < 1000:
        thermal = low >= max(5, span / 4) and span < max(32, white / 5)
    else:
        thermal = low >= max(_LOWEST_THERMAL_COUNT, 2 * span) and span < white / 5
    return (low, high) if thermal and span > 0 else (0, white)


def _is_noise_around_zero(plane: np.ndarray, span: float) -> bool:
    """A dark frame with its black level subtracted."""
    values = plane[np.isfinite(plane)]
    return bool(abs(np.median(values)) < span / 10 < np.median(np.abs(np.diff(values))))


def step_for(height: int, width: int, side: int) -> int:
    """The largest stride that leaves the longer side at least `side` long."""
    return max(1, max(height, width) // side)


def shrink(image: np.ndarray, max_side: int | None) -> np.ndarray:
    """Reduce by area so that neither side passes `max_side`. Never enlarges."""
    height, width = image.shape[:2]
    if max_side is None or max(height, width) <= max_side:
        return image
    scale = max_side / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
