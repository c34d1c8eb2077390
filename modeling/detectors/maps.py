"""Scaling, resizing and colour, as every detector uses them. Shapes are (rows, columns)."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from modeling.training import examples

Shape = tuple[int, ...]
_STRIP_PIXELS = 2**15


def stretched(values: np.ndarray, noise: float = 0.0) -> np.ndarray:
    """Min-max scaling to float32 in 0..1. A range no wider than `noise` gives zeros.

    So does one that is only rounding error, which stretching would turn into a full-scale pattern.
    """
    low, high = float(values.min()), float(values.max())
    if high - low <= max(noise, 2e-6 * max(high, -low)):
        return np.zeros(values.shape, np.float32)
    scaled = (values - low).astype(np.float32, copy=False)
    scaled /= scaled.max()
    return scaled


def is_flat(image: np.ndarray) -> bool:
    """Whether a (rows, columns, ...) image has one colour only."""
    return bool((image[-1] == image[0, 0]).all() and (image == image[0, 0]).all())


def to_levels(saliency: np.ndarray) -> np.ndarray:
    """0..1 as uint8."""
    return cv2.convertScaleAbs(saliency, alpha=255)


def fractions(rgb: np.ndarray) -> np.ndarray:
    """uint8 as float32 in 0..1."""
    return np.multiply(rgb, np.float32(1 / 255), dtype=np.float32)


def lab(rgb: np.ndarray) -> np.ndarray:
    """float32 CIELab (D65) of sRGB, which is uint8 or float32 in 0..1. L* runs to 100."""
    if rgb.dtype != np.uint8:
        return cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    # In strips, since fresh memory for a second float image costs more than the conversion.
    colours, height = np.empty(rgb.shape, np.float32), _STRIP_PIXELS // rgb.shape[1] + 1
    for top in range(0, len(rgb), height):
        rows = slice(top, top + height)
        cv2.cvtColor(fractions(rgb[rows]), cv2.COLOR_RGB2Lab, colours[rows])
    return colours


def with_long_side(shape: Shape, side: float) -> Shape:
    return scaled_shape(shape, side / max(shape[:2]))


def within(shape: Shape, pixels: int) -> Shape:
    """The shape itself, or one like it with no more than about so many pixels."""
    return scaled_shape(shape, min(1, (pixels / (shape[0] * shape[1])) ** 0.5))


def scaled_shape(shape: Shape, scale: float) -> Shape:
    return tuple(max(1, int(length * scale + 0.5)) for length in shape[:2])


def at_least(shape: Shape, side: int) -> Shape:
    """Each side is raised on its own, so that a thin strip does not become a huge image."""
    return tuple(max(length, side) for length in shape[:2])


def resized(image: np.ndarray, shape: Shape) -> np.ndarray:
    return examples.resized(image, shape[0], shape[1])


def bilinear(image: np.ndarray, shape: Shape) -> np.ndarray:
    return cv2.resize(image, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR)


def bicubic(image: np.ndarray, shape: Shape) -> np.ndarray:
    """MATLAB's kind, antialiased when it shrinks, of a float32 plane or a uint8 image."""
    if image.shape[:2] == shape[:2]:
        return image
    return np.asarray(Image.fromarray(image).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def blurred(plane: np.ndarray, sigma: float, width: int = 0) -> np.ndarray:
    """A Gaussian blur with replicated borders. A `width` of 0 fits the kernel to `sigma`."""
    return cv2.GaussianBlur(plane, (width, width), sigma, borderType=cv2.BORDER_REPLICATE)


def region_means(labels: np.ndarray, planes: Sequence[np.ndarray]) -> np.ndarray:
    """float64 (planes, regions): each plane's mean over each label. An absent label gives 0."""
    flat = labels.ravel()
    sums = [np.bincount(flat, plane.ravel()) for plane in planes]
    return np.stack(sums) / np.maximum(np.bincount(flat), 1)


def positions(shape: Shape) -> list[np.ndarray]:
    """Each pixel's row and column, as fractions of the height and the width."""
    return list(np.meshgrid(*(np.arange(side) / side for side in shape[:2]), indexing="ij"))


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)): the Euclidean distances between rows."""
    return np.sqrt(sum(np.subtract.outer(x, y) ** 2 for x, y in zip(a.T, b.T, strict=True)))
