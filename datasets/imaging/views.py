"""The ways of showing a sample, and their names in URLs."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from datasets.imaging import spectral
from datasets.imaging.display import robust_range, shrink, step_for, to_uint8
from datasets.imaging.scene import Scene
from msod_site.errors import UserError

_BLOCK_VALUES = 2**21
_SAMPLE_VALUES = 2**22
_SAMPLE_PIXELS = 2**17
_DARK_NOISE = 0.02  # of the mean brightness; below it SAM-SID would show only noise
# Brown through white to green-blue, which colour-blind people can tell apart.
_NDVI_COLOURS = np.array(
    [(110, 60, 10), (205, 165, 95), (245, 245, 240), (90, 180, 165), (0, 75, 60)]
)


@dataclass(frozen=True)
class View:
    name: str
    bands: tuple[int, ...] = ()

    @property
    def key(self) -> str:
        return "-".join([self.name, *map(str, self.bands)])


def views_of(scene: Scene) -> list[tuple[str, str]]:
    """(key, label) of the named views that suit the sample. Reads no pixels.

    Any sample also has `band-N` and `bands-R-G-B`, counted from 0.
    """
    cube = scene.kind == "cube"
    colour = ("True colour" if scene.has_true_colour else "False colour") if cube else "RGB"
    has_red = scene.has_nir and scene.red_band is not None
    spectral_depth = scene.kind != "rgb" and len(scene.good_bands) >= 3
    offered = [
        ("rgb", colour, True),
        ("nir", "NIR", scene.has_nir),
        ("cir", "Colour-infrared", has_red and scene.green_band is not None),
        ("ndvi", "NDVI", has_red),
        ("pca", "PCA", spectral_depth),
        ("samsid", "SAM-SID", spectral_depth),
    ]
    return [(key, label) for key, label, suits in offered if suits]


def parse_view(text: str, scene: Scene) -> View:
    if text in dict(views_of(scene)):
        return View(text)
    if not re.fullmatch(r"band-[0-9]{1,5}|bands(-[0-9]{1,5}){3}", text):
        raise UserError(f'This sample has no view "{text[:40]}".')
    name, *numbers = text.split("-")
    view = View(name, tuple(map(int, numbers)))
    for band in view.bands:
        scene.check_band(band)
    return view


def render(scene: Scene, view: View, *, max_side: int | None = None) -> np.ndarray:
    """uint8, (rows, columns) for `nir` and `band` and else (rows, columns, 3). No data is black."""
    if max_side is None:
        return _RENDERERS[view.name](scene, view, 1)
    # More than the size wanted, so that averaging takes out most of the aliasing.
    step = step_for(scene.height, scene.width, max_side * (2 if scene.kind == "cube" else 4))
    return shrink(_RENDERERS[view.name](scene, view, step), max_side)


def thumbnail(scene: Scene, view: View, side: int) -> np.ndarray:
    """`render` for a stored sample, which for a large JPEG decodes only what it needs."""
    if view.name != "rgb" or scene.kind == "cube" or max(scene.height, scene.width) <= 4 * side:
        return render(scene, view, max_side=side)
    return shrink(scene.quick_rgb(2 * side), side)


def _rgb(scene: Scene, view: View, step: int) -> np.ndarray:
    return scene.rgb(step)


def _bands(scene: Scene, view: View, step: int) -> np.ndarray:
    named = {"nir": [scene.nir_band], "cir": [scene.nir_band, scene.red_band, scene.green_band]}
    planes = [scene.levels(band, step) for band in view.bands or _present(named[view.name])]
    return planes[0] if len(planes) == 1 else cv2.merge(planes)


def _present(bands: list[int | None]) -> list[int]:
    if None in bands:
        raise UserError("This view needs bands that the sample does not have.")
    return [band for band in bands if band is not None]


def _ndvi(scene: Scene, view: View, step: int) -> np.ndarray:
    bands = _present([scene.nir_band, scene.red_band])
    index = _in_blocks(scene, bands, step, lambda part: spectral.ndvi(part[..., 0], part[..., 1]))
    stops = np.linspace(0, 255, len(_NDVI_COLOURS))
    table = np.array([np.interp(np.arange(256), stops, channel) for channel in _NDVI_COLOURS.T]).T
    image = cv2.applyColorMap(to_uint8(index, -1, 1), table.round().astype(np.uint8)[:, None])
    image[np.isnan(index)] = 0
    return image


def _pca(scene: Scene, view: View, step: int) -> np.ndarray:
    bands, sample = _sample(scene)
    pca = spectral.fit_pca(sample)
    ranges = [robust_range(scores) for scores in np.moveaxis(pca.project(sample), -1, 0)]

    def colours(part: np.ndarray) -> np.ndarray:
        scores = pca.project(part)
        image = np.zeros((*part.shape[:2], 3), np.uint8)
        for channel, (low, high) in enumerate(ranges):
            if pca.explained[channel] > 1e-9:  # stretching the rest would show rounding errors
                image[..., channel] = to_uint8(scores[..., channel], low, high)
        return image

    return _in_blocks(scene, bands, step, colours)


def _sam_sid(scene: Scene, view: View, step: int) -> np.ndarray:
    bands, sample = _sample(scene)
    reference = spectral.mean_spectrum(sample)

    def distance(part: np.ndarray) -> np.ndarray:
        # The measure grows as the cube of a small difference; its root shows more than the peaks.
        return np.cbrt(spectral.sam_sid(part, reference, intensity_floor=_DARK_NOISE))

    distances = _in_blocks(scene, bands, step, distance)
    finite = distances[np.isfinite(distances)]
    # Not a percentile: a rare material is just what this view is for.
    levels = to_uint8(distances, 0, max(float(finite.max(initial=0)), 1e-3))
    return cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)


def _sample(scene: Scene) -> tuple[list[int], np.ndarray]:
    """The bands that hold data, and a subsample of them that is the same at every size of view."""
    pixels = min(_SAMPLE_PIXELS, _SAMPLE_VALUES // len(scene.good_bands))
    step = math.ceil(math.sqrt(scene.height * scene.width / pixels))
    sample = scene.bands(scene.good_bands, step)
    measured = np.isfinite(sample).sum(axis=(0, 1))
    # One band that is mostly no-data would otherwise blank most pixels.
    usable = measured >= measured.max() / 2
    return np.array(scene.good_bands)[usable].tolist(), sample[..., usable]


def _in_blocks(
    scene: Scene, bands: list[int], step: int, transform: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    rows = step * max(1, _BLOCK_VALUES * step // (scene.width * len(bands)))
    tops = range(0, scene.height, rows)
    return np.concatenate(
        [transform(scene.bands(bands, step, rows=slice(top, top + rows))) for top in tops]
    )


_RENDERERS: dict[str, Callable[[Scene, View, int], np.ndarray]] = {
    "rgb": _rgb,
    "nir": _bands,
    "cir": _bands,
    "band": _bands,
    "bands": _bands,
    "ndvi": _ndvi,
    "pca": _pca,
    "samsid": _sam_sid,
}
