"""The two object metrics that depend on where pixels lie: weighted F and the S-measure.

Both take an 8-bit map, a uint8 mask of 0 and 1, and `values`: what each of the map's 256 levels is
worth, from 0 to 1.
"""

import math

import cv2
import numpy as np

_GAUSSIAN = cv2.getGaussianKernel(7, 5)
_REACH = 3  # of that kernel, in pixels


def count_levels(saliency: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(2, 256): how many pixels have each level, off the object and on it."""
    counts = cv2.calcHist([truth, saliency], [0, 1], None, [2, 256], [0, 2, 0, 256])
    return counts.astype(np.float64)


def weighted_f(saliency: np.ndarray, truth: np.ndarray, values: np.ndarray) -> float:
    """Margolin, Zelnik-Manor and Tal, "How to evaluate foreground maps?", CVPR 2014. β² = 1."""
    left, top, width, height = cv2.boundingRect(truth)
    if not width:
        return 0.0
    predicted = cv2.LUT(saliency, values.astype(np.float32))
    background = 1 - truth
    distance = cv2.distanceTransform(background, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    importance = 2 - np.exp(distance * np.float32(math.log(0.5) / 5))
    false = float((predicted * importance * background).sum(dtype=np.float64))

    # The smoothed error is read only on the object, so only its surroundings need computing.
    near = np.s_[
        max(top - _REACH, 0) : top + height + _REACH, max(left - _REACH, 0) : left + width + _REACH
    ]
    inside = truth[near].view(bool)
    errors = 1 - predicted[near][inside]
    _, nearest = cv2.distanceTransformWithLabels(
        background[near], cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    smoothed = cv2.sepFilter2D(
        errors.take(nearest - 1), -1, _GAUSSIAN, _GAUSSIAN, borderType=cv2.BORDER_CONSTANT
    )
    found = errors.size - float(np.minimum(errors, smoothed[inside]).sum(dtype=np.float64))
    return 2 * found / (errors.size + found + false)


def s_measure(
    saliency: np.ndarray, truth: np.ndarray, values: np.ndarray, counts: np.ndarray
) -> float:
    """Fan et al., "Structure-measure", ICCV 2017. α = 0.5. `counts` comes from `count_levels`."""
    share = counts[1].sum() / truth.size
    if share in (0, 1):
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
