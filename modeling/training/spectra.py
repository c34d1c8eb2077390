"""A view that draws on every band of a cube, through a projection learned from the masks."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np

from datasets.formats.refusals import naming
from datasets.imaging.display import robust_range, to_uint8
from datasets.imaging.scene import Scene
from datasets.imaging.spectral import fit_pca, mean_spectrum, sam_sid
from modeling.training.examples import Example
from msod_site.reporting import Reporter

LONGEST_SIDE = 448
RIDGE = 1e-3  # of each band's own variance
_SPARSE = np.s_[::2, ::2]  # enough pixels for a fit


def has_more_bands(scene: Scene) -> bool:
    """Whether it is a cube with bands that its RGB and NIR views leave out."""
    shown = {*scene.rgb_bands, scene.nir_band}
    return scene.kind == "cube" and not shown.issuperset(scene.good_bands)


class Projections:
    """For each camera, known by its number of bands, the weights that best tell object from ground.

    They are fitted by ridge regression before training starts. Gradient descent would have to go
    through the backbone, whose features could then not be cached.
    """

    def __init__(self, weights: Sequence[Sequence[float]] = ()) -> None:
        self.weights = {
            len(each): np.asarray_chkfinite(each, "f4").reshape(len(each)) for each in weights
        }
        self._totals: Mapping[int, np.ndarray] = {}
        self._cubes: Counter[int] = Counter()

    def as_lists(self) -> list[list[float]]:
        return [each.tolist() for each in self.weights.values()]

    def fit(self, examples: Sequence[Example], reporter: Reporter) -> None:
        """Learn from the cubes among these. Other cameras keep the weights that they have."""
        totals: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(()))
        self._cubes.clear()
        for index, example in enumerate(examples):
            scene = example.scene()
            if example.mask and has_more_bands(scene):
                reporter.progress(index, len(examples), "Weighing the bands")
                with naming(example.name):
                    own = _moments(_to_contrast(_read(scene)), example.mask())
                totals[scene.band_count] = totals[scene.band_count] + own
                self._cubes[scene.band_count] += 1
        self._totals = dict(totals)
        self.weights |= {bands: _solve(total) for bands, total in totals.items()}

    def view(self, scene: Scene, fitted_mask: np.ndarray | None = None) -> np.ndarray | None:
        """uint8 (rows, columns, 3): the projection, SAM-SID and the first principal component.

        None unless it is a cube from a known camera. A cube that was fitted comes with its mask,
        and is projected by the other cubes' weights. Otherwise the network would learn to trust
        the projection more than new cubes deserve.
        """
        bands = scene.band_count
        if bands not in self.weights or not has_more_bands(scene):
            return None
        cube, weights = _read(scene), self.weights[bands]
        # SAM-SID grows as the cube of a small angle. Row by row, it needs no copy of the cube.
        reference = mean_spectrum(cube[_SPARSE])
        oddity = np.cbrt([sam_sid(row, reference) for row in cube])
        contrast = _to_contrast(cube)
        if fitted_mask is not None and self._cubes[bands] > 1:
            weights = _solve(self._totals[bands] - _moments(contrast, fitted_mask))
        principal = contrast @ fit_pca(contrast[_SPARSE], components=1).axes[0]
        stretched = (to_uint8(each, *robust_range(each)) for each in (oddity, principal))
        return np.dstack([to_uint8(contrast @ weights, -0.5, 1.25), *stretched])


def _step(shape: Sequence[int]) -> int:
    return ceil(max(shape) / LONGEST_SIDE)


def _read(scene: Scene) -> np.ndarray:
    """float32 (rows, columns, bands). A gap has its band's mean, and a bad band is 0."""
    step = _step((scene.height, scene.width))
    shape = ceil(scene.height / step), ceil(scene.width / step)
    cube = np.zeros((scene.band_count, *shape), np.float32)
    for band in scene.good_bands:
        plane = scene.band(band, step)
        measured = np.isfinite(plane)
        cube[band] = plane
        if not measured.all():
            cube[band][~measured] = plane.sum(dtype=float, where=measured) / max(measured.sum(), 1)
    return np.moveaxis(cube, 0, -1)


def _to_contrast(cube: np.ndarray) -> np.ndarray:
    """In place: each spectrum's difference from the scene's mean, in any units or exposure."""
    level = np.mean([np.abs(row).mean(dtype=float) for row in cube])
    cube -= cube.mean((0, 1), float).astype(np.float32)
    cube /= np.float32(level or 1)
    return cube


def _moments(contrast: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The mean products of the bands with one another and, in the last column, with the mask."""
    step = _step(mask.shape)
    salient = (mask[::step, ::step] > 0)[_SPARSE].ravel()
    spectra = contrast[_SPARSE].reshape(len(salient), -1).astype(float)
    products = [spectra.T @ spectra, spectra.T @ (salient - salient.mean())]
    return np.column_stack(products) / len(salient)


def _solve(moments: np.ndarray) -> np.ndarray:
    products, variances = moments[:, :-1], np.abs(moments.diagonal())
    ridge = np.diag(RIDGE * variances + 1e-12 * (variances.max() or 1))
    return np.linalg.solve(products + ridge, moments[:, -1]).astype(np.float32)
