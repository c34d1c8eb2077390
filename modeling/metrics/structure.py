"""The two object metrics that depend on where pixels lie: weighted F and the S-measure.

Both take an 8-bit map, a uint8 mask of 0 and 1, `values` (what each of the map's 256 levels is
worth, from 0 to 1) and `counts` from `count_levels`.
"""

import math

import cv2
import numpy as np

_GAUSSIAN = cv2.getGaussianKernel(7, 5)
_REACH = 3  # of that kernel, in pixels
_DISCOUNTED = 75  # pixels from the object, beyond which the discount is under 0.00004


def count_levels(saliency: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(2, 256): how many pixels have each level, off the object and on it."""
    counts = cv2.calcHist([truth, saliency], [0, 1], None, [2, 256], [0, 2, 0, 256])
    return counts.astype(np.float64)


def weighted_f(
    saliency: np.ndarray, truth: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> float:
    """Margolin, Zelnik-Manor and Tal, "How to evaluate foreground maps?", CVPR 2014. β² = 1."""
    left, top, width, height = cv2.boundingRect(truth)
    if not width:
        return 0.0

    def around(reach: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(max(top - reach, 0), top + height + reach)
        window = rows, slice(max(left - reach, 0), left + width + reach)
        return cv2.LUT(saliency[window], values.astype(np.float32)), 1 - truth[window]

    # A false pixel weighs 2, less a discount of 0.5 ** (distance / 5), which is 1 on the object.
    predicted, background = around(_DISCOUNTED)
    discount: np.ndarray = cv2.distanceTransform(background, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # On small windows its last bit varies from call to call. A distance's square is whole.
    np.sqrt(np.rint(np.square(discount, out=discount), out=discount), out=discount)
    discount *= math.log(0.5) / 5
    np.exp(discount, out=discount)
    discount *= predicted
    off, on = counts @ values
    false = 2 * off - (cv2.sumElems(discount)[0] - on)

    # The smoothed error is read only on the object, so only its surroundings need computing.
    predicted, background = around(_REACH)
    inside = background == 0
    errors = 1 - predicted[inside]
    _, nearest = cv2.distanceTransformWithLabels(
        background, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    spread = np.insert(errors, 0, 0).take(np.asarray(nearest))  # Labels count from 1.
    smoothed = cv2.sepFilter2D(spread, -1, _GAUSSIAN, _GAUSSIAN, borderType=cv2.BORDER_CONSTANT)
    found = errors.size - float(np.minimum(errors, smoothed[inside]).sum(dtype=np.float64))
    return float(2 * found / (errors.size + found + max(false, 0)))


def s_measure(
    saliency: np.ndarray, truth: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> float:
    """Fan et al., "Structure-measure", ICCV 2017. α = 0.5."""
    share = counts[1].sum() / truth.size
    if not counts.any(1).all():
        mean = float(counts.sum(0) @ values / truth.size)
        return mean if share else 1 - mean
    objects = share * _evenness(values, counts[1]) + (1 - share) * _evenness(1 - values, counts[0])

    moments = cv2.moments(truth)
    row, column = (round(moments[axis] / moments["m00"]) + 1 for axis in ("m01", "m10"))
    regions = 0.0
    for rows in (np.s_[:row], np.s_[row:]):
        for columns in (np.s_[:column], np.s_[column:]):
            block = truth[rows, columns]
            if block.size:  # A centroid on the last row or column leaves an empty block.
                similarity = _similarity(values, count_levels(saliency[rows, columns], block))
                regions += similarity * block.size / truth.size
    return max(0.0, float(objects + regions) / 2)


def _evenness(values: np.ndarray, counts: np.ndarray) -> float:
    pixels = counts.sum()
    mean = counts @ values / pixels
    deviation = math.sqrt(counts @ (values - mean) ** 2 / max(pixels - 1, 1))
    return 2 * mean / (mean**2 + 1 + deviation)


def _similarity(values: np.ndarray, counts: np.ndarray) -> float:
    """SSIM of one block, without the usual constants."""
    pixels = counts.sum()
    # Shares, so that a constant block's mean is exact and its variance is exactly 0.
    levels, classes = counts.sum(0) / pixels, counts.sum(1) / pixels
    mean, share = levels @ values, classes[1]
    spread, true_spread = values - mean, np.array([-share, 1 - share])
    top = 4 * mean * share * (true_spread @ counts @ spread) / pixels
    bottom = (mean**2 + share**2) * (levels @ spread**2 + classes @ true_spread**2)
    return top / bottom if bottom else 1.0
