"""Telling a sample that is already in the dataset from a new one with the same name."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

from datasets.formats.images import read_image
from datasets.formats.masks import looks_like_mask
from datasets.formats.pairing import Capture
from datasets.imaging.captures import join_views
from datasets.imaging.duplicates import fingerprint, near_groups
from datasets.models import Dataset, GroundTruth, Import, Sample
from datasets.names import file_safe, fold, unique_names
from msod_site.errors import UserError

_PER_QUERY = 400


@dataclass
class Item:
    """A capture, and the sample that it will become or change."""

    capture: Capture
    origin: str
    """The capture's folder, as `Sample.folder` keeps it."""
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each file's size and time when the import first saw it."""
    hashes: dict[str, str] = field(default_factory=dict)
    """Only a capture with a namesake is hashed ahead. The store hashes the others."""
    namesakes: list[Sample] = field(default_factory=list)
    known: Sample | None = None
    imported_mask: tuple[str, ...] = ()
    """Of the known sample's last imported mask: the SHA-256 of its file, and of its stored form."""
    name: str = ""

    @property
    def stem(self) -> str:
        return fold(file_safe(self.capture.short_stem))


def match(dataset: Dataset, root: Path, items: list[Item], *, by_name_alone: bool) -> None:
    """Fill in each item's `known` sample, if one of its namesakes is that, and its `name`.

    A name alone is weak evidence, since cameras restart their numbering. A picture belongs to
    a namesake if they share a file, come from one folder, or look the same.
    """
    claimed: set[int] = set()

    def claim(fits: Callable[[Item, Sample], bool]) -> None:
        for item in items:
            free = (one for one in item.namesakes if one.pk not in claimed and fits(item, one))
            if item.known is None and (sample := next(free, None)):
                item.known = sample
                claimed.add(sample.pk)

    claim(lambda item, sample: _share_a_file(item, sample) and _same_folder(item, sample))
    claim(_share_a_file)
    # Unchanged files show that a folder is an earlier one, even if it has moved.
    moved = {(item.origin, item.known.folder) for item in items if item.known}
    claim(lambda item, sample: (item.origin, sample.folder) in moved)
    claim(lambda item, sample: _same_folder(item, sample) and _may_be_an_edit(item, sample))
    claim(lambda item, sample: by_name_alone and sample.key == fold(item.capture.stem))
    claim(lambda item, _: len(item.namesakes) == 1 and not item.capture.has_picture)
    claim(lambda item, sample: _look_alike(root, item, sample))

    for item in items:
        _take_as_late_mask(root, item)
    _find_imported_masks([item for item in items if item.known])
    new = [item for item in items if item.known is None and item.capture.has_picture]
    places = [(item.origin or root.name, item.capture.stem) for item in new]
    taken = set(dataset.samples.values_list("key", flat=True)) if new else set()
    for item, name in zip(new, unique_names(places, taken), strict=True):
        item.name = name
    for item in items:
        item.name = item.known.name if item.known else item.name or item.capture.stem


def find_namesakes(dataset: Dataset, items: list[Item]) -> None:
    samples = dataset.samples.select_related("current", "tagset").order_by("pk")
    for part in batched(items, _PER_QUERY, strict=False):
        stems = [item.stem for item in part]
        found: dict[str, dict[int, Sample]] = defaultdict(dict)
        for sample in [*samples.filter(stem__in=stems), *samples.filter(key__in=stems)]:
            found[sample.stem][sample.pk] = found[sample.key][sample.pk] = sample
        for item in part:
            item.namesakes = list(found[item.stem].values())


def _find_imported_masks(items: list[Item]) -> None:
    truths = GroundTruth.objects.filter(imported_by__isnull=False).order_by("pk")
    truths = truths.exclude(imported_by__stage=Import.Stage.UNDONE)
    for part in batched(items, _PER_QUERY, strict=False):
        rows = truths.filter(sample__in=[item.known for item in part])
        latest = {
            sample: (original["sha256"], stored)
            for sample, original, stored in rows.values_list("sample", "original", "mask__sha256")
            if original
        }
        for item in part:
            item.imported_mask = latest.get(item.known.pk, ()) if item.known else ()


def _share_a_file(item: Item, sample: Sample) -> bool:
    """A blank NIR frame, which has no fingerprint, is the same for any scene."""
    capture, revision = item.capture, sample.revision
    paths = list(capture.cube.data) if capture.cube else [capture.files.get("rgb", "")]
    if any(revision.fingerprints[1:]):
        paths.append(capture.files.get("nir", ""))
    own = {item.hashes[path] for path in paths if path}
    return any(file["sha256"] in own for file in revision.originals)


def _may_be_an_edit(item: Item, sample: Sample) -> bool:
    """Whether a folder's path alone may give this file to the sample.

    Any two uploads can be called "captures". And a memory card has the same path each time, so
    its next picture must not land under masks that were made for the last one.
    """
    if not item.capture.has_picture:
        return True
    on_server = item.origin.startswith("/") and item.origin == sample.folder
    return on_server and ("mask" in item.capture.files or not sample.masks.exists())


def _take_as_late_mask(root: Path, item: Item) -> None:
    """01.png, imported alone, is the mask of 01.jpg just as it would have been beside it."""
    files = item.capture.files
    if list(files) != ["rgb"] or not item.namesakes or item.capture.cube:
        return
    sample = item.known or (item.namesakes[0] if len(item.namesakes) == 1 else None)
    if sample is None or _share_a_file(item, sample):
        return
    suffixes = {Path(file["name"]).suffix.lower() for file in sample.revision.originals[:1]}
    if Path(files["rgb"]).suffix.lower() not in suffixes and looks_like_mask(root / files["rgb"]):
        item.known, files["mask"] = sample, files.pop("rgb")


def _same_folder(item: Item, sample: Sample) -> bool:
    """A browser gives only the end of a path, and of loose files nothing at all."""
    shorter, longer = sorted((fold(item.origin), fold(sample.folder)), key=len)
    return bool(shorter) and (shorter == longer or longer.endswith(f"/{shorter}"))


def _look_alike(root: Path, item: Item, sample: Sample) -> bool:
    if "rgb" not in item.capture.files or not sample.revision.fingerprints:
        return False
    try:
        rgb = join_views({"rgb": read_image(root / item.capture.files["rgb"])}, {"rgb": ""}).rgb
    except UserError:
        return False
    stored = bytes.fromhex(sample.revision.fingerprints[0])
    same_grid = rgb.shape[:2] == (sample.height, sample.width)
    return same_grid and bool(near_groups([[fingerprint(rgb)], [stored]]))
