"""Scoring a folder of saliency maps against a folder of masks."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from datasets.formats.decoding import decode
from datasets.formats.images import (
    IMAGE_SUFFIXES,
    Picture,
    is_nearly_grey,
    read_image,
    upright,
    white_level,
)
from datasets.formats.listing import is_litter
from datasets.formats.masks import looks_inverted, read_mask
from datasets.formats.refusals import naming
from datasets.formats.roles import Roles
from datasets.imaging.display import to_uint8
from datasets.names import fold
from modeling.metrics.objects import ImageScores, Summary, score_image, summarise
from msod_site.errors import UserError
from msod_site.parallel import in_threads

_MAP_WORDS = ("sal", "saliency", "pred", "prediction", "map")
_ROLES = Roles("", [], dict.fromkeys(_MAP_WORDS, "ignore"))
_NAMED = 5


class _Named(Protocol):
    @property
    def name(self) -> str: ...


class FolderScores(NamedTuple):
    summary: Summary
    unmatched_maps: int


def score_folders(maps: Path, masks: Path) -> FolderScores:
    """Score every mask. One without a map is refused, since a smaller test set would mislead."""
    map_files, mask_files = images_in(maps), images_in(masks)
    for folder, files in ((maps, map_files), (masks, mask_files)):
        if not files:
            raise UserError(f"{folder} holds no images. Name the folder that they are directly in.")
    pairs = pair_maps(map_files, {mask: mask.stem for mask in mask_files}, maps)
    inverted: list[Path] = []
    summary = summarise(in_threads(lambda files: _score_files(*files, inverted), pairs.items()))
    if 2 * len(inverted) > len(pairs):
        raise UserError(
            f"Most masks in {masks} look inverted: white around the edge and black inside. "
            "Save them with the objects in white."
        )
    return FolderScores(summary, len(map_files) - len(pairs))


def images_in(folder: Path) -> list[Path]:
    files = (path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(path for path in files if not is_litter(path.name))


def read_map(path: Path) -> np.ndarray:
    """uint8 (rows, columns), whatever the file's depth."""
    picture = read_image(path)
    pixels = picture.pixels[..., :3]
    if pixels.min() == pixels.max() and (alpha := decode(path).alpha) is not None and np.ptp(alpha):
        pixels = upright(alpha, picture.orientation)[..., None]  # One colour, more or less opaque.
        picture = Picture(pixels, white_level(pixels), 1)
    if pixels.dtype != np.uint8:
        pixels = to_uint8(pixels, min(float(np.nanmin(pixels)), 0), picture.white)
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    if not is_nearly_grey(pixels):
        raise UserError("It is in colour. A saliency map is grey, brighter where more salient.")
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _score_files(mask_file: Path, map_file: Path, inverted: list[Path]) -> ImageScores:
    with naming(str(map_file)):
        saliency = read_map(map_file)
    with naming(str(mask_file)):
        mask = read_mask(mask_file)
        if looks_inverted(mask):
            inverted.append(mask_file)
        return score_image(saliency, mask)


def pair_maps[File: PurePath, Owner: _Named](
    maps: Sequence[File], wanted: Mapping[Owner, str], place: object
) -> dict[Owner, File]:
    """The map of each mask or sample in `wanted`, which gives their stems.

    Names are paired whole if they can be, else without role suffixes, and last with the map's
    folder or without an ending that all the maps have. `place` holds the maps.
    """
    by_name, by_sample, loosely = defaultdict(list), defaultdict(list), defaultdict(list)
    endings = re.findall(r"(?=([-_.][^\W\d_].*))", maps[0].stem) if maps else []
    endings = [one for one in endings if all(path.stem.endswith(one) for path in maps)]
    for path in maps:
        by_name[fold(path.stem)].append(path)
        by_sample[_sample_name(path.stem)].append(path)
        stems = [f"{path.parent.name}_{path.stem}", *map(path.stem.removesuffix, endings)]
        for name in set(map(_sample_name, stems)):
            loosely[name].append(path)
    owners: dict[File, Owner] = {}
    missing = []
    for owner, stem in wanted.items():
        found = by_name[fold(stem)] or by_sample[name := _sample_name(stem)] or loosely[name]
        if not found:
            missing.append(owner.name)
        elif len(found) > 1:
            raise UserError(f"Both {found[0]} and {found[1]} fit {owner}. Remove one.")
        elif owners.setdefault(found[0], owner) != owner:
            raise UserError(f"Both {owners[found[0]]} and {owner} fit the map {found[0]}.")
    if missing:
        more = f" and {len(missing) - _NAMED:,} more" if len(missing) > _NAMED else ""
        raise UserError(f"{place} has no map for {', '.join(missing[:_NAMED])}{more}.")
    return {owner: path for path, owner in owners.items()}


def _sample_name(stem: str) -> str:
    return fold(_ROLES.place("", stem).stem or stem)
