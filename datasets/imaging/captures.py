"""From files to a scene's spec: the decisions that import and `predict` share."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from datasets.formats.cubes import Cube
from datasets.formats.images import Picture, upright
from datasets.imaging import alignment
from datasets.imaging.display import shrink
from datasets.imaging.planes import NIR, ImagePlanes
from datasets.imaging.spec import CubeSettings, SceneSpec

_INVERSE_ORIENTATION = {6: 8, 8: 6}


@dataclass(frozen=True)
class Views:
    """An RGB image or a pair, decoded."""

    spec: SceneSpec
    rgb: np.ndarray
    nir: np.ndarray | None
    """Turned to match `rgb`, but on its own grid."""
    orientation: int
    """The RGB file's EXIF orientation."""


def join_views(pictures: dict[str, Picture], hashes: dict[str, str]) -> Views:
    """Both take the keys `rgb` and perhaps `nir`. The upright RGB view is the sample's grid."""
    colour = pictures["rgb"]
    if "nir" not in pictures and colour.pixels.shape[2] == 4:
        pictures, hashes = {"rgbn": colour}, {"rgbn": hashes["rgb"]}
    planes = ImagePlanes(list(pictures), pictures.__getitem__)
    rgb, nir = planes.rgb(), None if list(pictures) == ["rgb"] else planes.levels(NIR)
    spec = SceneSpec(
        kind="rgb" if nir is None else "pair",
        height=rgb.shape[0],
        width=rgb.shape[1],
        bands=3 if nir is None else 4,
        files=hashes,
    )
    if nir is not None and "nir" in pictures:
        turn = _missing_turn(rgb, nir, colour.orientation, pictures["nir"].orientation)
        if turn != 1:
            spec["alignment"] = alignment.orientation_matrix(turn, rgb.shape, nir.shape).tolist()
            nir = upright(nir, turn)
    return Views(spec, rgb, nir, colour.orientation)


def _missing_turn(rgb: np.ndarray, nir: np.ndarray, rgb_says: int, nir_says: int) -> int:
    """If one view alone has an EXIF rotation, the other may be upright or as the sensor saw it."""
    if (rgb_says == 1) == (nir_says == 1):
        return 1
    turn = rgb_says if nir_says == 1 else _INVERSE_ORIENTATION.get(nir_says, nir_says)
    return alignment.best_orientation(rgb, nir, [turn, 1])


def upright_mask(labels: np.ndarray, rgb: np.ndarray, orientation: int) -> np.ndarray:
    """Some tools draw on a photograph as it is shown, and some on its pixels as they are stored.

    The size tells which. Where it can't, the mask's outline must lie on the picture's edges.
    """
    if orientation == 1:
        return labels
    turned = upright(labels, orientation)
    if turned.shape != labels.shape:
        return turned if turned.shape == rgb.shape[:2] else labels
    grey = cv2.cvtColor(shrink(rgb, 256), cv2.COLOR_RGB2GRAY)
    ring = np.ones((3, 3), np.uint8)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, ring)

    def fit(candidate: np.ndarray) -> float:
        small = cv2.resize(candidate, grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
        return cv2.mean(edges, cv2.morphologyEx(small, cv2.MORPH_GRADIENT, ring))[0]

    return turned if fit(turned) > 1.2 * fit(labels) else labels


def cube_spec(cube: Cube, settings: CubeSettings, files: dict[str, str]) -> SceneSpec:
    spec = SceneSpec(
        kind="cube", height=cube.height, width=cube.width, bands=cube.bands, files=files
    )
    if settings:
        spec["cube"] = settings
    return spec


def write_arrays(arrays: dict[str, Cube], folder: Path) -> dict[str, Path]:
    """A cube and its references, by slot, as the files that a scene memory-maps."""
    paths = {slot: folder / f"{slot}.npy" for slot in arrays}
    for slot, array in arrays.items():
        array.write_bsq(paths[slot])
    return paths
