"""PASCAL VOC's PNGs, in which a pixel's value is its class, or in a second PNG its object."""

import re
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from datasets.formats.decoding import decode, open_header
from datasets.formats.labels.drawings import Drawing, Patch, Region, class_name
from datasets.formats.mask_values import VOID
from datasets.formats.text import text_of
from msod_site.errors import UserError

CLASSES, OBJECTS = "SegmentationClass", "SegmentationObject"
NAME_LISTS = ("class_names.txt", "labelmap.txt", "classes.txt")
_VOID_COLOUR = 224 << 16 | 224 << 8 | 192
_COLOURED = 1 << 24  # Added to a colour, to tell it from an index.


def is_label_image(path: Path) -> bool:
    if path.parent.name == OBJECTS:
        return not _sibling(path, CLASSES).exists()
    with path.open("rb") as file:
        return path.parent.name in (CLASSES, f"{CLASSES}Aug") or open_header(file).mode == "P"


def read_names(path: Path) -> dict[int, str]:
    """By index and, in CVAT's `name:r,g,b::` form, by colour."""
    lines = map(str.strip, text_of(path.read_bytes()).splitlines())
    rows = [line.split(":") for line in lines if line and not line.startswith(("#", "__ignore__"))]
    names = {}
    for index, (name, *rest) in enumerate(rows):
        names[index] = class_name(name)
        if rest and len(colour := re.findall(r"\d+", rest[0])) == 3:
            red, green, blue = map(int, colour)
            names[_COLOURED + (red << 16 | green << 8 | blue)] = names[index]
    return names


def read_voc(path: Path, name: str, names: dict[int, str]) -> list[Drawing]:
    classes = _values(path)
    objects = _sibling(path, OBJECTS) if path.parent.name == CLASSES else path
    if not objects.is_file() or _values(objects).shape != classes.shape:
        objects = path
    pairs = _pairs(classes.ravel(), _values(objects).ravel())
    if len(pairs) > 1000:
        raise UserError("It has over 1,000 colours, so it is a picture and not a mask.")
    drawing = Drawing("VOC", name, *classes.shape)
    for value, number in (divmod(pair, 2**32) for pair in pairs.tolist()):
        if value not in (0, VOID, _COLOURED, _COLOURED + _VOID_COLOUR):
            label = "object" if path.parent.name == OBJECTS else names.get(value) or _unnamed(value)
            drawing.regions.append(Region(label, partial(_patch, path, value, objects, number)))
    return [drawing]


def _pairs(classes: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Each class << 32 | object that occurs. Only the first pixel of a run needs sorting."""
    changes = (classes[1:] != classes[:-1]) | (objects[1:] != objects[:-1])
    starts = np.append(0, np.flatnonzero(changes) + 1)
    return np.unique(classes[starts].astype(np.int64) << 32 | objects[starts])


def _unnamed(value: int) -> str:
    return f"class {value}" if value < _COLOURED else f"colour #{value - _COLOURED:06x}"


def _sibling(path: Path, folder: str) -> Path:
    return path.parent.with_name(folder) / path.name


def _patch(classes: Path, value: int, objects: Path, number: int) -> Patch:
    return Patch((_values(classes) == value) & (_values(objects) == number))


def _values(path: Path) -> np.ndarray:
    return _decoded(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _decoded(path: Path, modified: int) -> np.ndarray:
    samples = decode(path).samples
    if samples.shape[2] == 1:
        return samples[..., 0]
    return samples.astype(np.int32) @ np.array([65536, 256, 1], np.int32) + _COLOURED
