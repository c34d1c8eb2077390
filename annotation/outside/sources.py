"""Keeping uploaded label files in the store, where any worker finds them."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypedDict

from datasets.formats import archives
from datasets.formats.labels.reading import SUFFIXES, Found, read_labels
from datasets.formats.listing import is_litter, safe_relative
from msod_site.errors import UserError
from msod_site.reporting import Reporter
from msod_site.storage import blobs


class Source(TypedDict, total=False):
    name: str
    sha256: str
    """Of a zip of the uploaded files."""
    path: str
    """Instead, for a command, which runs where the files are."""


def store(files: Iterable[tuple[str, IO[bytes]]]) -> Source:
    """Take files with their relative paths. Those that hold no labels, such as JPEGs, are left."""
    names: dict[str, None] = {}
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch:
        path = Path(scratch, "labels.zip")
        with zipfile.ZipFile(path, "w") as bundle:
            for given, file in files:
                name = safe_relative(given)
                wanted = name.lower().endswith(SUFFIXES) or archives.is_archive(name)
                if name in names:
                    raise UserError(f"Two files are named {name}. Choose their folder instead.")
                if wanted and not is_litter(name):
                    names[name] = None
                    with bundle.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                        shutil.copyfileobj(file, member)
        if not names:
            raise UserError("Choose JSON, XML or PNG label files, or a zip or folder of them.")
        tops = sorted({name.partition("/")[0] for name in names})
        label = tops[0][:150] + (f" and {len(tops) - 1:,} more" if len(tops) > 1 else "")
        return Source(name=label, sha256=blobs.put_file(path, move=True))


@contextmanager
def opened(source: Source, reporter: Reporter) -> Iterator[Found]:
    """The drawings, whose pixels can be had until the block ends."""
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch:
        folder = Path(scratch, "files")
        if "sha256" in source:
            bundle = shutil.copyfile(
                blobs.local_path(source["sha256"]), Path(scratch, "labels.zip")
            )
            archives.unpack(bundle, folder, reporter)
            for inner in [path for path in folder.iterdir() if archives.is_archive(path.name)]:
                if inner.is_file():  # It becomes a folder of the same name.
                    archives.unpack(inner.replace(Path(scratch, inner.name)), inner, reporter)
        elif archives.is_archive(source["path"]):
            archives.unpack(Path(source["path"]), folder, reporter)
        else:
            folder = Path(source["path"])
        yield read_labels(folder, reporter)
