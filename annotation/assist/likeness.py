"""How alike two pixels are across every band: what the wand and the superpixels go by.

Each pixel becomes a vector, and likeness is the distance between two of them. On a cube that is
the spectrum at unit length, so distance measures the spectral angle and ignores shading. On a pair
RGB and NIR weigh the same, each stretched to its own contrast unless that contrast is only noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from annotation.assist.signal import measure
from datasets.imaging.scene import Scene

UNREACHABLE = 255
"""The tolerance of a pixel that has no band in common with the one it is compared with."""
_BLOCK_VALUES = 2**20
_FEWEST_FOR_ANGLES = 3
_FARTHEST = 2**0.5
"""Between spectra at right angles."""
_PER_CONTRAST = 0.5
"""Brightness varies more within an object than angle does, and one tolerance should suit both."""


@dataclass(frozen=True)
class Space:
    scene: Scene
    weights: np.ndarray | None
    """float32 per good band, or None to compare by angle."""

    def vectors(self, rows: slice, step: int = 1) -> np.ndarray:
        """float32 (rows, columns, bands), NaN where nothing was measured."""
        values = self.scene.bands(self.scene.good_bands, step, rows=rows)
        if self.weights is not None:
            values *= self.weights
            return values
        known = np.where(np.isfinite(values), values, 0)
        lengths = np.sqrt(np.einsum("...b,...b->...", known, known))
        values /= np.where(lengths > 0, lengths, 1)[..., None]
        return values

    def blocks(self, step: int = 1) -> Iterator[np.ndarray]:
        """`vectors` from top to bottom, since a whole cube may not fit in memory."""
        scene = self.scene
        rows = step * max(1, _BLOCK_VALUES * step // (scene.width * len(scene.good_bands)))
        for top in range(0, scene.height, rows):
            yield self.vectors(slice(top, top + rows), step)


@lru_cache(maxsize=4)
def space_of(scene: Scene) -> Space:
    bands = scene.good_bands
    if scene.kind == "cube" and len(bands) >= _FEWEST_FOR_ANGLES:
        return Space(scene, None)
    weights: list[float] = []
    for view in [bands[:3], bands[3:]] if scene.kind == "pair" else [bands]:
        signal = measure(scene.bands(view))
        contrast = (signal.high - signal.low) * max(signal.noisiness, 1) or 1
        weights += [_PER_CONTRAST / (contrast * len(view) ** 0.5)] * len(view)
    return Space(scene, np.array(weights, np.float32))


def tolerance_for(distance: np.ndarray) -> np.ndarray:
    """uint8, 0 to 100. The root of distance, which gives small differences fine steps."""
    return np.rint(100 * np.sqrt(np.minimum(distance / _FARTHEST, 1))).astype(np.uint8)


def tolerances_from(scene: Scene, row: int, column: int) -> np.ndarray:
    """uint8 (rows, columns): the least tolerance at which each pixel is like the one given."""
    space = space_of(scene)
    seed = space.vectors(slice(row, row + 1))[0, column]
    parts = []
    for block in space.blocks():
        block -= seed
        squares = np.einsum("...b,...b->...", block, block)
        gaps = np.isnan(squares)
        known = block[gaps]
        squares[gaps] = np.nansum(known * known, axis=-1)
        part = tolerance_for(np.sqrt(squares))
        part[gaps] = np.where(np.isnan(known).all(axis=-1), UNREACHABLE, part[gaps])
        parts.append(part)
    return np.concatenate(parts)
