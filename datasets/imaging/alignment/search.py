"""First guesses at a transform, good to a few percent of the frame. The cheapest come first."""

from collections.abc import Iterator

import cv2
import numpy as np

from datasets.imaging.alignment.geometry import centred, stretch, transform, zoom_of
from datasets.imaging.alignment.structure import View, fitted, grey, warp

_SIDE = 88
_DEGREES_PER_STEP = 4
_ZOOM_PER_STEP = 1.07


def guesses(reference: View, moving: View) -> Iterator[np.ndarray]:
    """Matrices worth refining."""
    stretched = stretch(reference.shape, moving.shape)
    square_pixels = centred(reference.shape, moving.shape, zoom_of(stretched))
    bases = [square_pixels]
    if abs(stretched[0, 0] / stretched[1, 1] - 1) > 0.005:
        bases.append(stretched)
    for base in bases:
        yield from (matrix for _, matrix in correlate(reference, moving, base, 4, 2)[:2])
    yield from _from_keypoints(reference.grey, moving.grey)
    yield from (matrix for _, matrix in correlate(reference, moving, square_pixels, 7, 10)[:3])


def correlate(
    reference: View, moving: View, base: np.ndarray, turns: int, zooms: int
) -> list[tuple[float, np.ndarray]]:
    """Scores and matrices, best first, for so many steps of rotation and zoom each way from `base`.

    Each has its best shift, scored in standard deviations above the other shifts.
    """
    shape = fitted(reference.shape, _SIDE)
    canvas = [cv2.getOptimalDFTSize(round(size * 1.45)) for size in shape]
    padded = np.zeros((*canvas, 2), np.float32)
    padded[: shape[0], : shape[1]] = reference.field(shape)
    spectrum = cv2.dft(padded)
    shrink = stretch(reference.shape, shape)
    onto_canvas = centred(shape, canvas, 1)
    scored = []
    for zoom in _ZOOM_PER_STEP ** np.arange(-zooms, zooms + 1):
        zoomed = base @ centred(reference.shape, reference.shape, zoom) @ np.linalg.inv(shrink)
        own = moving.shape_at(zoom_of(zoomed))
        field = moving.field(own)
        to_own = stretch(moving.shape, own) @ zoomed
        for degrees in (_DEGREES_PER_STEP * turn for turn in range(-turns, turns + 1)):
            placed = centred(canvas, shape, 1, degrees)
            turned = warp(field, to_own @ placed, canvas)
            score, found = _best_shift(spectrum, turned, degrees, onto_canvas[:2, 2])
            scored.append((score, zoomed @ placed @ found @ shrink))
    return sorted(scored, key=lambda pair: -pair[0])


def _best_shift(
    spectrum: np.ndarray, field: np.ndarray, degrees: float, expected: np.ndarray
) -> tuple[float, np.ndarray]:
    product = cv2.idft(cv2.mulSpectrums(cv2.dft(field), spectrum, 0, conjB=True))
    # Turning an image turns its edges, and the field holds twice their angle.
    angle = np.radians(2 * degrees)
    surface = cv2.transform(product, np.array([[np.cos(angle), np.sin(angle)]]))
    _, peak, _, place = cv2.minMaxLoc(surface)
    period = np.array(surface.shape[::-1])
    shift = np.eye(3)
    shift[:2, 2] = (place - expected + period / 2) % period - period / 2 + expected
    return peak * surface.size**0.5 / (cv2.norm(surface) + 1e-6), shift


def _from_keypoints(reference: np.ndarray, moving: np.ndarray) -> Iterator[np.ndarray]:
    """SIFT copes with any rotation and zoom, where the views look alike or like negatives."""
    points, features = _keypoints(reference)
    for view in (moving, 255 - moving):
        targets, candidates = _keypoints(view)
        if min(len(points), len(targets)) < 8:
            return
        pairs = [
            (best.queryIdx, best.trainIdx)
            for best, second in cv2.BFMatcher().knnMatch(features, candidates, k=2)
            if best.distance < 0.85 * second.distance
        ]
        if len(pairs) < 6:
            continue
        ours, theirs = np.array(pairs).T
        matrix, inliers = cv2.estimateAffinePartial2D(
            points[ours], targets[theirs], ransacReprojThreshold=max(moving.shape) / 150
        )
        if matrix is None or inliers.sum() < 6:
            continue
        # Many points matched to one give a transform that collapses the view.
        if 1 / 25 < np.linalg.det(matrix[:, :2]) * reference.size / moving.size < 25:
            yield np.vstack([matrix, (0, 0, 1)])


def _keypoints(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = fitted(image.shape, 400)
    small = cv2.equalizeHist(grey(image, shape).astype(np.uint8))
    found, features = cv2.SIFT.create(800).detectAndCompute(small, None)
    points = np.array([point.pt for point in found]).reshape(-1, 2)
    return transform(stretch(shape, image.shape), points), features
