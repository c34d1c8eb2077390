"""What recipes train on, and how a scene becomes the two branches' views."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from datasets.imaging.scene import Scene
from msod_site.errors import UserError
from msod_site.reporting import Reporter


@dataclass(frozen=True)
class Example:
    """A sample whose pixels are read on demand, so that a long list of them costs no memory."""

    name: str
    scene: Callable[[], Scene]
    mask: Callable[[], np.ndarray] | None = None
    """None when there is no ground truth. That differs from an empty mask, which is an answer."""


@dataclass(frozen=True)
class Source:
    """The subsets that supervise a run."""

    train: Sequence[Example]
    validation: Sequence[Example] = ()

    def supervising(self, reporter: Reporter) -> tuple[list[Example], list[Example]]:
        """The samples of each subset that have ground truth."""
        train, validation = labelled(self.train), labelled(self.validation)
        if not train:
            lack = "ground truth" if self.train else "samples"
            raise UserError(f"The training subset has no {lack}.")
        reporter.log(f"Training on {len(train):,} samples, validating on {len(validation):,}.")
        if left_out := len(self.train) + len(self.validation) - len(train) - len(validation):
            reporter.log(f"Samples left out for lack of ground truth: {left_out:,}.")
        return train, validation


class View(NamedTuple):
    """What one branch sees of a scene."""

    image: np.ndarray
    """uint8 (rows, columns) or (rows, columns, 3)."""
    measured: np.ndarray | None = None
    """Boolean (rows, columns), if the view may not reach everywhere."""


def labelled(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.mask is not None]


def check_bands(scene: Scene, bands: Sequence[int]) -> None:
    """Refuse a cube that lacks a chosen band. `bands` count from 1."""
    if scene.kind != "cube":
        return
    for band in bands:
        if band > scene.band_count:
            raise UserError(f"The cube has {scene.band_count} bands, so there is no band {band}.")
        if band - 1 not in scene.good_bands:
            raise UserError(f"Band {band} of the cube is marked as bad.")


def has_second_view(scene: Scene, bands: Sequence[int] = ()) -> bool:
    return len(bands) == 4 if bands and scene.kind == "cube" else scene.has_nir


def first_view(scene: Scene, bands: Sequence[int] = ()) -> np.ndarray:
    """uint8 (rows, columns, 3): RGB, or the first three chosen bands of a cube."""
    if not bands or scene.kind != "cube":
        return scene.rgb()
    check_bands(scene, bands)
    return np.dstack([scene.levels(band - 1) for band in bands[:3]])


def second_view(scene: Scene, bands: Sequence[int] = ()) -> np.ndarray | None:
    """uint8 (rows, columns): NIR, or the fourth chosen band of a cube. None if there is neither."""
    if not bands or scene.kind != "cube":
        return scene.nir()
    check_bands(scene, bands)
    return scene.levels(bands[3] - 1) if len(bands) == 4 else None


def measured_second_view(scene: Scene, bands: Sequence[int] = ()) -> View | None:
    """The second view, and where it reaches: an aligned one seldom fills the frame."""
    image = second_view(scene, bands)
    band = bands[-1] - 1 if bands and scene.kind == "cube" else scene.nir_band
    if image is None or band is None:
        return None
    # What was not measured is shown as black.
    return View(image, None if image.all() else np.isfinite(scene.band(band)))


def views_in(scene: Scene, mode: str, bands: Sequence[int] = ()) -> list[View]:
    """The views that a test mode shows. With shared weights, RGB in both branches is one pass."""
    second = None if mode in ("rgb", "rgb2") else measured_second_view(scene, bands)
    if second is None and mode in ("rgbn", "nir"):
        raise UserError(f"The {mode.upper()} mode needs a NIR view, and this sample has none.")
    first = None if mode == "nir" else View(first_view(scene, bands))
    return [view for view in (first, second) if view]


def resized(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """By area along an axis that shrinks, and bilinearly along one that grows."""
    smaller = min(columns, image.shape[1]), min(rows, image.shape[0])
    if smaller != image.shape[1::-1]:
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return image if smaller == (columns, rows) else cv2.resize(image, (columns, rows))


def three_channels(view: np.ndarray) -> np.ndarray:
    return view if view.ndim == 3 else np.dstack([view] * 3)


def square(view: np.ndarray, side: int) -> np.ndarray:
    """uint8 (side, side, 3). One channel is repeated."""
    return three_channels(resized(view, side, side))
