"""COCO instance files, with a compressed run-length mask for each object."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import Any

import numpy as np

from datasets.formats.exports.contents import File, Written
from datasets.formats.split_lists import SUBSETS

_CATEGORY = {"id": 1, "name": "salient", "supercategory": "salient"}


def objects_in(labels: np.ndarray) -> list[dict[str, Any]]:
    from pycocotools import mask as rle

    by_column = np.asfortranarray(labels)
    present = np.flatnonzero(np.bincount(labels[labels > 0]))
    encoded = [rle.encode((by_column == label).view(np.uint8)) for label in present.tolist()]
    return [
        {
            "category_id": _CATEGORY["id"],
            "segmentation": {"size": runs["size"], "counts": runs["counts"].decode()},
            "area": int(rle.area(runs)),
            "bbox": rle.toBbox(runs).tolist(),
            "iscrowd": 0,
        }
        for runs in encoded
    ]


def annotation_files(header: dict[str, Any], written: Sequence[Written]) -> Iterator[File]:
    """In COCO an image without annotations is empty, so unlabelled ones get files of their own."""
    common: dict[str, Any] = {
        "info": {"description": header["version"], "version": header["hash"]},
        "licenses": [{"id": 1, "name": header["about"]["licence"] or "Not stated"}],
        "categories": [_CATEGORY],
    }
    object_ids = count(1)
    for subset, labelled in product(SUBSETS, (True, False)):
        chosen = {
            image_id: one
            for image_id, one in enumerate(written, 1)
            if (one.sample.subset, bool(one.sample.mask)) == (subset, labelled)
        }
        content = common | {"images": [_image(*pair) for pair in chosen.items()]}
        if labelled:
            content["annotations"] = [
                found | {"id": next(object_ids), "image_id": image_id}
                for image_id, one in chosen.items()
                for found in one.objects
            ]
        if chosen:
            kind = "instances" if labelled else "image_info"
            yield File.of_json(f"annotations/{kind}_{subset}.json", content, None)


def _image(image_id: int, one: Written) -> dict[str, Any]:
    sample = one.sample
    return {
        "id": image_id,
        "file_name": f"{sample.subset}/rgb/{sample.name}.png",
        "height": sample.spec["height"],
        "width": sample.spec["width"],
        "license": 1,
        "tags": sample.tags,
    } | ({"nir_file_name": one.roles["nir"]} if "nir" in one.roles else {})
