"""Fitting LRK: a transform under which backgrounds have low rank, and a colour prior."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from datasets.formats.refusals import naming
from modeling.detectors import lrk
from modeling.detectors.features import colour_view
from modeling.detectors.maps import blurred, region_means, resized
from modeling.detectors.stored import Arrays
from modeling.training.examples import Example
from msod_site.errors import UserError
from msod_site.reporting import Reporter

NORM = 10.0  # the transform's largest singular value, as in the authors' file
GAMMA = 0.1
STEPS = 40
RATE = 1.0
_PRIOR_SMOOTHING = 0.002  # added to both frequencies, which pulls rare colours towards 1


class Labelled(NamedTuple):
    segments: lrk.Segments
    salient: np.ndarray  # (segments,), the share of each that the mask covers


def fit(examples: Sequence[Example], reporter: Reporter) -> tuple[dict[str, Any], Arrays]:
    samples = []
    for index, example in enumerate(examples):
        reporter.progress(index, len(examples), "Describing the segments")
        assert example.mask
        with naming(example.name):
            labels, segments = lrk.segmented(colour_view(example.scene()))
        mask = resized((example.mask() > 0).astype(np.float32), labels.shape)
        samples.append(Labelled(segments, region_means(labels, [mask])[0]))
    backgrounds = [each.segments.features[:, each.salient < 0.5] for each in samples]
    backgrounds = [each for each in backgrounds if each.any()]
    if not backgrounds or not any(each.salient.any() for each in samples):
        raise UserError("LRK can't be fitted: the masks must hold both objects and background.")
    model = lrk.Model(learned_transform(backgrounds, reporter), colour_prior(samples))
    return {"gamma": GAMMA, "steps": STEPS}, model._asdict()


def learned_transform(backgrounds: Sequence[np.ndarray], reporter: Reporter) -> np.ndarray:
    """Subgradient descent on the mean of ‖T·F‖_* less γ‖T‖_*, holding ‖T‖₂ fixed."""
    grams = np.stack([features @ features.T for features in backgrounds])
    transform = NORM * np.eye(lrk.FEATURES)
    for step in range(STEPS):
        reporter.progress(step, STEPS, "Learning the transform")
        slope = _nuclear_slope(transform, grams).mean(axis=0)
        slope -= GAMMA * _nuclear_slope(transform, np.eye(lrk.FEATURES))
        transform = transform - RATE / np.sqrt(step + 1) * slope / np.linalg.norm(slope, 2)
        transform *= NORM / np.linalg.norm(transform, 2)
    return transform


def _nuclear_slope(transform: np.ndarray, grams: np.ndarray) -> np.ndarray:
    """The subgradient U·Vᵀ·Fᵀ of ‖T·F‖_* in T, which needs only F·Fᵀ."""
    squares, axes = np.linalg.eigh(transform @ grams @ transform.T)
    inverse_root = (axes / np.sqrt(squares.clip(1e-9))[..., None, :]) @ axes.swapaxes(-1, -2)
    return inverse_root @ transform @ grams


def colour_prior(samples: Sequence[Labelled]) -> np.ndarray:
    """How much commoner each chromaticity is in objects than overall. An unseen one gets 1."""
    bins = np.concatenate([each.segments.chromaticity for each in samples])
    salient = np.concatenate([each.salient for each in samples])

    def frequency(weights: np.ndarray) -> np.ndarray:
        table = np.bincount(bins, weights / weights.sum(), lrk.COLOUR_BINS**2)
        return blurred(table.reshape(lrk.COLOUR_BINS, -1), 1).ravel() + _PRIOR_SMOOTHING

    return frequency(salient) / frequency(np.ones_like(salient))
