"""RARE: Riche, Mancas, Duvinage, Mibulumukini, Gosselin and Dutoit, "RARE2012", 2013."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from datasets.imaging.spectral import fit_pca
from modeling.detectors.filters import FilterBank
from modeling.detectors.maps import (
    Shape,
    bilinear,
    blurred,
    fractions,
    resized,
    stretched,
    with_long_side,
)

_LONG_SIDE = 200
_WAVELENGTHS = (4, 8, 16)
_ORIENTATIONS = 8
_LEVELS = 4
_BINS = 16
_LEAST_WEIGHT = 0.3
_NEGLIGIBLE_VARIANCE = 1e-6  # as a share of the whole
_NOISE = 1e-6


def saliency(rgb: np.ndarray) -> np.ndarray:
    """How rare each place's colour and texture are, along each principal component."""
    return _of_planes(map(fractions, cv2.split(rgb)), rgb.shape)


def spectral_saliency(planes: np.ndarray) -> np.ndarray:
    return _of_planes(planes, planes.shape[1:])


def _of_planes(planes: Iterable[np.ndarray], shape: Shape) -> np.ndarray:
    channels = np.dstack([resized(plane, with_long_side(shape, _LONG_SIDE)) for plane in planes])
    pca = fit_pca(channels, components=channels.shape[2])
    components = np.moveaxis(pca.project(channels), -1, 0)[pca.explained > _NEGLIGIBLE_VARIANCE]
    if not len(components):
        return np.zeros(shape[:2], np.float32)
    bank = FilterBank(channels.shape[:2])
    profiles = bank.log_gabor(_WAVELENGTHS, _ORIENTATIONS)
    maps = []
    for component in components:
        energy = np.stack(list(bank.magnitudes(component, profiles)))
        by_orientation = energy.reshape(-1, _ORIENTATIONS, *component.shape).sum(axis=0)
        colour, texture = rarity(component), fused([rarity(each) for each in by_orientation])
        maps.append(stretched(_efficiency(colour) * colour + _efficiency(texture) * texture))
    return stretched(resized(blurred(fused(maps), 4), shape))


def rarity(feature: np.ndarray) -> np.ndarray:
    """The self-information of each pixel's value, over four scales, in 0..1."""
    level = stretched(feature, _NOISE)
    frequency = np.zeros_like(level)
    for _ in range(_LEVELS):
        bins = np.minimum((level * _BINS).astype(np.intp), _BINS - 1)
        shares = (np.bincount(bins.ravel()) / bins.size).astype(np.float32)
        frequency += bilinear(shares[bins], feature.shape)
        level = cv2.pyrDown(level)
    return stretched(-np.log(frequency / _LEVELS), _NOISE)


def fused(maps: Sequence[np.ndarray]) -> np.ndarray:
    """Weights go by rank of efficiency, and the least efficient maps are dropped."""
    ranked = sorted(maps, key=_efficiency)
    weights = np.arange(1, len(maps) + 1, dtype=np.float32) / len(maps)
    weights[weights < _LEAST_WEIGHT] = 0
    return stretched(np.tensordot(weights, ranked, 1))


def _efficiency(saliency: np.ndarray) -> float:
    return float(saliency.max() - saliency.mean()) ** 2
