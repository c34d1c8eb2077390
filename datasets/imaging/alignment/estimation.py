"""Estimating the transform between two views: guess coarsely, then refine at finer scales."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from datasets.imaging.alignment.fitting import Evidence, Fit, fit_similarity, fit_simplest
from datasets.imaging.alignment.geometry import Alignment, stretch, transform, zoom_of
from datasets.imaging.alignment.matching import match_tiles
from datasets.imaging.alignment.search import guesses
from datasets.imaging.alignment.structure import SMALLEST, View, fitted

_SIDES = (128, 256, 512, 1024)
_Fitter = Callable[[Evidence, np.ndarray], Fit]


def estimate(reference: np.ndarray, moving: np.ndarray, *, perspective: bool = False) -> Alignment:
    """The transform from one uint8 view to another, of any sizes and wavelengths.

    It is confident when many tiles agree on it independently, they fix the corners closely, and no
    other shift fits nearly as well. When nothing is found, the matrix is no alignment. Pass
    `perspective` for a distant or flat scene, where slight keystone can't be parallax.
    """
    unaligned = Alignment(stretch(reference.shape, moving.shape), confident=False)
    if min(*reference.shape[:2], *moving.shape[:2]) < SMALLEST:
        return unaligned
    first, second = View(reference, _SIDES[-1]), View(moving, _SIDES[-1])
    shrink, enlarge = stretch(reference.shape, first.shape), stretch(second.shape, moving.shape)
    doubtful = []
    for guess in guesses(first, second):
        found = _refine(first, second, guess, partial(fit_simplest, perspective=perspective))
        if found is None or _is_ambiguous(first, second, found.matrix):
            continue
        matrix = enlarge @ found.matrix @ shrink
        matrix /= matrix[2, 2]
        if found.doubt * min(1, zoom_of(found.matrix)) <= 0.7:
            return Alignment(matrix, confident=not found.disputed)
        doubtful.append(Alignment(matrix, confident=False))
    return doubtful[0] if doubtful else unaligned


def _refine(reference: View, moving: View, guess: np.ndarray, fitter: _Fitter) -> Fit | None:
    """Go finer while tiles agree. The guess came from the coarsest scale, so that is no proof."""
    finest = (np.prod(reference.shape) / 0.75) ** 0.5 * min(1, 1.3 * zoom_of(guess))
    rough = _step(reference, moving, guess, guess, min(_SIDES[0], finest), fit_similarity)
    if rough is None:
        return None
    best = None
    for side in _SIDES[1:]:
        step = _step(reference, moving, guess, (best or rough).matrix, min(side, finest), fitter)
        best = step or best
        if step is None or side >= finest:
            break
    return best


def _step(
    reference: View,
    moving: View,
    guess: np.ndarray,
    matrix: np.ndarray,
    side: float,
    fitter: _Fitter,
) -> Fit | None:
    """Improve `matrix` at one scale. Models are fitted on top of `guess`, which may stretch."""
    shape = fitted(reference.shape, side)
    enlarge = stretch(shape, reference.shape)
    tile = max(12, round(2 * side**0.5))
    tiles = match_tiles(
        reference.field(shape),
        moving.field_through(matrix @ enlarge, shape),
        tile=tile,
        step=round(0.7 * tile) if side <= _SIDES[0] else tile,
        reach=6,
    )
    usable = tiles.peaks > 0.02
    if usable.sum() < 6:
        return None
    base = guess @ enlarge
    so_far = np.linalg.inv(base) @ matrix @ enlarge
    points = tiles.centres[usable]
    targets = transform(so_far, points + tiles.shifts[usable])
    weights = (tiles.sharpness * tiles.peaks[:, None, None])[usable]
    fit = fitter(Evidence(points, targets, weights, shape), so_far)
    errors = np.linalg.norm(transform(fit.matrix, points) - targets, axis=1)
    # By chance, about one tile in twenty has its best match this near.
    if (errors < 1.2).sum() < 4 + 0.1 * len(points):
        return None
    return replace(
        fit, matrix=base @ fit.matrix @ np.linalg.inv(enlarge), doubt=fit.doubt * enlarge[0, 0]
    )


def _is_ambiguous(reference: View, moving: View, matrix: np.ndarray) -> bool:
    """Whether another shift fits nearly as well, as on a repeating pattern or a bare horizon."""
    shape = fitted(reference.shape, _SIDES[1])
    laid = moving.field_through(matrix @ stretch(shape, reference.shape), shape)
    reach = min(shape) // 4
    padded = cv2.copyMakeBorder(laid, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
    surface = cv2.matchTemplate(padded, reference.field(shape), cv2.TM_CCORR)
    here = surface[reach - 5 : reach + 6, reach - 5 : reach + 6]
    peak = here.max()
    here[:] = 0
    return bool(surface.max() >= 0.8 * peak)
