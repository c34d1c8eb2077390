"""From measured values to the 256 levels of a screen."""

import cv2
import numpy as np

_CLIPPED_PERCENT = 0.5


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
