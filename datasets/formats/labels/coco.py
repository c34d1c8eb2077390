"""COCO's JSON: polygons, plain and compressed run lengths, and panoptic segments."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from datasets.formats.decoding import decode
from datasets.formats.labels import runs, shapes
from datasets.formats.labels.drawings import BOX, Drawing, Patch, Region, class_name, image_size
from datasets.formats.refusals import naming
from msod_site.errors import UserError

Json = dict[str, Any]


def read_coco(content: Json, find: Callable[[str], Path]) -> list[Drawing]:
    """`find` gives the file that a panoptic annotation names."""
    panoptic = any("segments_info" in each for each in content["annotations"])
    drawings = {
        _id(image["id"]): Drawing(
            "COCO panoptic" if panoptic else "COCO",
            str(image["file_name"]),
            *image_size(image["height"], image["width"]),
        )
        for image in content["images"]
    }
    if len(drawings) < len(content["images"]):
        raise UserError("Several of its images have the same id.")
    categories = {_id(each["id"]): each for each in content.get("categories", [])}

    def region(annotation: Json, patch: Callable[[], Patch], group: int, suffix: str) -> Region:
        number = _id(annotation["category_id"])
        category = categories.get(number, {"name": f"class {number}"})
        stuff = not category.get("isthing", True)
        return Region(class_name(category["name"]) + suffix, patch, group, stuff)

    for at, annotation in enumerate(content["annotations"]):
        if (drawing := drawings.get(_id(annotation["image_id"]))) is None:
            raise UserError(f"An annotation is of image {annotation['image_id']}, which it lacks.")
        with naming(drawing.image):
            if panoptic:
                path = find(annotation["file_name"])
                drawing.regions += [
                    region(part, partial(_segment, path, part["id"], drawing), part["id"], "")
                    for part in annotation["segments_info"]
                ]
                continue
            suffix = "" if annotation.get("segmentation") else BOX
            parts = _parts(annotation, drawing.height, drawing.width)
            drawing.regions += [region(annotation, patch, at, suffix) for patch in parts]
    return list(drawings.values())


def _id(value: object) -> str:
    """Converters write an id as 7 in one place, and as "7" or 7.0 in another."""
    return str(value).removesuffix(".0")


def _parts(annotation: Json, height: int, width: int) -> Iterator[Callable[[], Patch]]:
    outlines: Any = annotation.get("segmentation")
    if isinstance(outlines, dict) and outlines:
        if image_size(*outlines["size"]) != (height, width):
            raise UserError(f"A mask's size is not its image's {width} × {height}.")
        _runs(outlines["counts"], height, width)
        yield lambda: runs.down_columns(_runs(outlines["counts"], height, width), height)
        return
    if not outlines and annotation.get("bbox"):
        left, top, across, down = annotation["bbox"]
        outlines = [shapes.rectangle(left, top, left + across, top + down)]
    elif outlines and isinstance(outlines[0], int | float):
        outlines = [outlines]
    for outline in outlines or []:
        yield partial(shapes.polygon, outline, height, width)


def _runs(counts: str | list[int], height: int, width: int) -> np.ndarray:
    lengths = runs.from_coco_text(counts) if isinstance(counts, str) else counts
    return runs.checked(lengths, height, width)


def _segment(path: Path, number: int, drawing: Drawing) -> Patch:
    ids = _segment_ids(path, path.stat().st_mtime_ns)
    if ids.shape != (drawing.height, drawing.width):
        raise UserError(f"{path.name} is not of its image's size.")
    return Patch(ids == number)


@lru_cache(maxsize=8)
def _segment_ids(path: Path, modified: int) -> np.ndarray:
    decoded = decode(path)
    rgb = decoded.samples if decoded.palette is None else decoded.palette[decoded.samples[..., 0]]
    return rgb.astype(np.int32) @ np.array([1, 256, 65536], np.int32)
