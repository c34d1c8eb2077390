"""Reading a capture's mask. One that can't be trusted is listed, and its picture still goes in."""

import hashlib

import cv2
import numpy as np

from datasets.formats import masks
from datasets.formats.cubes import read_array_mask
from datasets.formats.images import read_image
from datasets.formats.listing import Problem
from datasets.imaging.captures import Views, join_views, upright_mask
from datasets.importing.outcome import Outcome, Source
from msod_site.errors import UserError
from msod_site.storage import blobs


def read_mask(
    source: Source,
    outcome: Outcome,
    *,
    views: Views | None = None,
    inside: np.ndarray | None = None,
) -> None:
    """`inside` is a mask stored in the cube; a mask file of the capture's overrules it."""
    item = outcome.item
    file = item.capture.files.get("mask")
    if (
        file
        and item.hashes.get(file) in item.imported_mask
        and source.rule.inverted_masks == "hold"
    ):
        return
    path = file or item.capture.paths[0]
    try:
        labels: np.ndarray | None
        if item.capture.array_mask:
            labels = read_array_mask(source.root, item.capture.array_mask)
        else:
            labels = masks.read_mask(source.root / file) if file else inside
        if labels is None:
            return
        outcome.held_mask = labels
        labels = _on_the_grid(source, outcome, _upright(outcome, labels, views))
        labels = _right_way_round(source, outcome, labels)
        outcome.held_mask = None
        png = masks.encode_mask(labels) if source.store or item.imported_mask else b""
        if hashlib.sha256(png).hexdigest() in item.imported_mask:
            return
        outcome.mask_original = source.original(item, "mask", path)
    except UserError as error:
        outcome.problems.append(Problem(path, str(error)))
        return
    if item.known and item.known.ground_truth_id:
        outcome.notices.append(
            f"It replaces the ground truth of {item.name}, which stays on record."
        )
    outcome.labels, outcome.coverage = labels, np.count_nonzero(labels) / labels.size
    outcome.mask_sha256 = blobs.put_bytes(png) if source.store else ""


def _upright(outcome: Outcome, labels: np.ndarray, views: Views | None) -> np.ndarray:
    if views is None and (stored := outcome.grid["files"].get("rgb")):
        views = join_views({"rgb": read_image(blobs.local_path(stored))}, {"rgb": stored})
    if views is None:
        return labels
    outcome.rgb = views.rgb
    turned = upright_mask(labels, views.rgb, views.orientation)
    if turned is not labels:
        outcome.notices.append("The mask was turned to follow its image's EXIF rotation.")
    return turned


def _on_the_grid(source: Source, outcome: Outcome, labels: np.ndarray) -> np.ndarray:
    height, width = outcome.grid["height"], outcome.grid["width"]
    if labels.shape == (height, width):
        return labels
    sizes = f"The mask's size is {labels.shape[1]}×{labels.shape[0]}, its image's {width}×{height}"
    if abs(labels.shape[1] / labels.shape[0] / (width / height) - 1) > 0.02:
        raise UserError(f"{sizes}. Their shapes differ too, so the mask was left out.")
    if not source.rule.resize_masks:
        raise UserError(f"{sizes}, so the mask was left out. You can choose to resize such masks.")
    outcome.notices.append(f"{sizes}. The mask was resized.")
    return cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def _right_way_round(source: Source, outcome: Outcome, labels: np.ndarray) -> np.ndarray:
    policy = source.rule.inverted_masks
    if policy != "invert-all" and (policy == "keep" or not masks.looks_inverted(labels)):
        return labels
    if policy == "hold":
        raise UserError(
            "The mask looks inverted: it is white around the edge and black inside. It was left "
            "out. You can choose to invert such masks, or to keep them as they are."
        )
    if policy == "invert":
        outcome.notices.append("The mask was inverted.")
    return (labels == 0).view(np.uint8)
