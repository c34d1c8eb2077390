"""Aligning a whole scene: a pair's NIR to its RGB, or a cube's bands to one of them."""

import numpy as np

from datasets.imaging import alignment
from datasets.imaging.alignment import Alignment
from datasets.imaging.planes import NIR
from datasets.imaging.scene import Scene
from msod_site.errors import UserError

MOST_BANDS = 64


def stored_matrices(scene: Scene) -> dict[int, list[list[float]]]:
    if "alignment" in scene.spec:
        return {NIR: scene.spec["alignment"]}
    stored = scene.spec.get("cube", {}).get("band_alignment", [])
    return {band: matrix for band, matrix in enumerate(stored) if matrix}


def fixed_band(scene: Scene) -> int:
    """The band of a cube that defines its grid: green, unless another was kept fixed before."""
    moved = stored_matrices(scene)
    return next(
        band for band in [scene.rgb_bands[1], *range(scene.band_count)] if band not in moved
    )


def movable_bands(scene: Scene) -> list[int]:
    if scene.kind != "cube":
        return [NIR] if scene.has_nir else []
    return [band for band in scene.good_bands if band != fixed_band(scene)]


def reference(scene: Scene) -> np.ndarray:
    return scene.unaligned(fixed_band(scene)) if scene.kind == "cube" else scene.rgb()


def own_shape(scene: Scene, band: int) -> tuple[int, ...]:
    return (scene.height, scene.width) if scene.kind == "cube" else scene.unaligned(band).shape


def layout(scene: Scene) -> tuple[object, ...]:
    """Equal for scenes that could share one rig's transforms."""
    bands = tuple(movable_bands(scene))
    return scene.kind, scene.height, scene.width, bands, bands and own_shape(scene, bands[0])


def estimate_bands(scene: Scene, *, for_rig: bool = False) -> dict[int, Alignment]:
    bands = movable_bands(scene)
    if len(bands) > MOST_BANDS:
        raise UserError(
            f"A cube has {scene.band_count} bands. Up to {MOST_BANDS} can be aligned; a sensor "
            "with more has one lens."
        )
    fixed, stored = reference(scene), stored_matrices(scene)
    perspective = for_rig or scene.kind == "cube"
    found = {}
    for band in bands:
        found[band] = alignment.estimate(fixed, scene.unaligned(band), perspective=perspective)
        if band in stored and not found[band].confident:
            # A view on its side is beyond the search, but not once the stored turn is applied.
            rest = alignment.estimate(fixed, scene.levels(band), perspective=perspective)
            found[band] = Alignment(np.array(stored[band]) @ rest.matrix, rest.confident)
    return found


def combine_bands(scene: Scene, estimates: list[dict[int, Alignment]]) -> dict[int, Alignment]:
    shape = scene.height, scene.width
    return {
        band: alignment.combine([found[band] for found in estimates], shape)
        for band in movable_bands(scene)
    }


def largest_shift(scene: Scene, found: dict[int, Alignment]) -> float:
    shape = scene.height, scene.width
    shifts = [
        alignment.largest_shift(one.matrix, shape, own_shape(scene, band))
        for band, one in found.items()
    ]
    return max(shifts, default=0.0)


def check_bands(scene: Scene) -> str:
    """`alignment.check` on up to eight of a cube's bands. One that is off is enough."""
    bands, fixed = movable_bands(scene), reference(scene)
    found = [
        alignment.check(fixed, scene.unaligned(band)) for band in bands[:: len(bands) // 9 + 1]
    ]
    return next((state for state in ("off", "aligned") if state in found), "unsure")
