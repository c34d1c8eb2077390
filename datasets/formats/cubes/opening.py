"""Open a cube that was found, and look at it before it is stored."""

import math
from pathlib import Path

import numpy as np

from datasets.formats import limits
from datasets.formats.cubes.band_files import open_band_files
from datasets.formats.cubes.cube import Cube
from datasets.formats.cubes.envi import open_envi
from datasets.formats.cubes.source import CubeSource
from datasets.formats.cubes.variables import open_variables, read_plane
from datasets.formats.masks import labels_from_array
from datasets.formats.refusals import naming, refusing_damage
from datasets.imaging.display import step_for
from datasets.imaging.scene import Scene
from datasets.imaging.spec import CubeSettings
from msod_site.errors import UserError

_PREVIEW_VALUES = 2**25


def open_cube(
    root: Path, source: CubeSource, *, band_axis: int | None = None, variable: str | None = None
) -> Cube:
    """Use it in a `with` block. The options matter only where the file leaves a choice."""
    with refusing_damage("file"):
        return _open(root, source, band_axis, variable)


def open_references(root: Path, source: CubeSource, cube: Cube) -> dict[str, Cube]:
    """The cube's `dark` and `white` references, checked against it. They close when it does."""
    references = {}
    for slot, found in (("dark", source.dark), ("white", source.white)):
        if found is None:
            continue
        with naming(Path(found.files[0]).name):
            reference = open_cube(root, found, band_axis=cube.band_axis)
            references[slot] = cube.resources.enter_context(reference)
            if reference.bands != cube.bands:
                raise UserError(f"It has {reference.bands} bands, and the cube {cube.bands}.")
    return references


def preview_scene(
    cube: Cube,
    settings: CubeSettings | None = None,
    *,
    references: dict[str, Cube] | None = None,
    side: int = 256,
) -> Scene:
    """A small scene from a subsample of the cube, with `settings` in place of the file's."""
    values = cube.height * cube.width * cube.bands
    step = step_for(cube.height, cube.width, side)
    step = max(step, math.ceil(math.sqrt(values / _PREVIEW_VALUES)))
    arrays = {"cube": cube.read(step=step)}
    for slot, reference in (references or {}).items():
        arrays[slot] = reference.read(step=step)
    settings = (cube.settings if settings is None else settings).copy()
    if "band_alignment" in settings:
        zoom = np.diag([step, step, 1])
        settings["band_alignment"] = [
            matrix and (np.linalg.inv(zoom) @ matrix @ zoom).tolist()
            for matrix in settings["band_alignment"]
        ]
    return Scene.from_arrays(arrays, settings)


def _open(root: Path, source: CubeSource, band_axis: int | None, variable: str | None) -> Cube:
    data = [root / path for path in source.data]
    for path in data:
        limits.check_file_bytes(path.stat().st_size)
    if source.format == "envi":
        return open_envi(root / source.files[0], data[0] if data else None)
    if source.format == "bands":
        return open_band_files(data, source.missing)
    if source.format == "tiff":
        from datasets.formats.cubes.tiff import open_tiff_cube

        return open_tiff_cube(data[0], source.sidecars(root), band_axis)
    return open_variables(data[0], source.format, band_axis, variable)


def read_array_mask(root: Path, source: CubeSource) -> np.ndarray:
    """A mask that was saved as an array or in ENVI format, as uint8 labels."""
    with refusing_damage("file"):
        if source.format != "envi":
            return labels_from_array(read_plane(root / source.data[0], source.format))
        with _open(root, source, None, None) as cube:
            return labels_from_array(cube.read_band(0))
