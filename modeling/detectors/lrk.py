"""LRK: Shen and Wu, "A unified approach to salient object detection via low rank matrix
recovery", 2012."""

from typing import NamedTuple

import cv2
import numpy as np

from modeling.detectors import stored
from modeling.detectors.filters import FilterBank
from modeling.detectors.maps import (
    fractions,
    lab,
    positions,
    region_means,
    resized,
    stretched,
    within,
)
from modeling.detectors.superpixels import superpixels

FEATURES = 53
COLOUR_BINS = 20
_MOST_PIXELS = 400 * 300  # the size of the photographs for which the wavelengths were chosen
_SEGMENTS = 300
_SPARSITY = 0.06


class Model(NamedTuple):
    transform: np.ndarray
    """(53, 53), applied to the features."""
    colour_prior: np.ndarray
    """(400,), over the chromaticity's 20 × 20 bins."""


DIAGONAL = Model(
    # RGB; hue and saturation; the pyramid's three scales; the Gabor filters' three.
    np.diag(np.repeat([8, 7.3, 2.1, 2.1, 1.45, 1.35, 0.9, 0.35], [3, 2, 4, 4, 4, 12, 12, 12])),
    np.ones(COLOUR_BINS**2),
)
"""Needs no fitting: roughly the diagonal of the authors' transform, and no colour prior."""


class Segments(NamedTuple):
    features: np.ndarray  # (53, segments)
    centrality: np.ndarray  # (segments,)
    chromaticity: np.ndarray  # (segments,), a bin of the colour prior


def restore(fitted: stored.Fitted) -> dict[str, Model]:
    transform = stored.checked(fitted.arrays, "transform", (FEATURES, FEATURES))
    model = Model(transform, stored.checked(fitted.arrays, "colour_prior", (COLOUR_BINS**2,)))
    return {"rgb": model, "rgbn": model}


def saliency(rgb: np.ndarray, *, model: Model = DIAGONAL) -> np.ndarray:
    """The part of each segment's features that a low-rank background does not explain."""
    labels, segments = segmented(rgb)
    return resized(segment_saliency(segments, model)[labels], rgb.shape)


def segment_saliency(segments: Segments, model: Model) -> np.ndarray:
    prior = segments.centrality * (model.colour_prior[segments.chromaticity] + 0.5) / 1.5
    sparse = sparse_part(model.transform @ segments.features * prior, _SPARSITY)
    return stretched(np.abs(sparse).sum(axis=0))


def segmented(rgb: np.ndarray) -> tuple[np.ndarray, Segments]:
    """The superpixels' labels, at the working size, and what is known of each."""
    small = fractions(resized(rgb, within(rgb.shape, _MOST_PIXELS)))
    labels = superpixels(lab(small), _SEGMENTS)
    hue, saturation, _ = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))
    colour = region_means(labels, [*cv2.split(small), hue / 360, saturation])
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    bank = FilterBank(grey.shape)
    steerable = list(bank.magnitudes(grey, bank.steerable(3)))
    gabor = bank.magnitudes(grey, bank.log_gabor((6, 12, 24), 12))
    texture = region_means(labels, steerable + [each / max(each.max(), 1e-4) for each in gabor])
    off_centre = region_means(labels, positions(labels.shape)) - 0.5
    shares = (colour[:2] + 1e-6) / (colour[:3].sum(axis=0) + 3e-6)
    red, green = np.minimum((shares * COLOUR_BINS).astype(np.intp), COLOUR_BINS - 1)
    return labels, Segments(
        np.vstack([colour - colour.mean(axis=1, keepdims=True), texture]),
        np.exp(-(off_centre**2).sum(axis=0) / (2 * 0.25**2)),
        red * COLOUR_BINS + green,
    )


def sparse_part(matrix: np.ndarray, weight: float) -> np.ndarray:
    """S of the split matrix = L + S that minimises ‖L‖_* + weight·‖S‖₁.

    By the inexact augmented Lagrangian method of Lin, Chen and Ma, 2010.
    """
    sparse = np.zeros_like(matrix)
    if not matrix.any():
        return sparse
    norm, tolerance = np.linalg.norm(matrix, 2), 1e-7 * np.linalg.norm(matrix)
    multiplier, penalty = matrix / max(norm, np.abs(matrix).max() / weight), 1.25 / norm
    low_rank = np.zeros_like(matrix)
    for _ in range(100):
        target = matrix + multiplier / penalty
        rest = target - low_rank
        sparse = rest - rest.clip(-weight / penalty, weight / penalty)
        low_rank = _shrunk(target - sparse, 1 / penalty)
        residual = matrix - low_rank - sparse
        if np.linalg.norm(residual) < tolerance:
            break
        multiplier += penalty * residual
        penalty *= 1.5
    return sparse


def _shrunk(matrix: np.ndarray, by: float) -> np.ndarray:
    """With its singular values lowered. They come from the small Gram matrix, for speed."""
    squares, axes = np.linalg.eigh(matrix @ matrix.T)
    kept = 1 - by / np.sqrt(squares.clip(by**2))
    return (axes * kept) @ axes.T @ matrix
