"""One sample's files, in each layout."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from uuid import uuid4

import numpy as np

from datasets.formats.exports import coco, cubes, png
from datasets.formats.exports.archive import stored_files
from datasets.formats.exports.contents import File, FrozenSample, Options, Store, Written
from datasets.formats.fixations import decode_fixations
from datasets.formats.images import encode_png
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
        sample, written = self.sample, Written(self.sample)
        labels = self._labels(sample.mask) if sample.mask else None
        raters = {rater: self._labels(sha256) > 0 for rater, sha256 in sample.raters.items()}
        written.agreement = mean_pairwise_iou(list(raters.values()))
        if labels is not None:
            written.coverage = np.count_nonzero(labels) / labels.size
            written.objects = coco.objects_in(labels) if self.options.format == "coco" else []
        if self.options.format == "archive":
            files = stored_files(sample, self.store)
        else:
            named = [*self._images(), *self._masks(labels, raters), *self._gaze()]
            written.roles = {role: file.path for role, file in named}
            files = [file for _, file in named]
        written.paths = [file.path for file in files]
        return written, files

    def _labels(self, sha256: str) -> np.ndarray:
        return png.read_labels(self.store.read(sha256), *self.shape)

    def _path(self, role: str, suffix: str) -> str:
        return path_of(self.options.format, self.sample.subset, self.sample.name, role, suffix)

    def _file(self, role: str, content: bytes | str, suffix: str = ".png") -> Named:
        return role, File.of(self._path(role, suffix), content)

    def _images(self) -> Iterator[Named]:
        if "images" not in self.options.parts:
            return
        scene = Scene(self.sample.spec, self.store.path)
        for role, channels, read in (("rgb", 3, scene.rgb), ("nir", 1, scene.nir)):
            moved = role == "nir" and "alignment" in scene.spec
            sha256 = "" if moved else scene.spec["files"].get(role, "")
            if sha256 and png.is_plain(data := self.store.read(sha256), *self.shape, channels):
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

    def _masks(self, labels: np.ndarray | None, raters: dict[str, np.ndarray]) -> Iterator[Named]:
        sample, parts = self.sample, self.options.parts
        if labels is None or sample.mask is None:
            return
        yield self._file("gt", png.encode_binary(labels > 0))
        if "objects" in parts:
            yield self._file("objects", self.store.read(sample.mask))
        if "soft-maps" in parts and sample.soft_map:
            yield self._file("soft", self.store.read(sample.soft_map))
        if "raters" in parts:
            for rater, salient in raters.items():
                yield self._file(rater, png.encode_binary(salient))

    def _gaze(self) -> Iterator[Named]:
        gaze = self.sample.gaze
        if gaze is None or "fixations" not in self.options.parts:
            return
        table = self.store.read(gaze.sha256)
        yield self._file("fixations", table, ".csv")
        density = decode_fixations(table).density(self.shape, gaze.sigma)
        levels = np.rint(density * (255 / (density.max() or 1))).astype(np.uint8)
        yield self._file("density", encode_png(levels))


def mean_pairwise_iou(masks: Sequence[np.ndarray]) -> float | None:
    """Of two boolean masks or more. Two empty masks agree fully."""
    if len(masks) < 2:
        return None
    words = np.zeros((len(masks), -(-masks[0].size // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-masks[0].size // 8)] = [np.packbits(mask) for mask in masks]
    one, other = np.triu_indices(len(masks), 1)
    both = np.bitwise_count(words[:, None] & words).sum(axis=2, dtype=np.uint32)
    either = both[one, one] + both[other, other] - both[one, other]
    return round(fmean(np.where(either, both[one, other] / np.maximum(either, 1), 1)), 6)
