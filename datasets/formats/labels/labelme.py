"""labelme's JSON, one file to an image. Shapes are drawn as it draws them, outline included."""

import base64
import io
import math
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from datasets.formats.decoding import open_header
from datasets.formats.labels import shapes
from datasets.formats.labels.drawings import NOTHING, Drawing, Patch, Region, class_name, image_size
from msod_site.errors import UserError

_LINE_WIDTH, _POINT_RADIUS = 10, 5
_KINDS = {"polygon", "oriented_rectangle", "rectangle", "circle", "line", "linestrip", "mask"}


def read_labelme(content: dict[str, Any], stem: str) -> list[Drawing]:
    size = content.get("imageHeight"), content.get("imageWidth")
    if not all(size) and content.get("imageData"):
        size = open_header(io.BytesIO(base64.b64decode(content["imageData"]))).size[::-1]
    height, width = image_size(*size)
    image = str(content.get("imagePath") or f"{stem}.png")
    drawing = Drawing("labelme", image, height, width, layered=True, upright=True)
    for shape in content["shapes"]:
        kind = shape.get("shape_type") or "polygon"
        if kind not in _KINDS | {"point", "points"}:
            raise UserError(f"It has a shape of an unknown kind, “{class_name(kind)}”.")
        points = shapes.points(shape["points"], height, width)
        patch = partial(_patch, kind, points, shape.get("mask"), height, width)
        group = None if shape.get("group_id") is None else str(shape["group_id"])
        drawing.regions.append(Region(class_name(shape["label"]), patch, group))
    return [drawing]


def _patch(kind: str, points: np.ndarray, mask: str, height: int, width: int) -> Patch:
    if kind == "mask":
        left, top = points.min(axis=0)
        return Patch(shapes.embedded(mask, height, width), int(top), int(left))
    corners = [(x, y) for x, y in points.tolist()]
    canvas = Image.new("1", (width, height))
    pen = ImageDraw.Draw(canvas)
    if kind == "rectangle":
        pen.rectangle([*points.min(axis=0), *points.max(axis=0)], 1, 1)
    elif kind == "circle":
        radius = math.dist(*corners)
        pen.ellipse([*(points[0] - radius), *(points[0] + radius)], 1, 1)
    elif kind in ("point", "points"):
        for point in points:
            pen.ellipse([*(point - _POINT_RADIUS), *(point + _POINT_RADIUS)], 1, 1)
    elif kind in ("line", "linestrip"):
        pen.line(corners, 1, _LINE_WIDTH)
    elif len(corners) > 2:
        pen.polygon(corners, 1, 1)
    box = canvas.getbbox()
    return Patch(np.asarray(canvas.crop(box)), box[1], box[0]) if box else NOTHING
