"""Label files as the tools write them."""

import io
import json

import numpy as np
from PIL import Image
from pycocotools import mask as coco_masks

SQUARE = [[16, 12], [36, 12], [36, 32], [16, 32]]
"""The outline of `tests.factories.box()`."""


def run_lengths(flat):
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]) + 1, len(flat))
    return [0] * int(flat[0]) + np.diff(ends, prepend=0).tolist()


def coco_text(mask):
    return coco_masks.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()


def brush(mask):
    """Label Studio's bytes, with the first pixel written as four literal values."""
    flat = mask.ravel()
    bits = [f"{4 * len(flat):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"]
    bits.append(f"000{3:03b}" + f"{int(flat[0]) * 255:08b}" * 4)
    for at, pixels in enumerate(run_lengths(flat[1:]) if len(flat) > 1 else []):
        for left in range(4 * pixels, 0, -(2**16)):
            bits.append(f"111{min(left, 2**16) - 1:016b}{at % 2 * 255:08b}")
    return np.packbits([int(bit) for bit in "".join(bits)]).tolist()


def coco(masks):
    """`masks` is {file name: {class: mask}}."""
    names = sorted({name for classes in masks.values() for name in classes})
    content = {"images": [], "annotations": []}
    content["categories"] = [{"id": at, "name": name} for at, name in enumerate(names)]
    for at, (image, classes) in enumerate(masks.items()):
        for name, mask in classes.items():
            runs = {"size": mask.shape, "counts": coco_text(mask)}
            ids = {"image_id": at, "category_id": names.index(name)}
            content["annotations"].append(ids | {"segmentation": runs})
        size = dict(zip(("height", "width"), mask.shape, strict=True))
        content["images"].append({"id": at, "file_name": image} | size)
    return json.dumps(content)


def label_studio(*values, image="/data/upload/3/0a1b2c3d-a.png", people=(1,)):
    size = {"original_width": 64, "original_height": 48, "to_name": "image"}
    results = [size | {"value": value} for value in values]
    answers = [{"completed_by": person, "result": results} for person in people]
    return json.dumps([{"data": {"image": image}, "annotations": answers}])


def labelme(*shapes, image="a.png"):
    return json.dumps({"imagePath": image, "imageHeight": 48, "imageWidth": 64, "shapes": shapes})


def cvat(shapes):
    return f'<annotations><image name="a.png" width="64" height="48">{shapes}</image></annotations>'


def palette_png(indices):
    image, file = Image.fromarray(indices), io.BytesIO()
    image.putpalette(list(range(256)) * 3)
    image.save(file, "PNG")
    return file.getvalue()
