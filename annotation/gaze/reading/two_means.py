"""I2MC's measure of how much each sample looks like a saccade (Hessels et al., 2017).

A window moves along the gaze, and its positions are split into two clusters. Across a saccade the
gaze changes cluster once; in a fixation's noise it does so often. So each change weighs one over
their number. The I2MC package clusters one window at a time, which takes nearly all of its time.
"""

import numpy as np

WINDOW_MS = 200
"""At most one saccade fits in it."""
_STEP_MS = 20
_THINNINGS = (2, 5, 10)
_SLOWEST_HZ = 25
_MOST_ROUNDS = 100


def saccade_weights(x: np.ndarray, y: np.ndarray, rate: int) -> np.ndarray:
    """For evenly spaced samples, with NaN for lost ones. NaN where no whole window fits."""
    size = rate * WINDOW_MS // 1000
    windows = _starts(np.isnan(x), size, max(rate * _STEP_MS // 1000, 1))[:, None] + np.arange(size)
    weights, rng = np.zeros(windows.shape), np.random.default_rng(0)
    # A saccade shows at lower rates too, and noise does not.
    thinnings = [nth for nth in _THINNINGS if rate % nth == 0 and rate >= _SLOWEST_HZ * nth]
    for nth in (1, *thinnings):
        kept = np.arange((size - 1) % nth, size, nth)
        changes = np.diff(_two_means((x + 1j * y)[windows[:, kept]], rng))
        shares = changes / np.maximum(changes.sum(1, keepdims=True), 1)
        weights[:, kept[0] : kept[-1]] += shares.repeat(nth, 1)
    covering = np.bincount(windows.ravel(), minlength=len(x))
    sums = np.bincount(windows.ravel(), weights.ravel(), len(x))
    return sums / np.where(covering, covering, np.nan)


def _starts(lost: np.ndarray, size: int, step: int) -> np.ndarray:
    """Windows step through each run of tracked samples, and the last one ends with it."""
    runs = np.flatnonzero(np.diff(lost, prepend=True, append=True)).reshape(-1, 2)
    starts = [
        start
        for begin, end in runs.tolist()
        if end - begin >= size
        for start in (*range(begin, end - size, step), end - size)
    ]
    return np.array(starts, int)


def _two_means(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which of each row's complex points are in its second cluster: k-means++, on all rows."""
    rows, size = np.arange(len(points)), points.shape[1]
    points = points - points[rows, rng.integers(size, size=len(rows)), None]
    chances = (np.abs(points) ** 2).cumsum(1)
    drawn = (chances < rng.random((len(rows), 1)) * chances[:, -1:]).sum(1)
    first, second = np.zeros(len(rows)), points[rows, drawn]
    labels = np.zeros(points.shape, bool)
    for _ in range(_MOST_ROUNDS):
        middle, across = (first + second)[:, None] / 2, (second - first)[:, None]
        nearer = ((points - middle) * across.conj()).real > 0
        moved = (nearer != labels[rows]).any(1)
        labels[rows] = nearer
        rows, points, nearer = rows[moved], points[moved], nearer[moved]
        if not len(rows):
            break
        count, total = nearer.sum(1), (points * nearer).sum(1)
        first, second = (points.sum(1) - total) / (size - count), total / count
    return labels
