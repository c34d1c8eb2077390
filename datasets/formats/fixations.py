"""Fixations on one image, and the CSV in which they are stored and exported."""

import csv
import io
from dataclasses import dataclass
from typing import Self

import cv2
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

    def density(self, shape: tuple[int, int], sigma: float) -> np.ndarray:
        """Duration-weighted and blurred by `sigma` pixels: float32 that sums to 1, or all 0."""
        dwell = np.zeros(shape, np.float32)
        np.add.at(dwell, self.pixels(), self.duration_ms)
        blurred = cv2.GaussianBlur(dwell, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
        return blurred / (blurred.sum() or 1)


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
