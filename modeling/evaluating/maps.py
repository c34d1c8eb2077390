"""Saliency maps that other people's methods made, kept so that they can be evaluated."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from django.db import transaction

from datasets.formats.archives import is_archive, unpack
from datasets.formats.images import IMAGE_SUFFIXES, encode_png
from datasets.formats.listing import list_files
from datasets.formats.refusals import naming
from datasets.models import Dataset, Entry
from modeling.catalogue import require_admin
from modeling.metrics.folders import pair_maps, read_map
from modeling.models.evaluations import MapSet, UploadedMap
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs import lifecycle
from msod_site.parallel import in_threads
from msod_site.reporting import Reporter
from msod_site.storage import blobs

LONGEST_NAME = 80


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not name or len(name) > LONGEST_NAME or not name.isprintable():
        raise UserError(f"Name the method with 1 to {LONGEST_NAME} printable characters.")
    return name


def store_maps(source: Path, needed: Iterable[Entry], reporter: Reporter) -> dict[str, str]:
    """Store the images in a folder or an archive, and return their hashes by path.

    It is refused at once unless each of the `needed` samples has a map.
    """
    with _as_folder(source, reporter) as folder:
        files = [PurePosixPath(path) for path in list_files(folder)[0]]
        files = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        if not files:
            raise UserError(f"{source.name} holds no images.")
        pair_maps(files, {entry: entry.name for entry in needed}, source.name)

        def store(path: PurePosixPath) -> str:
            with naming(str(path)):
                return blobs.put_bytes(encode_png(read_map(folder / path)))

        stored: dict[str, str] = {}
        for path, sha256 in zip(files, in_threads(store, files), strict=True):
            stored[str(path)] = sha256
            reporter.progress(len(stored), len(files), "Reading the maps")
    return stored


@contextmanager
def _as_folder(source: Path, reporter: Reporter) -> Iterator[Path]:
    if source.is_dir():
        yield source
        return
    check_archive(source.name)
    with TemporaryDirectory(dir=blobs.scratch()) as scratch:
        unpack(source, Path(scratch, "maps"), reporter)
        yield Path(scratch, "maps")


def check_archive(name: str) -> None:
    if not is_archive(name):
        raise UserError(f"{name} is not a folder, a zip or a tar file.")


@transaction.atomic
def add_maps(
    dataset: Dataset, name: str, stored: Mapping[str, str], user: User | None = None
) -> MapSet:
    """Keep what `store_maps` returned. The same maps under the same name are the same set."""
    name = clean_name(name)
    if earlier := dataset.map_sets.filter(name__iexact=name).first():
        if _unwrapped(dict(earlier.maps.values_list("path", "sha256"))) == _unwrapped(stored):
            return earlier
        raise UserError(
            f'There are other maps called "{earlier}". Choose another name, or remove those on '
            "the Evaluate page."
        )
    made = dataset.map_sets.create(name=name, created_by=user)
    UploadedMap.objects.bulk_create(
        UploadedMap(map_set=made, path=path, sha256=sha256) for path, sha256 in stored.items()
    )
    return made


def _unwrapped(stored: Mapping[str, str]) -> dict[str, str]:
    """Without the folder that holds them all, which zipping adds."""
    outer = posixpath.commonpath([posixpath.dirname(path) for path in stored] or [""])
    return {path.removeprefix(f"{outer}/"): sha256 for path, sha256 in stored.items()}


@transaction.atomic
def remove_maps(maps: MapSet, user: User | None = None) -> None:
    """Forget uploaded maps, with their results."""
    require_admin(maps.dataset, user)
    for evaluation in maps.evaluations.select_related("job"):
        lifecycle.cancel(evaluation.job)
    maps.delete()


def maps_for(maps: MapSet, entries: Iterable[Entry]) -> dict[int, str]:
    """The hash of each entry's map, by the entry's id. A sample with none is refused."""
    stored = {PurePosixPath(path): sha for path, sha in maps.maps.values_list("path", "sha256")}
    pairs = pair_maps(sorted(stored), {entry: entry.name for entry in entries}, maps)
    return {entry.pk: stored[path] for entry, path in pairs.items()}
