"""One sample's files, in each layout."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from uuid import uuid4

import numpy as np

from datasets.formats import plain_png
from datasets.formats.exports import coco, cubes
from datasets.formats.exports.archive import stored_files
from datasets.formats.exports.contents import File, FrozenSample, Options, Store, Written
from datasets.formats.fixations import decode_fixations
from datasets.formats.images import encode_png
from datasets.formats.masks import decode_mask
from datasets.imaging.scene import Scene
from msod_site.storage.hashes import hash_file

Named = tuple[str, File]
"""A role, and the file that has it."""


def path_of(layout: str, subset: str, name: str, role: str, suffix: str = ".png") -> str:
    folder = f"raters/{role}" if role.startswith("rater-") else role
    if layout != "rgbn-sod":
        return f"{subset}/{folder}/{name}{suffix}"
    if role in ("rgb", "nir"):
        return f"images/{name}_{role}{suffix}"
    return f"{folder}/{name}_rgb{suffix}" if role == "gt" else f"{folder}/{name}{suffix}"


class SampleWriter:
    """Makes the files of one sample. Cubes are written under `scratch`, and the rest in memory."""

    def __init__(self, sample: FrozenSample, options: Options, store: Store, scratch: Path) -> None:
        self.sample, self.options, self.store, self.scratch = sample, options, store, scratch
        self.shape = sample.spec["height"], sample.spec["width"]

    def write(self) -> tuple[Written, list[File]]:
        written = Written(self.sample)
        masks = [*self._truth(written), *self._raters(written)]
        if self.options.format == "archive":
            files = stored_files(self.sample, self.store)
        else:
            named = [*self._images(), *masks, *self._gaze()]
            written.roles = {role: file.path for role, file in named}
            files = [file for _, file in named]
        written.paths = [file.path for file in files]
        return written, files

    def _wants(self, part: str) -> bool:
        return self.options.format != "archive" and part in self.options.parts

    def _path(self, role: str, suffix: str) -> str:
        return path_of(self.options.format, self.sample.subset, self.sample.name, role, suffix)

    def _file(self, role: str, content: bytes | str, suffix: str = ".png") -> Named:
        return role, File.of(self._path(role, suffix), content)

    def _images(self) -> Iterator[Named]:
        if not self._wants("images"):
            return
        scene = Scene(self.sample.spec, self.store.path)
        for role, channels, read in (("rgb", 3, scene.rgb), ("nir", 1, scene.nir)):
            moved = role == "nir" and "alignment" in scene.spec
            sha256 = "" if moved else scene.spec["files"].get(role, "")
            data = self.store.read(sha256) if sha256 else b""
            if plain_png.is_plain(data, *self.shape, channels):
                yield role, File(self._path(role, ".png"), data, sha256)
            elif (pixels := read()) is not None:
                yield self._file(role, encode_png(pixels))
        if scene.kind == "cube":
            yield from self._cube(scene)

    def _cube(self, scene: Scene) -> Iterator[Named]:
        draft = self.scratch / uuid4().hex
        if self.options.cubes == "envi":
            yield "header", File.of(self._path("cube", ".hdr"), cubes.write_envi(scene, draft))
        else:
            cubes.write_tiff(scene, draft)
        path = self._path("cube", ".img" if self.options.cubes == "envi" else ".tif")
        yield "cube", File(path, draft, hash_file(draft), temporary=True)

    def _truth(self, written: Written) -> Iterator[Named]:
        if self.sample.mask is None:
            return
        rows = plain_png.binary_rows(stored := self.store.read(self.sample.mask))
        written.coverage = np.count_nonzero(rows) / math.prod(self.shape)
        if self.options.format == "coco":
            written.objects = coco.objects_in(decode_mask(stored))
        yield self._file("gt", plain_png.encode_rows(rows))
        if self._wants("objects"):
            yield self._file("objects", stored)
        if self._wants("soft-maps") and self.sample.soft_map:
            yield self._file("soft", self.store.read(self.sample.soft_map))

    def _raters(self, written: Written) -> Iterator[Named]:
        """One mask is in memory at once. The others are kept as bits, for their agreement."""
        packed = []
        for rater, sha256 in self.sample.raters.items():
            rows = plain_png.binary_rows(self.store.read(sha256))
            packed.append(np.packbits(rows))
            if self._wants("raters"):
                yield self._file(rater, plain_png.encode_rows(rows))
        written.agreement = mean_pairwise_iou(packed)

    def _gaze(self) -> Iterator[Named]:
        gaze = self.sample.gaze
        if gaze is None or not self._wants("fixations"):
            return
        table = self.store.read(gaze.sha256)
        yield self._file("fixations", table, ".csv")
        density = decode_fixations(table).density(self.shape, gaze.sigma)
        levels = np.rint(density * (255 / (density.max() or 1))).astype(np.uint8)
        yield self._file("density", encode_png(levels))


def mean_pairwise_iou(packed: Sequence[np.ndarray]) -> float | None:
    """Of two masks or more, as `np.packbits` gives them. Two empty masks agree fully."""
    if len(packed) < 2:
        return None
    words = np.zeros((len(packed), -(-len(packed[0]) // 8)), np.uint64)
    words.view(np.uint8)[:, : len(packed[0])] = packed
    both = [np.bitwise_count(one & words).sum(axis=1, dtype=np.uint32).tolist() for one in words]
    pairs = combinations(range(len(both)), 2)
    areas = ((both[a][b], both[a][a] + both[b][b] - both[a][b]) for a, b in pairs)
    return round(fmean(shared / either if either else 1 for shared, either in areas), 6)
