"""“CVAT for images 1.1” XML: masks, polygons, ellipses and boxes."""

from collections.abc import Callable
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from datasets.formats.labels import runs, shapes
from datasets.formats.labels.drawings import BOX, Drawing, Patch, Region, class_name, image_size
from datasets.formats.refusals import naming
from msod_site.errors import UserError


def read_cvat(text: str) -> list[Drawing]:
    """Nothing if it is some other XML, such as VOC's lists of boxes."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException:
        raise UserError("It declares XML entities, which are never read.") from None
    if root.tag != "annotations":
        return []
    if root.find("track") is not None:
        raise UserError("It holds tracks of a video. Export it as “CVAT for images 1.1”.")
    return [_drawing(image) for image in root.findall("image")]


def _drawing(image: Element) -> Drawing:
    name = image.attrib["name"]
    with naming(name):
        height, width = image_size(image.get("height"), image.get("width"))
        drawing = Drawing("CVAT", name, height, width, layered=True)
        for shape in sorted(image, key=lambda shape: int(shape.get("z_order", 0))):
            label = class_name(shape.get("label")) + BOX * (shape.tag == "box")
            with naming(label):
                patch = (_mask if shape.tag == "mask" else _outline)(shape, height, width)
            if patch:
                group = int(shape.get("group_id", 0)) or None
                drawing.regions.append(Region(label, patch, group))
    return drawing


def _numbers(shape: Element, *names: str) -> list[float]:
    return [float(shape.attrib[name]) for name in names]


def _mask(shape: Element, image_height: int, image_width: int) -> Callable[[], Patch]:
    left, top, width, height = map(int, _numbers(shape, "left", "top", "width", "height"))
    shapes.check_fits(height, width, image_height, image_width)
    lengths = runs.checked([int(run) for run in shape.attrib["rle"].split(",")], height, width)

    def patch() -> Patch:
        pixels, first_row, _ = runs.along_rows(lengths, width)
        return Patch(pixels, top + first_row, left)

    return patch


def _outline(shape: Element, height: int, width: int) -> Callable[[], Patch] | None:
    """None for what has no area: points, lines, skeletons and tags."""
    if shape.tag == "polygon":
        corners = np.array(shape.attrib["points"].replace(";", ",").split(","), float)
        return partial(shapes.polygon, corners, height, width)
    if shape.tag == "ellipse":
        corners = shapes.ellipse(*_numbers(shape, "cx", "cy", "rx", "ry"))
    elif shape.tag == "box":
        corners = shapes.rectangle(*_numbers(shape, "xtl", "ytl", "xbr", "ybr"))
    else:
        return None
    corners = shapes.turned(corners, float(shape.get("rotation", 0)), corners.mean(axis=0))
    return partial(shapes.polygon, corners, height, width)
