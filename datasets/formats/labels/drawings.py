"""What other tools' label files come to: for each image, regions that have a class."""

import unicodedata
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from datasets.formats import limits
from datasets.formats.refusals import refusing_damage
from msod_site.errors import UserError

BOX = " (boxes)"
"""Ends the class of bounding boxes, which are no outlines and so are chosen apart."""
UNNAMED = "unnamed"
_NEVER_SALIENT = {"background", "ignore", "void", "unlabeled", "unlabelled", "bg"}


class Patch(NamedTuple):
    """Some pixels of an image: bool (rows, columns), and where its first pixel lies."""

    pixels: np.ndarray
    top: int = 0
    left: int = 0


NOTHING = Patch(np.zeros((0, 0), bool))


@dataclass(frozen=True)
class Region:
    label: str
    patch: Callable[[], Patch]
    """Decodes it. A file of a hundred thousand images is listed without doing so."""
    group: Hashable = None
    """Regions of one class that share a group are parts of one object."""
    stuff: bool = False
    """Sky, grass and the like, where the file tells them from things."""

    @property
    def likely_salient(self) -> bool:
        plain = self.label.strip("_ ").lower()
        return not (self.stuff or self.label.endswith(BOX) or plain in _NEVER_SALIENT)


@dataclass
class Drawing:
    """One person's labels of one image."""

    format: str
    image: str
    """A name, a path or a URL."""
    height: int
    width: int
    """Both are 0 if the file doesn't say, which only a drawing without regions may leave out."""
    regions: list[Region] = field(default_factory=list)
    layered: bool = False
    """Whether a later region hides an earlier one, even if its class is not salient."""
    upright: bool = False
    """Whether the tool is known to show a photograph turned as its EXIF tag says."""
    author: str = ""
    file: str = ""

    def labels(self, classes: Collection[str]) -> np.ndarray:
        """uint8 (rows, columns), in which each object of these classes has a number."""
        labels = np.zeros((self.height, self.width), np.uint8)
        numbers: dict[Hashable, int] = {}
        for at, region in enumerate(self.regions):
            if region.label in classes:
                key = at if region.group is None else (region.label, region.group)
                self.paint(labels, region, numbers.setdefault(key, min(len(numbers) + 1, 255)))
            elif self.layered and numbers and not region.label.endswith(BOX):
                self.paint(labels, region, 0)
        return labels

    def paint(self, canvas: np.ndarray, region: Region, value: int) -> None:
        with refusing_damage("region"):
            pixels, top, left = region.patch()
        pixels = pixels[max(-top, 0) :, max(-left, 0) :]
        window = canvas[max(top, 0) :, max(left, 0) :][: pixels.shape[0], : pixels.shape[1]]
        window[pixels[: window.shape[0], : window.shape[1]]] = value


def image_size(height: object, width: object) -> tuple[int, int]:
    try:
        size = int(float(str(height))), int(float(str(width)))
    except (ValueError, OverflowError):
        raise UserError("The size of an image is missing, or is not a number.") from None
    limits.check_pixels(*size)
    return size


def class_name(value: object) -> str:
    """Printable, and the same after a trip through a form."""
    text = unicodedata.normalize("NFC", str("" if value is None else value)[:100])
    name = "".join(mark if mark.isprintable() else " " for mark in text)
    return " ".join(name.split()) or UNNAMED
