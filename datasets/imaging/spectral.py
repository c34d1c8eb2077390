"""Spectral transforms of arrays whose last axis is the bands. NaN means no data throughout."""

from dataclasses import dataclass

import numpy as np

_RELATIVE_FLOOR = 1e-6


def ndvi(nir: np.ndarray, red: np.ndarray) -> np.ndarray:
    """(NIR - red) / (NIR + red) as float32 in -1..1. Negative values count as 0; black gives 0."""
    nir, red = (np.maximum(band, 0, dtype=np.float32) for band in (nir, red))
    total = nir + red
    return np.divide(nir - red, total, out=np.zeros_like(total), where=total != 0)


def complete_spectra(cube: np.ndarray) -> np.ndarray:
    """(pixels, bands): the spectra without a gap."""
    spectra = cube.reshape(-1, cube.shape[-1])
    return spectra[np.isfinite(spectra).all(axis=1)]


@dataclass(frozen=True)
class PrincipalComponents:
    mean: np.ndarray  # (bands,)
    axes: np.ndarray  # (components, bands), of unit length
    explained: np.ndarray  # (components,), each one's share of the variance

    def project(self, cube: np.ndarray) -> np.ndarray:
        """float32 (..., components)."""
        centred = np.subtract(cube, self.mean, dtype=np.float32).reshape(-1, len(self.mean))
        return (centred @ self.axes.T).reshape(*cube.shape[:-1], len(self.axes))


def fit_pca(cube: np.ndarray, *, components: int = 3) -> PrincipalComponents:
    """Principal components of the spectra, centred but not standardised.

    Each axis has its largest loading positive, so that the result does not depend on the solver.
    There are fewer than `components` when there are fewer bands. A subsample is enough to fit on.
    """
    spectra = complete_spectra(cube).astype(np.float64)
    count = max(len(spectra), 1)
    mean = spectra.sum(axis=0) / count
    spectra -= mean
    variances, vectors = np.linalg.eigh(spectra.T @ spectra / count)
    variances = variances[::-1].clip(0)
    axes = vectors.T[::-1][:components]
    axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    explained = variances[:components] / (variances.sum() or 1)
    return PrincipalComponents(mean.astype(np.float32), axes.astype(np.float32), explained)


def mean_spectrum(cube: np.ndarray) -> np.ndarray:
    """float64 (bands,), over complete spectra, with negative values counted as 0."""
    spectra = complete_spectra(cube)
    return spectra.clip(0).sum(axis=0, dtype=np.float64) / max(len(spectra), 1)


def sam_sid(
    cube: np.ndarray, reference: np.ndarray | None = None, *, intensity_floor: float = 0.0
) -> np.ndarray:
    """sin(spectral angle) x spectral information divergence from `reference`, as float32 (...).

    The reference is the cube's mean spectrum unless given. For the divergence, spectra are clipped
    at 0, raised by a millionth of the reference's mean, and divided by their sums. Neither factor
    sees brightness, so noise in the dark can dominate: pixels whose mean is at most
    `intensity_floor` times the reference's give 0, as black ones always do.
    """
    reference = mean_spectrum(cube) if reference is None else np.maximum(reference, 0.0)
    level = float(reference.mean())
    if not level > 0:
        return np.zeros(cube.shape[:-1], np.float32)
    q = reference / level + _RELATIVE_FLOOR
    q = (q / q.sum()).astype(np.float32)
    p = np.maximum(cube, 0, dtype=np.float32)
    p /= level
    dark = p.mean(axis=-1) <= intensity_floor
    p += _RELATIVE_FLOOR
    p /= p.sum(axis=-1, keepdims=True)
    difference = p - q
    # The sine from the part of p that is off q's line: 1 - cos² loses small angles in float32.
    along = _dot(difference, q)
    off_line = _dot(difference, difference) - along**2 / (q @ q)
    sine = np.sqrt(np.maximum(off_line, 0) / _dot(p, p))
    p /= q
    divergence = _dot(difference, np.log(p, out=p))
    return np.where(dark, np.float32(0), sine * divergence)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...b,...b->...", a, b)
