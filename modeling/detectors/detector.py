"""Runs any detector, in any of its forms, on a scene or on plain arrays."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from datasets.imaging.scene import Scene
from modeling.detectors import stored
from modeling.detectors.catalogue import FORMS, info_of
from modeling.detectors.features import (
    colour_view,
    has_extra_bands,
    infrared_view,
    scene_of,
    spectral_features,
)
from modeling.detectors.maps import is_flat, resized, to_levels
from msod_site.errors import UserError

Algorithm = Callable[[np.ndarray], np.ndarray]
"""From uint8 RGB, or from the seven spectral planes, to float32 (rows, columns) in 0..1."""


@dataclass(frozen=True)
class Detector:
    name: str
    form: str
    label: str
    """As a table names it, without the form. An unfitted variant has its own name."""
    algorithms: Mapping[str, Algorithm]
    """By form."""

    def form_for(self, scene: Scene) -> str:
        """The form that `predict` will use. Raises `UserError` if the scene can't give it."""
        return choose_form(scene, self.form, self.algorithms, self.label)

    def predict(self, scene: Scene) -> np.ndarray:
        """A uint8 (rows, columns) map on the scene's grid."""
        return to_levels(self.saliency(scene))

    def saliency(self, scene: Scene) -> np.ndarray:
        """float32 (rows, columns) in 0..1."""
        return self.read(scene)()

    def read(self, scene: Scene) -> Callable[[], np.ndarray]:
        """Read the scene, and return the rest of `saliency`, which any thread may run later."""
        form = self.form_for(scene)
        if form in ("spectral", "control"):
            planes = spectral_features(scene, control=form == "control").planes
            return partial(_of_planes, self.algorithms[form], planes, (scene.height, scene.width))
        views = [colour_view(scene), *([infrared_view(scene)] if form == "rgbn" else [])]
        return partial(_of_views, self.algorithms[form], views)


def choose_form(scene: Scene, form: str, forms: Collection[str], label: str) -> str:
    """`Detector.form_for`, for a caller that has not loaded the algorithm."""
    possible = {"rgbn": scene.has_nir, "spectral": has_extra_bands(scene)}
    if form == "auto":
        return next((each for each in forms if possible.get(each)), "rgb")
    if not possible.get(form, True):
        needs = "a NIR view or band" if form == "rgbn" else "more than three bands"
        raise UserError(
            f"The {FORMS[form]} form of {label} needs {needs}, which this sample lacks. "
            "Choose the RGB form."
        )
    return form


def _of_planes(algorithm: Algorithm, planes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return resized(algorithm(planes) if planes.any() else planes[0], shape)


def _of_views(algorithm: Algorithm, views: list[np.ndarray]) -> np.ndarray:
    """Song's RGBN is the mean of two separate runs. Nothing stands out in a flat view."""
    maps = [np.zeros(view.shape[:2], "f4") if is_flat(view) else algorithm(view) for view in views]
    return maps[0] if len(maps) == 1 else (maps[0] + maps[1]) / 2


def load_detector(name: str, form: str = "auto", fitted: Path | None = None) -> Detector:
    """`form` is one of the detector's, or "auto" to use the extra bands where a scene has them.

    `fitted` is a file from `fit_detector`. Without one, LRK and LDS run their unfitted variants.
    """
    return _detector(name, form, stored.load(fitted) if fitted else None)


def load_fitted(path: Path, form: str = "auto") -> Detector:
    """Whichever detector a file from `fit_detector` holds."""
    fitted = stored.load(path)
    return _detector(fitted.name, form, fitted)


def _detector(name: str, form: str, fitted: stored.Fitted | None) -> Detector:
    info = info_of(name)
    if form not in ("auto", *info.forms):
        raise UserError(f"{info.label} has no form “{form}”. It has: {', '.join(info.forms)}.")
    if fitted and (fitted.name != name or not info.fittable):
        raise UserError(f"That file was fitted for “{fitted.name}”, so {info.label} can't use it.")
    if not fitted and info.needs_fitting:
        raise UserError(f"{info.label} is a trained network. Train it, and name the result.")
    # Imported on demand: some load numba, SciPy or torch.
    module = import_module(f"modeling.detectors.{name}")
    algorithms = {
        each: module.saliency if each in ("rgb", "rgbn") else module.spectral_saliency
        for each in info.forms
    }
    if not fitted:
        return Detector(name, form, info.unfitted or info.label, algorithms)
    models = module.restore(fitted)
    if form not in ("auto", *models):
        raise UserError(
            f"This {info.label} was not fitted in its {FORMS[form]} form. "
            "Fit it on samples that have more than three bands."
        )
    algorithms = {each: partial(algorithms[each], model=models[each]) for each in models}
    return Detector(name, form, info.label, algorithms)


def detect(
    name: str,
    rgb: np.ndarray,
    *,
    nir: np.ndarray | None = None,
    form: str = "auto",
    fitted: Path | None = None,
) -> np.ndarray:
    """A float32 (rows, columns) map in 0..1, of uint8 arrays: RGB or grey, and perhaps NIR.

    For a cube, pass `Scene.from_arrays(...)` to `load_detector(name).saliency`.
    """
    return load_detector(name, form, fitted).saliency(scene_of(rgb, nir))
