"""The one way to read a sample's pixels, whatever its kind."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from datasets.formats.images import Picture, read_image
from datasets.imaging import bands as choose
from datasets.imaging.display import to_uint8
from datasets.imaging.planes import ALL, NIR, CubePlanes, ImagePlanes
from datasets.imaging.spec import CubeSettings, Kind, SceneSpec
from msod_site.errors import UserError


class Scene:
    """A sample on its one pixel grid. No file is opened until pixels are asked for.

    Bands count from 0. An RGB image has R, G, B and a pair R, G, B, NIR, as fractions of full
    white. A cube has its stored bands, calibrated by its settings and references.
    """

    def __init__(self, spec: SceneSpec, locate: Callable[[str], Path]) -> None:
        self.spec = spec
        self.kind = spec["kind"]
        self.height = spec["height"]
        self.width = spec["width"]
        self._locate = locate
        self._settings: CubeSettings
        if self.kind == "cube":
            self.band_count = spec["bands"]
            self._settings = spec.get("cube", {})
        elif self.kind == "pair":
            self.band_count = 4
            alignment = [None, None, None, spec.get("alignment")]
            self._settings = {"rgb_bands": [0, 1, 2], "nir_band": NIR, "band_alignment": alignment}
        else:
            self.band_count = 3
            self._settings = {"rgb_bands": [0, 1, 2]}
        settings, count = self._settings, self.band_count
        self.wavelengths_nm = list(settings.get("wavelengths_nm") or [None] * count)
        self.good_bands = choose.good_bands(settings, count)
        true_colour = choose.true_colour_bands(settings, count)
        self.has_true_colour = true_colour is not None
        self.rgb_bands = true_colour or choose.spread_bands(settings, count)
        self.red_band, self.green_band = choose.red_and_green_bands(settings, count)
        self.nir_band = choose.near_infrared_band(settings, count)
        self.has_nir = self.nir_band is not None

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], settings: CubeSettings) -> "Scene":
        """A cube that is not stored. `arrays` has the slots `cube` and perhaps `dark`, `white`."""
        bands, height, width = arrays["cube"].shape
        spec = SceneSpec(
            kind="cube", height=height, width=width, bands=bands, files={}, cube=settings
        )
        scene = cls(spec, Path)
        scene._planes = CubePlanes(arrays, settings)
        return scene

    @classmethod
    def from_views(cls, views: dict[str, np.ndarray]) -> "Scene":
        """An image or a pair that is not stored. `views` has uint8 `rgb` and perhaps `nir`."""
        pictures = {slot: Picture(np.atleast_3d(view), 255, 1) for slot, view in views.items()}
        height, width = views["rgb"].shape[:2]
        kind: Kind = "pair" if "nir" in views else "rgb"
        spec = SceneSpec(kind=kind, height=height, width=width, bands=2 + len(views), files={})
        return cls.from_pictures(spec, pictures)

    @classmethod
    def from_pictures(cls, spec: SceneSpec, pictures: dict[str, Picture]) -> "Scene":
        """An image or a pair that is decoded already, by the slots of the spec's files."""
        scene = cls(spec, Path)
        scene._planes = ImagePlanes(list(pictures), pictures.__getitem__)
        return scene

    @cached_property
    def _planes(self) -> ImagePlanes | CubePlanes:
        # Not `self`, whose cycle would keep the pixels until a full garbage collection.
        files, locate = self.spec["files"], self._locate
        if self.kind != "cube":
            return ImagePlanes(list(files), lambda slot: read_image(locate(files[slot])))
        arrays: dict[str, np.ndarray] = {
            slot: np.load(locate(files[slot]), mmap_mode="r", allow_pickle=False)
            for slot in ("cube", "dark", "white")
            if slot in files
        }
        return CubePlanes(arrays, self._settings)

    def rgb(self, step: int = 1) -> np.ndarray:
        """uint8 (rows, columns, 3): true colour, or three spread bands where there is none."""
        if isinstance(self._planes, ImagePlanes):
            return np.ascontiguousarray(self._planes.rgb()[::step, ::step])
        if not self.has_true_colour:
            return np.dstack([self.levels(band, step) for band in self.rgb_bands])
        # One range from zero for all three keeps the hues, and lets gains change them.
        low, high = self._planes.display_range(self.rgb_bands)
        low = 0 if high > 0 else low
        return cv2.merge([to_uint8(self.band(band, step), low, high) for band in self.rgb_bands])

    def quick_rgb(self, side: int) -> np.ndarray:
        """`rgb` of a stored image or pair, perhaps reduced, but not below `side`."""
        files = self.spec["files"]
        planes = ImagePlanes(list(files), lambda slot: read_image(self._locate(files[slot]), side))
        return planes.rgb()

    def nir(self, step: int = 1) -> np.ndarray | None:
        """uint8 (rows, columns), aligned. Black where the NIR view does not reach."""
        return None if self.nir_band is None else self.levels(self.nir_band, step)

    def levels(self, index: int, step: int = 1) -> np.ndarray:
        """uint8 (rows, columns): one aligned band as it is shown."""
        self.check_band(index)
        if isinstance(self._planes, ImagePlanes) and self._on_grid(index):
            return np.ascontiguousarray(self._planes.levels(index)[::step, ::step])
        return to_uint8(self.band(index, step), *self._planes.display_range([index]))

    def unaligned(self, band_index: int) -> np.ndarray:
        """uint8: one band on its own grid, which for a pair's NIR may have another size."""
        self.check_band(band_index)
        return self._planes.levels(band_index)

    def band(self, index: int, step: int = 1) -> np.ndarray:
        """float32 (rows, columns) of every `step`-th pixel, NaN where nothing was measured."""
        return self._window(index, slice(None, None, step), slice(None, None, step))

    def bands(
        self, indices: Sequence[int] | None = None, step: int = 1, *, rows: slice = ALL
    ) -> np.ndarray:
        """float32 (rows, columns, bands). For a large cube, take some `rows` at a time."""
        rows = slice(rows.start, rows.stop, step)
        return np.moveaxis(self._windows(indices, rows, slice(None, None, step)), 0, -1)

    def spectrum(self, row: int, column: int) -> np.ndarray:
        """float32 (bands,). Bad bands are NaN, like no-data."""
        if not (0 <= row < self.height and 0 <= column < self.width):
            raise UserError(f"Row {row}, column {column} is outside the image.")
        values = np.full(self.band_count, np.nan, np.float32)
        pixel = self._windows(self.good_bands, slice(row, row + 1), slice(column, column + 1))
        values[self.good_bands] = pixel[:, 0, 0]
        return values

    def check_band(self, index: int) -> None:
        if not 0 <= index < self.band_count:
            raise UserError(f"There is no band {index}: they run from 0 to {self.band_count - 1}.")

    def _matrix(self, index: int) -> np.ndarray | None:
        alignment = self._settings.get("band_alignment")
        return np.array(alignment[index], float) if alignment and alignment[index] else None

    def _on_grid(self, index: int) -> bool:
        same_size = self._planes.shape(index) == (self.height, self.width)
        return same_size and self._matrix(index) is None

    def _windows(self, indices: Sequence[int] | None, rows: slice, columns: slice) -> np.ndarray:
        indices = range(self.band_count) if indices is None else indices
        for index in indices:
            self.check_band(index)
        if all(map(self._on_grid, indices)):
            return self._planes.read(indices, rows, columns)
        return np.stack([self._window(index, rows, columns) for index in indices])

    def _window(self, index: int, rows: slice, columns: slice) -> np.ndarray:
        self.check_band(index)
        if self._on_grid(index):
            return self._planes.read([index], rows, columns)[0]
        matrix = self._matrix(index)
        if matrix is not None:
            return self._warp(index, matrix, range(self.height)[rows], range(self.width)[columns])
        own = self._planes.read([index])[0]
        method = cv2.INTER_AREA if own.size > self.height * self.width else cv2.INTER_LINEAR
        return cv2.resize(own, (self.width, self.height), interpolation=method)[rows, columns]

    def _warp(self, index: int, matrix: np.ndarray, rows: range, columns: range) -> np.ndarray:
        """Sample a band through its alignment, reading only the part that the window covers."""
        size = len(columns), len(rows)
        matrix = matrix @ [[columns.step, 0, columns.start], [0, rows.step, rows.start], [0, 0, 1]]
        left, top, right, bottom = _covered(matrix, size, self._planes.shape(index))
        own = self._planes.read([index], slice(top, bottom), slice(left, right))[0]
        matrix = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ matrix
        inverse = cv2.WARP_INVERSE_MAP
        # A NaN border would bleed into the last real pixels, so coverage is warped separately.
        values = cv2.warpPerspective(
            own, matrix, size, flags=cv2.INTER_LINEAR | inverse, borderMode=cv2.BORDER_REPLICATE
        )
        seen = cv2.warpPerspective(
            np.ones(own.shape, np.uint8), matrix, size, flags=cv2.INTER_NEAREST | inverse
        )
        values[seen == 0] = np.nan
        return values


def _covered(matrix: np.ndarray, size: tuple[int, int], shape: tuple[int, ...]) -> list[int]:
    """Left, top, right, bottom of the pixels that a window's image needs. Never empty."""
    corners = matrix @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]]
    limit = np.array([shape[1], shape[0]])
    if corners[2].min() * corners[2].max() <= 0:  # the horizon crosses the window
        return [0, 0, *map(int, limit)]
    points = corners[:2] / corners[2]
    first = np.clip(np.floor(points.min(axis=1)) - 1, 0, limit - 1)
    last = np.clip(np.ceil(points.max(axis=1)) + 2, first + 1, limit)
    return [int(value) for value in (*first, *last)]
