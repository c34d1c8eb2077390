"""The simplest transform that explains a set of matches, many of which may be wrong."""

from dataclasses import dataclass, replace

import numpy as np

from datasets.imaging.alignment.geometry import (
    TOLERANCE,
    Shape,
    corner_distances,
    corners,
    transform,
)

# Each model's parameters, as rows of changes to the first eight entries of a matrix.
_SIMILARITY = np.array(
    [
        [1.0, 0, 0, 0, 1, 0, 0, 0],
        [0, -1, 0, 1, 0, 0, 0, 0],
        [0, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 0],
    ]
)
_AFFINE = np.eye(8)[:6]
_HOMOGRAPHY = np.eye(8)


@dataclass(frozen=True)
class Evidence:
    points: np.ndarray  # (n, 2) on a grid of `shape`
    targets: np.ndarray  # (n, 2)
    weights: np.ndarray  # (n, 2, 2) how well each target is known, in each direction
    shape: Shape

    @property
    def strength(self) -> np.ndarray:
        return np.trace(self.weights, axis1=1, axis2=2)

    def misses(self, matrix: np.ndarray) -> np.ndarray:
        """Pixels by which a matrix misses each target, along the directions that it fixes."""
        errors = self.targets - transform(matrix, self.points)
        return np.sqrt(np.einsum("ni,nij,nj->n", errors, self.weights, errors) / self.strength)

    def share(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.strength))


@dataclass(frozen=True)
class Fit:
    matrix: np.ndarray
    doubt: float  # standard error at the corners, in pixels
    disputed: bool = False  # another model fits better and puts the corners elsewhere


def fit_similarity(evidence: Evidence, start: np.ndarray) -> Fit:
    tight = _fit(_SIMILARITY, evidence, start, 1)
    # Under parallax a tight fit suits one depth and strands the others, so share the error out.
    misses = evidence.misses(tight.matrix)
    typical = np.quantile(misses, 0.5, weights=evidence.strength, method="inverted_cdf")
    tolerance = min(4 * typical, TOLERANCE * max(evidence.shape))
    return tight if tolerance <= 1 else _fit(_SIMILARITY, evidence, tight.matrix, tolerance)


def fit_simplest(evidence: Evidence, start: np.ndarray, *, perspective: bool) -> Fit:
    """A similarity extrapolates best, so a freer model must explain much more to replace it.

    The parallax of receding ground looks like perspective, but misplaces whatever stands on it. So
    unless `perspective` is expected, a homography is taken only if much of the pair is off without.
    """
    best = fit_similarity(evidence, start)
    affine = _fit(_AFFINE, evidence, best.matrix, 1)
    if _explains_more(affine, best, evidence):
        best = affine
    homography = _fit(_HOMOGRAPHY, evidence, best.matrix, 1)
    if not _explains_more(homography, best, evidence):
        return best
    tolerance = TOLERANCE * max(evidence.shape)
    before, after = evidence.misses(best.matrix), evidence.misses(homography.matrix)
    if perspective or evidence.share((before > tolerance) & (after < before / 2)) > 0.2:
        return homography
    apart = corner_distances(best.matrix, homography.matrix, evidence.shape).mean()
    return replace(best, disputed=bool(apart > max(2, tolerance)))


def _explains_more(freer: Fit, simpler: Fit, evidence: Evidence) -> bool:
    left, before = (
        evidence.share(1 - _closeness(evidence.misses(fit.matrix))) for fit in (freer, simpler)
    )
    return left < 0.55 * before - 0.01 and freer.doubt < 1


def _closeness(misses: np.ndarray) -> np.ndarray:
    return 1 / (1 + misses**2)


def _design(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """(n, 2, 8): times a matrix's first eight entries, this gives the targets."""
    design = np.zeros((len(points), 2, 8))
    design[:, 0, :2] = design[:, 1, 3:5] = points
    design[:, 0, 2] = design[:, 1, 5] = 1
    design[:, :, 6:] = -targets[:, :, None] * points[:, None]
    return design


def _fit(model: np.ndarray, evidence: Evidence, matrix: np.ndarray, tolerance: float) -> Fit:
    """Reweighted least squares, tightening to `tolerance` so that outliers drop out in turn."""
    design = _design(evidence.points, evidence.targets) @ model.T
    weighted = evidence.weights @ design
    normals = design.transpose(0, 2, 1) @ weighted
    pulls = np.einsum("nik,ni->nk", weighted, evidence.targets)
    for allowed in np.maximum(tolerance, (3, 3, 2, 2, 1.4, 1.4, 1, 1, 1)):
        trust = _closeness(evidence.misses(matrix) / allowed) ** 2
        inverse = _invert(np.tensordot(trust, normals, 1))
        parameters = inverse @ (trust @ pulls)
        matrix = np.append(parameters @ model, 1).reshape(3, 3)
    # How far each match alone moves the corners; together, these give a sandwich estimate.
    errors = evidence.targets - design @ parameters
    influence = np.einsum("nik,ni,n->nk", weighted, errors, trust) @ inverse
    probes = corners(evidence.shape)
    moves = _design(probes, probes) @ model.T @ influence.T
    return Fit(matrix, float(np.sqrt((moves**2).sum(axis=(1, 2))).mean()))


def _invert(normal: np.ndarray) -> np.ndarray:
    """Parameters differ in size by a million, so they are balanced first."""
    unit = 1 / np.sqrt(np.diag(normal) + 1e-30)
    balance = np.outer(unit, unit)
    return np.linalg.inv(normal * balance + 1e-12 * np.eye(len(normal))) * balance
