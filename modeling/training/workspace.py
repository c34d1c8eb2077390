"""Where a run keeps what is too large for memory."""

import tempfile
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from msod_site.reporting import Reporter

Fetch = Callable[[str, Callable[[], bytes]], bytes]
"""A cache: the bytes for a key, made by the function if they are missing."""


def uncached(key: str, make: Callable[[], bytes]) -> bytes:
    return make()


@dataclass(frozen=True)
class Workspace:
    folder: Path
    """The run's own scratch folder, which receives the model file."""
    reporter: Reporter = field(default_factory=Reporter)
    cache: Fetch = uncached
    """Keeps a frozen backbone's features for later runs."""

    @property
    def model_file(self) -> Path:
        return self.folder / "model.safetensors"


class Shelf:
    """Arrays in one nameless file, which vanishes with the process however that ends.

    The shared cache won't do for a run's working set: it may be smaller, or be emptied midway.
    """

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: dict[Hashable, tuple[int, tuple[int, ...], np.dtype]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places

    def __setitem__(self, key: Hashable, array: np.ndarray) -> None:
        self._places[key] = self._file.seek(0, 2), array.shape, array.dtype
        self._file.write(array.tobytes())

    def __getitem__(self, key: Hashable) -> np.ndarray:
        offset, shape, dtype = self._places[key]
        array = np.empty(shape, dtype)
        self._file.seek(offset)
        self._file.readinto(array.data)
        return array
