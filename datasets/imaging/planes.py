"""A sample's bands on their own grids: calibrated, but not aligned. `Scene` builds on these."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from datasets.formats.images import Picture
from datasets.imaging.display import black_and_white, robust_range, step_for, to_uint8
from datasets.imaging.spec import CubeSettings

NIR = 3  # a pair's bands are R, G, B, NIR
ALL = slice(None)
_STATISTICS_SIDE = 200


class _Plane(NamedTuple):
    pixels: np.ndarray
    black: float
    white: float

    def fractions(self, rows: slice, columns: slice) -> np.ndarray:
        pixels = self.pixels[rows, columns]
        if self.black:
            pixels = np.subtract(pixels, self.black, dtype="f4")
        return np.divide(pixels, self.white - self.black, dtype="f4")

    def levels(self) -> np.ndarray:
        if self.pixels.dtype == np.uint8 and self.white == 255:
            return self.pixels.copy()  # callers may draw on it
        return to_uint8(self.pixels, self.black, self.white)


class ImagePlanes:
    """An RGB image or a pair. Values are fractions of full white, so that views compare."""

    def __init__(self, slots: Sequence[str], read: Callable[[str], Picture]) -> None:
        self._four_band = "rgbn" in slots
        self._read = read

    @cached_property
    def _colour(self) -> Picture:
        return self._read("rgbn" if self._four_band else "rgb")

    @cached_property
    def _infrared(self) -> _Plane:
        if self._four_band:
            return _Plane(self._colour.pixels[..., -1], 0, self._colour.white)
        picture = self._read("nir")
        pixels = picture.pixels
        if pixels.shape[2] != 3:
            return _Plane(pixels[..., -1], *black_and_white(pixels[..., -1], picture.white))
        # False colour: the usual thermal palettes get lighter as the scene gets warmer.
        if pixels.dtype != np.uint8:
            pixels = pixels.astype(np.float32)
        return _Plane(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 0, picture.white)

    def _plane(self, band: int) -> _Plane:
        if band == NIR:
            return self._infrared
        pixels = self._colour.pixels
        return _Plane(pixels[..., min(band, pixels.shape[2] - 1)], 0, self._colour.white)

    def shape(self, band: int) -> tuple[int, ...]:
        return self._plane(band).pixels.shape

    def read(self, bands: Sequence[int], rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        return np.stack([self._plane(band).fractions(rows, columns) for band in bands])

    def display_range(self, bands: Sequence[int]) -> tuple[float, float]:
        return 0.0, 1.0

    def rgb(self) -> np.ndarray:
        levels = _Plane(self._colour.pixels[..., :3], 0, self._colour.white).levels()
        return levels if levels.shape[2] == 3 else np.repeat(levels, 3, axis=2)

    def levels(self, band: int) -> np.ndarray:
        return self._plane(band).levels()


class CubePlanes:
    """A cube and its references, each (bands, rows, columns) and usually memory-mapped."""

    def __init__(self, arrays: dict[str, np.ndarray], settings: CubeSettings) -> None:
        self._arrays = arrays
        self._raw = arrays["cube"]
        self._settings = settings

    def shape(self, band: int) -> tuple[int, ...]:
        return self._raw.shape[1:]

    def read(self, bands: Sequence[int], rows: slice = ALL, columns: slice = ALL) -> np.ndarray:
        """(raw - dark) / (white - dark), or (raw - dark) x scale without a white; then gains."""
        bands = list(bands)
        values = self._measured(self._raw, bands, rows, columns)
        dark: np.ndarray | float = 0.0
        if "dark" in self._arrays:
            dark = self._reference("dark", bands, rows, columns)
            values -= dark
        if "white" in self._arrays:
            span = self._reference("white", bands, rows, columns) - dark
            values /= np.where(span > 0, span, np.nan)  # a dead element measures nothing
        elif "scale" in self._settings:
            values *= self._settings["scale"]
        if "gains" in self._settings:
            values *= np.array(self._settings["gains"], np.float32)[bands, None, None]
        if "offsets" in self._settings and len(self._arrays) == 1:  # references cancel them
            values += np.array(self._settings["offsets"], np.float32)[bands, None, None]
        return values

    def _measured(
        self, array: np.ndarray, bands: list[int], rows: slice, columns: slice
    ) -> np.ndarray:
        # A slice spares the copy that indexing by a list makes.
        chosen = slice(bands[0], bands[0] + 1) if len(bands) == 1 else bands
        raw = np.asarray(array[chosen, rows, columns])
        with np.errstate(over="ignore"):
            values = raw.astype(np.float32)
            # A dark frame may well be 0 where the scene's no-data value is 0.
            if "no_data" in self._settings and array is self._raw:
                values[raw == self._settings["no_data"]] = np.nan
        if raw.dtype.kind == "f":
            values[np.isinf(values)] = np.nan
        return values

    def _reference(self, slot: str, bands: list[int], rows: slice, columns: slice) -> np.ndarray:
        reference = self._arrays[slot]
        if reference.shape == self._raw.shape:
            return self._measured(reference, bands, rows, columns)
        # A push-broom reference is some lines of the same sensor row: one value per column.
        if reference.shape[2] == self._raw.shape[2]:
            return self._measured(reference, bands, ALL, columns).mean(axis=1, keepdims=True)
        return self._measured(reference, bands, ALL, ALL).mean(axis=(1, 2), keepdims=True)

    def display_range(self, bands: Sequence[int]) -> tuple[float, float]:
        """From one fixed subsample, so that a thumbnail looks like the full view."""
        height, width = self._raw.shape[1:]
        sparse = slice(None, None, step_for(height, width, _STATISTICS_SIDE))
        return robust_range(self.read(bands, sparse, sparse))

    def levels(self, band: int) -> np.ndarray:
        return to_uint8(self.read([band])[0], *self.display_range([band]))
