"""Which sample each drawing is of, and its pixels on that sample's grid."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from datasets.formats.decoding import ORIENTATION_TAG, open_header, valid_orientation
from datasets.formats.labels.drawings import Drawing
from datasets.formats.listing import Problem
from datasets.imaging.captures import upright_mask
from datasets.models import Dataset, Sample
from datasets.names import fold
from msod_site.errors import UserError
from msod_site.storage import blobs

_EXTENSION = re.compile(r"\.[a-z]\w{1,4}$")
# Label Studio puts a hash before an uploaded file's name, and Roboflow one after it.
_DECORATION = re.compile(r"^[0-9a-f]{8}-|_(jpe?g|png)\.rf\.\w+$|[-_](rgb|mask|gt|labels?)$")
_UPLOADED = re.compile(r"[0-9a-f]{8}-(.+)")
_ROLE_FOLDERS = ("..", "rgb", "images", "jpegimages", "annotations", "labels", "segmentationclass")


class Pair(NamedTuple):
    drawing: Drawing
    sample_id: int


class _Known(NamedTuple):
    pk: int
    size: tuple[int, int]
    folders: list[str]
    """Innermost first."""
    moved: bool = False
    """Whether this is a view that alignment moves, so that its pixels are not the grid's."""


def _place(image: str) -> tuple[str, list[str]]:
    """The folded stem of a path or URL, and its folders, innermost first."""
    if "://" in image or image.startswith("/data/"):
        image = unquote(image.partition("?d=")[2] or image.partition("?")[0])
    name, *folders = fold(image).replace("\\", "/").split("/")[::-1]
    return _EXTENSION.sub("", name), folders


class Names:
    """A dataset's samples, by their own names and by those of the files that they came from."""

    def __init__(self, dataset: Dataset) -> None:
        self._by_name: dict[str, dict[int, _Known]] = defaultdict(dict)
        fields = ("pk", "key", "stem", "folder", "height", "width", "alignment")
        rows = dataset.samples.filter(archived=False).values_list(*fields, "current__originals")
        for pk, key, stem, folder, height, width, alignment, originals in rows.iterator():
            known = _Known(pk, (height, width), fold(folder).split("/")[::-1])
            self._by_name[key][pk] = self._by_name[stem][pk] = known
            for file in originals:
                moved = file["slot"] == "nir" and alignment in ("off", "accepted")
                name = _place(file["name"])[0]
                self._by_name[name].setdefault(pk, known._replace(moved=moved))

    def match(self, drawings: Iterable[Drawing]) -> tuple[list[Pair], list[Problem]]:
        pairs, problems = [], []
        for drawing in drawings:
            try:
                pairs.append(Pair(drawing, self._sample_of(drawing)))
            except UserError as error:
                problems.append(Problem(drawing.image, str(error)))
        counts = Counter(pair.sample_id for pair in pairs)
        twice = "Its sample is labelled more than once here. Import one set or file at a time."
        problems += [Problem(one.image, twice) for one, pk in pairs if counts[pk] > 1]
        return [pair for pair in pairs if counts[pair.sample_id] == 1], problems

    @cached_property
    def _as_uploaded(self) -> dict[str, dict[int, _Known]]:
        """Label Studio makes "my photo (1)" into "my_photo_1", and drops decomposed accents."""
        found: dict[str, dict[int, _Known]] = defaultdict(dict)
        for name, samples in self._by_name.items():
            for spelled in {name, unicodedata.normalize("NFD", name)}:
                found[fold(re.sub(r"[^-\w.]", "", spelled.replace(" ", "_")))] |= samples
        return found

    def _called(self, stem: str) -> dict[int, _Known]:
        found = self._by_name.get(stem) or self._by_name.get(_DECORATION.sub("", stem))
        if not found and (uploaded := _UPLOADED.fullmatch(stem)):
            found = self._as_uploaded.get(uploaded[1])
        return found or {}

    def _sample_of(self, drawing: Drawing) -> int:
        (stem, folders), (file, beside) = _place(drawing.image), _place(drawing.file)
        found = self._called(stem)
        # labelme names a file after its image. Renaming both leaves the old name inside.
        if drawing.format == "labelme" and (own := self._by_name.get(file)):
            if found and found.keys().isdisjoint(own):
                raise UserError(
                    f"{drawing.file} is named after another sample than its imagePath. "
                    "Correct the one that is wrong."
                )
            found = found or own
        if not found:
            raise UserError("No sample has this name. Import the images first.")
        folders = _telling(folders) or _telling(beside)
        shared = {pk: _in_common(each.folders, folders) for pk, each in found.items()}
        best = [found[pk] for pk, count in shared.items() if count == max(shared.values())]
        if len(best) > 1:
            raise UserError(f"{len(best)} samples have this name, and its folder is of no help.")
        if best[0].moved:
            raise UserError("It was drawn on a NIR view that doesn't line up with the RGB view.")
        size = drawing.height, drawing.width
        if size not in ((0, 0), best[0].size) and (drawing.upright or size[::-1] != best[0].size):
            raise _wrong_size(size, best[0].size)
        return best[0].pk


def _telling(folders: list[str]) -> list[str]:
    return [name for name in folders if name not in _ROLE_FOLDERS]


def _in_common(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second, strict=False)))


def _wrong_size(drawn: tuple[int, ...], real: tuple[int, int]) -> UserError:
    return UserError(f"It was drawn at {drawn[1]}×{drawn[0]}; the sample is {real[1]}×{real[0]}.")


def on_the_grid(labels: np.ndarray, drawing: Drawing, sample: Sample) -> np.ndarray:
    """Some tools draw on a photograph's stored pixels, and ignore its EXIF rotation."""
    size = sample.height, sample.width
    if not labels.size:
        return np.zeros(size, np.uint8)
    if not drawing.upright and (turn := _orientation(sample)) != 1:
        labels = upright_mask(labels, sample.revision.scene().rgb(), turn)
    if labels.shape != size:
        raise _wrong_size(labels.shape, size)
    return labels


def _orientation(sample: Sample) -> int:
    if not (stored := sample.revision.spec["files"].get("rgb")):
        return 1
    with blobs.local_path(stored).open("rb") as file:
        if file.read(2) != b"\xff\xd8":  # Cameras put the tag in JPEGs.
            return 1
        return valid_orientation(open_header(file).getexif().get(ORIENTATION_TAG))
