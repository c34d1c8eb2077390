"""What detectors see of a scene: its views, and the seven spectral planes of Martínez et al.

Pixels without data take their nearest neighbour's value. Left black, the strip that an aligned NIR
view does not reach would be the most salient thing in the picture.
"""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from datasets.imaging import spectral
from datasets.imaging.scene import Scene
from modeling.detectors.maps import lab, stretched
from msod_site.errors import UserError

PLANES = ("L*", "a*", "b*", "PC 1", "PC 2", "PC 3", "SAM-SID")
ENOUGH_VARIANCE = 0.95
MOST_PIXELS = 6_000_000  # Larger scenes are subsampled. The paper's have 5.05 million.
_SAMPLE_VALUES = 2**20  # that the components and the mean spectrum are fitted on
_LEAST_SAMPLE_PIXELS = 2**14
_BLOCK_VALUES = 2**18  # few enough to stay in the processor's cache
# Under these ranges a plane is rounding error, as a* and b* of a grey image are.
_NOISE = (0.01, 1.0, 1.0, 0.0, 0.0, 0.0, 1e-12)
_LEAST_VARIANCE_SHARE = 1e-9

logger = logging.getLogger(__name__)


class Features(NamedTuple):
    planes: np.ndarray
    """float32 (7, rows, columns), in the order of `PLANES`, each stretched to 0..1."""
    explained: float
    """The share of the bands' variance that the three components hold."""


def scene_of(rgb: np.ndarray, nir: np.ndarray | None = None) -> Scene:
    """An image or a pair from uint8 arrays: (rows, columns, 3) or grey, and (rows, columns)."""
    views = {"rgb": rgb} if nir is None else {"rgb": rgb, "nir": nir}
    for slot, view in views.items():
        if view.dtype != np.uint8 or view.ndim < 2 or view.shape[2:] not in ((), (1,), (3,)):
            raise UserError(
                f"`{slot}` must be uint8 with one channel or three, not {view.dtype} {view.shape}."
            )
        if not view.size:
            raise UserError(f"`{slot}` has no pixels.")
    return Scene.from_views(views)


def has_extra_bands(scene: Scene) -> bool:
    return bool(set(scene.good_bands) - set(scene.rgb_bands))


def colour_view(scene: Scene, step: int = 1) -> np.ndarray:
    """uint8 (rows, columns, 3)."""
    rgb = scene.rgb(step)
    if scene.kind != "cube":
        return rgb
    gaps = [np.isnan(scene.band(band, step)) for band in scene.rgb_bands]
    # A band without any data must not blank the other two.
    return _filled(rgb, np.any([gap for gap in gaps if not gap.all()] or gaps, axis=0))


def infrared_view(scene: Scene) -> np.ndarray:
    """uint8 (rows, columns, 3): NIR, repeated."""
    assert scene.nir_band is not None
    nir = _filled(scene.levels(scene.nir_band), np.isnan(scene.band(scene.nir_band)))
    return cv2.merge([nir] * 3)


def spectral_features(
    scene: Scene, *, control: bool = False, intensity_floor: float = 0.0
) -> Features:
    """CIELab, three principal components of all good bands, and SAM-SID from the mean spectrum.

    The `control` computes the same from the three bands that are shown as RGB. For
    `intensity_floor`, see `datasets.imaging.spectral.sam_sid`.
    """
    step = _step(scene, MOST_PIXELS)
    rgb = colour_view(scene, step)
    bands, sample = _sample(scene, scene.rgb_bands if control else scene.good_bands)
    pca, reference = spectral.fit_pca(sample), spectral.mean_spectrum(sample)
    components = int((pca.explained > _LEAST_VARIANCE_SHARE).sum())
    planes = np.zeros((len(PLANES), *rgb.shape[:2]), np.float32)
    # A band that is warped or resized is slow to read in pieces, and pairs have few bands.
    whole = None if scene.kind == "cube" else scene.bands(bands, step)
    height = max(1, _BLOCK_VALUES // (rgb.shape[1] * len(bands)))
    for top in range(0, len(rgb), height):
        rows, stored = slice(top, top + height), slice(top * step, (top + height) * step)
        block = scene.bands(bands, step, rows=stored) if whole is None else whole[rows]
        planes[:3, rows] = np.moveaxis(lab(rgb[rows]), -1, 0)
        planes[3 : 3 + components, rows] = np.moveaxis(pca.project(block), -1, 0)[:components]
        planes[6, rows] = spectral.sam_sid(block, reference, intensity_floor=intensity_floor)
    gaps = np.isnan(planes[3]) | np.isnan(planes[6])
    if gaps.any():
        planes[3:] = np.nan_to_num(
            np.moveaxis(_filled(np.moveaxis(planes[3:], 0, -1), gaps), -1, 0)
        )
    for plane, noise in zip(planes, _NOISE, strict=True):
        plane[:] = stretched(plane, noise)
    explained = float(pca.explained.sum()) if components else 1.0
    if explained < ENOUGH_VARIANCE:
        logger.warning("Three components hold only %.1f%% of a scene's variance.", 100 * explained)
    return Features(planes, explained)


def _step(scene: Scene, pixels: float) -> int:
    return math.ceil(math.sqrt(scene.height * scene.width / pixels))


def _sample(scene: Scene, bands: Sequence[int]) -> tuple[list[int], np.ndarray]:
    """The bands that have any data, and some of their pixels."""
    bands = sorted(set(bands))
    sample = scene.bands(
        bands, _step(scene, max(_SAMPLE_VALUES / len(bands), _LEAST_SAMPLE_PIXELS))
    )
    alive = np.isfinite(sample).any(axis=(0, 1))
    if alive.all() or not alive.any():
        return bands, sample
    return np.compress(alive, bands).tolist(), sample[..., alive]


def _filled(image: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    if not gaps.any() or gaps.all():
        return image
    # OpenCV numbers the known pixels from 1, in the order of the rows.
    _, nearest = cv2.distanceTransformWithLabels(
        gaps.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    image = image.copy()
    sources = np.flatnonzero(~gaps)[nearest[gaps] - 1]
    image[gaps] = image[np.unravel_index(sources, gaps.shape)]
    return image
