"""Fitting LDS: a basis for patches, then the weights of the subspaces that set objects apart."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from datasets.formats.refusals import naming
from modeling.detectors import lds
from modeling.detectors.catalogue import FORMS
from modeling.detectors.features import colour_view, has_extra_bands, spectral_features
from modeling.detectors.maps import resized
from modeling.detectors.stored import Arrays
from modeling.training.examples import Example
from msod_site.errors import UserError
from msod_site.reporting import Reporter

PATCHES = 200_000
_CELLS_A_SAMPLE = 2000


def fit(examples: Sequence[Example], reporter: Reporter) -> tuple[dict[str, Any], Arrays]:
    """The spectral form and its control are fitted on the samples with more than three bands."""
    spectral = [example for example in examples if has_extra_bands(example.scene())]
    subsets = {"rgb": examples} | ({"spectral": spectral, "control": spectral} if spectral else {})
    arrays: Arrays = {}
    for form, subset in subsets.items():
        axes = _basis(subset, form, reporter)
        weights = _weights(subset, form, axes, reporter)
        best = np.argsort(-weights, kind="stable")[: lds.SUBSPACES]
        levels, components = np.divmod(best, len(axes))
        model = lds.Model(axes[components], levels, weights[best] / weights[best].sum())
        arrays |= {f"{form}/{key}": array for key, array in model._asdict().items()}
        reporter.log(f"The {FORMS[form]} form keeps {np.count_nonzero(model.weights)} subspaces.")
    return {"forms": list(subsets), "patches": PATCHES, "subspaces": lds.SUBSPACES}, arrays


def _levels(
    examples: Sequence[Example], form: str, reporter: Reporter, stage: str
) -> Iterator[list[np.ndarray]]:
    for index, example in enumerate(examples):
        reporter.progress(index, len(examples), f"{stage} of the {FORMS[form]} form")
        with naming(example.name):
            scene = example.scene()
            if form == "rgb":
                levels = lds.colour_levels(colour_view(scene))
            else:
                planes = spectral_features(scene, control=form == "control").planes
                levels = lds.spectral_levels(planes)
        yield levels


def _basis(examples: Sequence[Example], form: str, reporter: Reporter) -> np.ndarray:
    """The principal axes of patches drawn evenly from every sample and level."""
    rng, size = np.random.default_rng(0), lds.PATCH**2 * lds.CHANNELS[form]
    quota = PATCHES // (len(examples) * lds.LEVELS) + 1
    count, total, products = 0, np.zeros(size), np.zeros((size, size))
    for levels in _levels(examples, form, reporter, "Finding the basis"):
        for level in levels:
            patches = lds.patches(level, lds.PATCH // 2).reshape(-1, size)
            drawn = patches[rng.permutation(len(patches))[:quota]].astype(np.float64)
            count += len(drawn)
            total += drawn.sum(axis=0)
            products += drawn.T @ drawn
    return lds.principal_axes(products / count - np.outer(total, total) / count**2)


def _weights(
    examples: Sequence[Example], form: str, axes: np.ndarray, reporter: Reporter
) -> np.ndarray:
    """Non-negative least squares from every contrast map to the mask, level by level.

    In each sample, the object and the background weigh the same.
    """
    rng, size = np.random.default_rng(0), lds.LEVELS * len(axes)
    gram, target = np.zeros((size, size)), np.zeros(size)
    each_levels = _levels(examples, form, reporter, "Weighing the subspaces")
    for example, levels in zip(examples, each_levels, strict=True):
        assert example.mask
        grid = lds.grid_of(levels)
        maps = np.vstack([lds.contrast_maps(level, axes, grid) for level in levels])
        cells = rng.permutation(maps[0].size)[:_CELLS_A_SAMPLE]
        maps = maps.reshape(size, -1)[:, cells]
        salient = resized((example.mask() > 0).astype(np.float32), grid).ravel()[cells].clip(0, 1)
        on, off = (share / max(share.sum(), 1) for share in (salient, 1 - salient))
        target += maps @ on
        maps *= np.sqrt(on + off)
        gram += maps @ maps.T
    # The ridge only keeps the factorisation possible when there are fewer cells than maps.
    root = cholesky(gram + 1e-4 * len(examples) * np.eye(size))
    weights, _ = nnls(root, solve_triangular(root, target, trans="T"), maxiter=30 * size)
    if not weights.any():
        raise UserError(
            "LDS can't be fitted: no sample has both a salient object and any contrast."
        )
    return weights
