"""Label Studio's JSON and JSON-MIN exports. Shapes are in percent of the image as it is shown."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from datasets.formats.labels import runs, shapes
from datasets.formats.labels.drawings import BOX, Drawing, Patch, Region, class_name, image_size
from datasets.formats.refusals import naming
from msod_site.errors import UserError

Json = dict[str, Any]
_PICTURE = re.compile(r"\.(png|jpe?g|bmp|tiff?|gif|webp)(\?|$)", re.IGNORECASE)


def is_task(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    return ("data" in item and bool({"annotations", "completions"} & item.keys())) or (
        "annotation_id" in item
    )


def read_label_studio(tasks: list[Json]) -> list[Drawing]:
    """Skipped tasks, drafts and models' predictions are nobody's answer, and are left out."""
    drawings: list[Drawing] = []
    for task in map(_in_full, tasks):
        done = task.get("annotations") or task.get("completions") or []
        answers = [each for each in done if not each.get("was_cancelled")]
        for answer in [each for each in answers if each.get("ground_truth")] or answers:
            drawings += _drawings(task["data"], answer)
    return drawings


def _in_full(task: Json) -> Json:
    """JSON-MIN has one row for an annotation, with its regions among the task's data."""
    if "annotation_id" not in task:
        return task
    values = (item for value in task.values() if isinstance(value, list) for item in value)
    results = [item | {"value": item} for item in values if isinstance(item, dict)]
    answer = {"result": results, "completed_by": task.get("annotator")}
    return {"data": task, "annotations": [answer] if task["annotation_id"] else []}


def _drawings(data: Json, answer: Json) -> Iterator[Drawing]:
    person = answer.get("completed_by") or ""
    author = str(person.get("id", "") if isinstance(person, dict) else person)
    results = [each for each in answer.get("result") or [] if "original_width" in each]
    # A shape and its class may come as two results with one id.
    named = {each.get("id"): _label(each["value"]) for each in results if _label(each["value"])}
    by_image: dict[str, Drawing] = {}
    for result in results:
        if result.get("type") in ("labels", "choices", "textarea", "rating", "number", "taxonomy"):
            continue
        image = _image(data, result)
        with naming(image):
            size = image_size(result["original_height"], result["original_width"])
            blank = Drawing("Label Studio", image, *size, upright=True, author=author)
            drawing = by_image.setdefault(image, blank)
            if size != (drawing.height, drawing.width):
                raise UserError("Its regions disagree about the size of the image.")
            value = result["value"]
            label = _label(value) or (result.get("id") and named.get(result["id"]))
            if patch := _patch(value, *size):
                is_box = "height" in value and "points" not in value and "rle" not in value
                drawing.regions.append(Region(class_name(label) + BOX * is_box, patch))
    yield from by_image.values() or [Drawing("Label Studio", _image(data, {}), 0, 0, author=author)]


def _label(value: Json) -> str:
    names = (names for key, names in value.items() if key.endswith("labels") and names)
    return next((str(each[0]) for each in names), "")


def _image(data: Json, result: Json) -> str:
    """The export names the tag that was drawn on, which is usually named after its field."""
    found = data.get(result.get("to_name", ""))
    if isinstance(found, list):
        found = found[result.get("item_index", 0)]
    if isinstance(found, str):
        return found
    pictures = {key: url for key, url in data.items() if _PICTURE.search(str(url)[-2000:])}
    if not pictures:
        raise UserError("A task names no image file.")
    found = pictures.get("rgb") or pictures.get("image") or next(iter(pictures.values()))
    return str(found)


def _patch(value: Json, height: int, width: int) -> Callable[[], Patch] | None:
    """None for a region without an area, such as a key point."""
    if "rle" in value:
        return partial(runs.from_brush, value["rle"], height, width)
    if "imageDataURL" in value:
        return partial(_bitmask, value["imageDataURL"], height, width)
    scale = np.array([width, height]) / 100
    if "points" in value:
        corners = np.asarray(value["points"], float).reshape(-1, 2) * scale
    elif "vertices" in value and value.get("closed"):
        if any(vertex.get("isBezier") for vertex in value["vertices"]):
            raise UserError("It has a curved vector region, which can't be read.")
        corners = np.array([[vertex["x"], vertex["y"]] for vertex in value["vertices"]]) * scale
    elif "radiusX" in value or "height" in value:
        x, y = value["x"], value["y"]
        if "radiusX" in value:
            corners = shapes.ellipse(x, y, value["radiusX"], value["radiusY"])
        else:
            corners = shapes.rectangle(x, y, x + value["width"], y + value["height"])
        corners = shapes.turned(corners * scale, value.get("rotation") or 0, scale * (x, y))
    else:
        return None
    return partial(shapes.polygon, corners, height, width)


def _bitmask(url: str, height: int, width: int) -> Patch:
    pixels = shapes.embedded(url, height, width)
    if pixels.shape != (height, width):
        raise UserError(f"A bitmask is not of its image's size, {width} × {height}.")
    return Patch(pixels)
