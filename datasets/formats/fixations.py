"""Fixations on one image, and the CSV in which they are stored and exported."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

COLUMNS = ("observer", "x", "y", "start_ms", "duration_ms")


@dataclass(frozen=True)
class Fixations:
    """Parallel arrays. Pixel (row, column) covers column <= x < column + 1, and y likewise."""

    observer: np.ndarray
    """Pseudonyms, as text."""
    x: np.ndarray
    y: np.ndarray
    start_ms: np.ndarray
    """From the onset of the image."""
    duration_ms: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(*(getattr(self, name)[chosen] for name in COLUMNS))

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns, to index an image with."""
        return self.y.astype(np.intp), self.x.astype(np.intp)

    def inside(self, shape: tuple[int, int]) -> np.ndarray:
        """Which of them fall on an image of this height and width."""
        return (self.x >= 0) & (self.x < shape[1]) & (self.y >= 0) & (self.y < shape[0])

    def density(self, shape: tuple[int, int], sigma: float) -> np.ndarray:
        """Duration-weighted and blurred by `sigma` pixels: float32 that sums to 1, or all 0."""
        # Few rows and columns hold a fixation, so blurring is two thin matrix products.
        (rows, row), (columns, column) = (np.unique(p, return_inverse=True) for p in self.pixels())
        dwell = np.zeros((len(rows), len(columns)), np.float32)
        np.add.at(dwell, (row, column), self.duration_ms / (self.duration_ms.sum() or 1))
        down, across = bells(rows, shape[0], sigma), bells(columns, shape[1], sigma)
        dwell /= down.sum(1) @ dwell @ across.sum(1) or 1
        return down.T @ (dwell @ across)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in COLUMNS))


def bells(centres: np.ndarray, length: int, sigma: float) -> np.ndarray:
    """A row for each whole-numbered centre: a Gaussian of height 1, cut at four sigmas."""
    offsets = np.arange(length)
    bell = np.where(offsets <= 4 * sigma + 0.5, np.exp(-0.5 * (offsets / sigma) ** 2), 0)
    return bell.astype(np.float32)[np.abs(offsets - centres[:, None])]


def encode_fixations(fixations: Fixations) -> bytes:
    """The same bytes for the same fixations, in whatever order they come."""
    numbers = np.column_stack([getattr(fixations, name) for name in COLUMNS[1:]])
    # Down, so that a point just inside the last pixel stays in the image.
    numbers = np.floor(np.round(numbers * 100, 6)) / 100
    rows = zip(fixations.observer.tolist(), *numbers.T.tolist(), strict=True)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([COLUMNS, *sorted(rows, key=lambda row: (row[0], row[3], row))])
    return text.getvalue().encode()


def decode_fixations(data: bytes) -> Fixations:
    rows = list(csv.reader(io.StringIO(data.decode())))[1:]
    numbers = np.array([row[1:] for row in rows], float).reshape(-1, 4)
    return Fixations(np.array([row[0] for row in rows], str), *numbers.T)
