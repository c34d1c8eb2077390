"""What it takes to turn a sample's stored files into pixels on one grid.

A spec is plain JSON. It enters version hashes and cache keys, so it holds no file names, database
ids or dates, and a key is left out rather than set to its default.
"""

import hashlib
import json
from typing import Literal, NotRequired, TypedDict

Kind = Literal["rgb", "pair", "cube"]
Matrix = list[list[float]]
"""3x3. Takes (x, y, 1) on the sample's grid to the same point in another view or band."""


class CubeSettings(TypedDict, total=False):
    """How a cube's raw values are read. Bands count from 0, in stored order."""

    wavelengths_nm: list[float | None]
    rgb_bands: list[int]
    nir_band: int
    scale: float  # a raw value times this is the physical value
    no_data: float
    bad_bands: list[int]
    gains: list[float]
    offsets: list[float]  # added last, after scale and gains, as GeoTIFF defines them
    band_alignment: list[Matrix | None]


class SceneSpec(TypedDict):
    kind: Kind
    height: int
    width: int
    bands: int
    files: dict[str, str]
    """SHA-256 by slot.

    `rgb` and `nir` are image files as they were saved, and `rgbn` is one four-band image. `cube`,
    `dark` and `white` are .npy arrays of shape (bands, rows, columns).
    """
    alignment: NotRequired[Matrix]
    """RGB x, y to NIR x, y, both upright. Without it, NIR is stretched over the RGB grid."""
    cube: NotRequired[CubeSettings]


def canonical_hash(value: object) -> str:
    """SHA-256 of a JSON value that does not depend on key order."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(text.encode()).hexdigest()
