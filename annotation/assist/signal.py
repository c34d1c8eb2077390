"""How much of a view is picture and how much is noise, so that a spoiled view can't mislead."""

from dataclasses import dataclass

import cv2
import numpy as np

from datasets.imaging.display import robust_range, step_for

_SIDE = 256
_CLEAN = 0.02
"""Noise below this share of the contrast does no harm."""
_MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Signal:
    low: float
    high: float
    noise: float
    """The standard deviation of one pixel's noise."""

    @property
    def noisiness(self) -> float:
        """How many times too noisy the view is. At most 1 for a clean one."""
        return self.noise / (_CLEAN * (self.high - self.low)) if self.high > self.low else 0.0


def measure(view: np.ndarray) -> Signal:
    """Of float32 (rows, columns, channels), in which NaN means no data."""
    step = step_for(view.shape[0], view.shape[1], _SIDE)
    low, high = robust_range(view[::step, ::step])
    # A 2x2 checker ignores ramps and straight edges, and the median ignores the other edges.
    upper, lower = view[:-1:step], view[1::step]
    checker = upper[:, :-1:step] - upper[:, 1::step] - lower[:, :-1:step] + lower[:, 1::step]
    sizes = np.abs(checker[np.isfinite(checker)])
    return Signal(low, high, _MAD_TO_SIGMA * float(np.median(sizes)) / 2 if sizes.size else 0.0)


def clarify(view: np.ndarray) -> np.ndarray:
    """A view stretched to about 0..1, and smoothed only as far as its noise asks. No data is 0."""
    signal = measure(view)
    view = np.where(np.isfinite(view), view, np.float32(signal.low))
    if signal.noisiness > 1:
        view = cv2.GaussianBlur(view, (0, 0), min(0.35 * signal.noisiness, 3)).reshape(view.shape)
        signal = measure(view)
    view -= signal.low
    view /= (signal.high - signal.low) or 1
    return view
