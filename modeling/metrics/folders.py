"""Scoring a folder of saliency maps against a folder of masks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from datasets.formats.decoding import naming
from datasets.formats.images import IMAGE_SUFFIXES, is_nearly_grey, read_image
from datasets.formats.listing import is_litter
from datasets.formats.masks import read_mask
from datasets.formats.roles import Roles
from datasets.imaging.display import to_uint8
from datasets.names import fold
from modeling.metrics.objects import ImageScores, Summary, score_image, summarise
from msod_site.errors import UserError
from msod_site.parallel import in_threads

_MAP_WORDS = ("sal", "saliency", "pred", "prediction", "map")
_ROLES = Roles("", [], dict.fromkeys(_MAP_WORDS, "ignore"))
_NAMED = 5


class FolderScores(NamedTuple):
    summary: Summary
    unmatched_maps: int


def score_folders(maps: Path, masks: Path) -> FolderScores:
    """Score every mask. One without a map is refused, since a smaller test set would mislead."""
    map_files, mask_files = images_in(maps), images_in(masks)
    for folder, files in ((maps, map_files), (masks, mask_files)):
        if not files:
            raise UserError(f"{folder} holds no images. Name the folder that they are directly in.")
    pairs = _pair(map_files, mask_files)
    summary = summarise(in_threads(lambda files: _score_files(*files), pairs.items()))
    return FolderScores(summary, len(map_files) - len(pairs))


def images_in(folder: Path) -> list[Path]:
    files = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in files if not is_litter(path.name))


def read_map(path: Path) -> np.ndarray:
    """uint8 (rows, columns), whatever the file's depth."""
    picture = read_image(path)
    pixels = picture.pixels[..., :3]
    if pixels.dtype != np.uint8:
        pixels = to_uint8(pixels, min(float(np.nanmin(pixels)), 0), picture.white)
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    if not is_nearly_grey(pixels):
        raise UserError("It is in colour. A saliency map is grey, brighter where more salient.")
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _score_files(map_file: Path, mask_file: Path) -> ImageScores:
    with naming(str(map_file)):
        saliency = read_map(map_file)
    with naming(str(mask_file)):
        return score_image(saliency, read_mask(mask_file))


def _whole_name(path: Path) -> str:
    return fold(path.stem)


def _sample_name(path: Path) -> str:
    return fold(_ROLES.place("", path.stem).stem or path.stem)


def _grouped(paths: Iterable[Path], key: Callable[[Path], str]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups


def _pair(maps: list[Path], masks: list[Path]) -> dict[Path, Path]:
    """Each mask, under its map: by whole name if it can be, and else without role suffixes."""
    by_name, by_sample = _grouped(maps, _whole_name), _grouped(maps, _sample_name)
    pairs: dict[Path, Path] = {}
    missing = []
    for mask in masks:
        found = by_name[_whole_name(mask)] or by_sample[_sample_name(mask)]
        if not found:
            missing.append(mask.name)
        elif len(found) > 1:
            raise UserError(f"Both {found[0]} and {found[1]} fit the mask {mask}. Remove one.")
        elif pairs.setdefault(found[0], mask) != mask:
            raise UserError(f"Both {pairs[found[0]]} and {mask} fit the map {found[0]}.")
    if missing:
        more = f" and {len(missing) - _NAMED:,} more" if len(missing) > _NAMED else ""
        raise UserError(f"{maps[0].parent} has no map for {', '.join(missing[:_NAMED])}{more}.")
    return pairs
