"""What two views of a scene share whatever their wavelengths: where edges are and how they run."""

import cv2
import numpy as np

from datasets.imaging.alignment.geometry import Shape, stretch, zoom_of

SMALLEST = 32  # a view with a shorter side has too little to compare


def fitted(shape: Shape, side: float) -> tuple[int, int]:
    """A shape reduced, never enlarged, so that it has the area of a 4:3 frame `side` wide."""
    scale = min(1, side * (0.75 / (shape[0] * shape[1])) ** 0.5)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def grey(image: np.ndarray, shape: Shape) -> np.ndarray:
    """An image as float32 grey, stretched to a shape."""
    if image.ndim == 3 and image.shape[2] == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    how = cv2.INTER_AREA if image.shape[1] > shape[1] else cv2.INTER_LINEAR
    return cv2.resize(image.astype(np.float32), (shape[1], shape[0]), interpolation=how)


def glance(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Like `grey`, but reads only a sample of the pixels, so a large image costs little more."""
    doubled = (2 * shape[1], 2 * shape[0])
    if image.ndim == 3 and image.shape[2] == 3 and image.shape[1] < 2 * doubled[0]:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)  # One channel is quicker to resize.
    if image.shape[1] > shape[1] and image.shape[1::-1] != doubled:
        image = cv2.resize(image, doubled)
    return grey(image, shape)


def edge_field(image: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """Edge direction at each pixel of a grey image, as (rows, columns, 2) float32.

    The gradient's angle is doubled, so an edge that runs dark to light in one view equals one that
    runs light to dark in the other. Its length is measured against the neighbourhood, so faint
    edges count like strong ones, and the local mean is removed, so that two unrelated scenes don't
    agree merely because both are mostly horizontal.
    """
    smooth = cv2.GaussianBlur(image, (5, 5), 0.7)
    across = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, ksize=1)
    down = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, ksize=1)
    if inside is not None:
        across, down = across * inside, down * inside
    across2, down2 = across * across, down * down
    energy = across2 + down2
    energy += cv2.blur(energy, (9, 9)) + 0.3
    field = cv2.merge([(across2 - down2) / energy, 2 * across * down / energy])
    return field - cv2.blur(field, (15, 15))


def warp(image: np.ndarray, matrix: np.ndarray, shape: Shape) -> np.ndarray:
    """The moving view on the reference grid, and zero beyond its frame."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, matrix, (shape[1], shape[0]), flags=flags)


def similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Correlation of two edge fields, times the root of their area: a measure of evidence."""
    norm = cv2.norm(first) * cv2.norm(second)
    return float((first * second).sum() / (norm + 1e-3) * (first.size / 2) ** 0.5)


class View:
    """One image in grey, reduced to a working size, with its edge field at any smaller one."""

    def __init__(self, image: np.ndarray, side: int) -> None:
        self.shape = fitted(image.shape, side)
        self.grey = grey(image, self.shape)
        self._content = _content(self.grey)
        self._fields: dict[tuple[int, ...], np.ndarray] = {}

    def field(self, shape: Shape) -> np.ndarray:
        if (key := tuple(shape)) not in self._fields:
            self._fields[key] = _within(grey(self.grey, shape), grey(self._content, shape))
        return self._fields[key]

    def shape_at(self, zoom: float) -> list[int]:
        return [max(2, round(size / zoom)) for size in self.shape]

    def field_through(self, matrix: np.ndarray, shape: Shape) -> np.ndarray:
        """The field on another grid, whose x, y the matrix takes to this view's."""
        own = self.shape_at(max(1, zoom_of(matrix)))
        laid = warp(grey(self.grey, own), stretch(self.shape, own) @ matrix, shape)
        inside = warp(self._content, stretch(self.shape, self._content.shape) @ matrix, shape)
        return _within(laid, inside)


def _content(image: np.ndarray) -> np.ndarray:
    """1 where there is picture, 0 on the black fill that an earlier warp left around it."""
    lit = cv2.medianBlur((image > 3).astype(np.uint8), 5)
    outlines, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    content = np.zeros_like(lit)
    if outlines:
        cv2.fillConvexPoly(content, cv2.convexHull(np.vstack(outlines)), 1)
    # A small lit part is an object on black, whose outline is worth keeping.
    return content.astype(np.float32) if content.mean() > 0.4 else np.ones_like(image)


def _within(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The edge field, without the false edge where the picture ends."""
    return edge_field(image, cv2.erode((inside > 0.99).astype(np.uint8), np.ones((5, 5), np.uint8)))
