"""A view at its full bit depth, for the browser to apply levels and gamma to."""

from dataclasses import dataclass

import numpy as np

from datasets.imaging.display import robust_range, step_for
from datasets.imaging.scene import Scene
from datasets.imaging.views import View, render

TOP = 65535
_HEADROOM = 15
"""Usual ranges kept beyond black and white, so that one wild pixel can't use up the bits."""


@dataclass(frozen=True)
class DeepView:
    values: np.ndarray
    """uint16 (rows, columns, 1 or 3). No data is 0."""
    black: int
    white: int
    """The values that the ordinary picture shows as black and white."""


def deep_view(scene: Scene, view: View) -> DeepView:
    bands = _bands_of(scene, view)
    if not bands:  # computed from many bands, and already stretched
        return DeepView(render(scene, view) * np.uint16(257), 0, TOP)
    values = scene.bands(bands)
    if scene.kind == "cube":
        values = _as_shown(values, keep_hues=view.name == "rgb" and scene.has_true_colour)
    low = max(float(np.fmin.reduce(values, axis=None, initial=0)), -_HEADROOM)
    high = min(float(np.fmax.reduce(values, axis=None, initial=1)), 1 + _HEADROOM)
    gain = TOP / (high - low)
    values = np.fmax(values, low, out=values).clip(max=high, out=values)
    values *= gain
    values += 0.5 - low * gain
    return DeepView(values.astype(np.uint16), round(-low * gain), round((1 - low) * gain))


def _bands_of(scene: Scene, view: View) -> list[int]:
    named: dict[str, list[int] | list[int | None]] = {
        "rgb": scene.rgb_bands,
        "nir": [scene.nir_band],
        "cir": [scene.nir_band, scene.red_band, scene.green_band],
    }
    return [band for band in view.bands or named.get(view.name, []) if band is not None]


def _as_shown(values: np.ndarray, *, keep_hues: bool) -> np.ndarray:
    """A cube has no full white, so its usual range becomes 0 to 1."""
    step = step_for(values.shape[0], values.shape[1], 200)
    sample = values[::step, ::step]
    if keep_hues:
        low, high = robust_range(sample)
        ranges = np.array([(0 if high > 0 else low, high)], np.float32)
    else:
        ranges = np.array([robust_range(band) for band in np.moveaxis(sample, -1, 0)], np.float32)
    spans = ranges[:, 1] - ranges[:, 0]
    return (values - ranges[:, 0]) / np.where(spans > 0, spans, 1)
