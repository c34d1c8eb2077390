"""A whole export as a stream of files, and the two places that it can go."""

import json
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from datasets.formats.exports import archive, coco
from datasets.formats.exports.contents import MANIFEST, File, FrozenSample, Options, Store, Written
from datasets.formats.exports.croissant import croissant
from datasets.formats.exports.datasheet import datasheet
from datasets.formats.exports.samples import SampleWriter
from datasets.formats.refusals import naming
from datasets.formats.split_lists import SUBSETS
from msod_site.allocation import reuse_image_memory
from msod_site.parallel import in_threads
from msod_site.reporting import Reporter
from msod_site.tables import csv_text

CHECKSUMS = "SHA256SUMS"
_SMALL_PIXELS = 2**19
_FIXED_COLUMNS = ("name", "subset")


def export_files(
    header: dict[str, Any],
    samples: Sequence[FrozenSample],
    options: Options,
    store: Store,
    scratch: Path,
    reporter: Reporter,
) -> Iterator[File]:
    """Each file once, with the manifest last. Their bytes depend on the first three alone."""

    def write(sample: FrozenSample) -> tuple[Written, list[File]]:
        with naming(sample.name):
            return SampleWriter(sample, options, store, scratch).write()

    reuse_image_memory()
    written: list[Written] = []
    checksums: dict[str, str] = {}
    each = in_threads if _is_heavy(samples, options) else map
    for one, files in each(write, samples):
        written.append(one)
        reporter.progress(len(written), len(samples), f"Writing {one.sample.name}")
        yield from (file for file in files if file.path not in checksums)
        checksums.update((file.path, file.sha256) for file in files)
    closing = list(_describing(header, options, written))
    manifest = _manifest(header, options, written)
    checksums.update((file.path, file.sha256) for file in (*closing, manifest))
    yield from closing
    yield File.of(CHECKSUMS, "".join(f"{checksums[path]}  {path}\n" for path in sorted(checksums)))
    yield manifest


def _is_heavy(samples: Sequence[FrozenSample], options: Options) -> bool:
    """A small mask is many short calls, on which threads gain less than they cost."""
    largest = max((one.spec["height"] * one.spec["width"] for one in samples), default=0)
    return "images" in options.parts or largest > _SMALL_PIXELS or any(one.gaze for one in samples)


def write_folder(files: Iterable[File], folder: Path) -> int:
    """Returns how many there were."""
    made, count = set(), 0
    for file in files:
        if (inside := file.path.rpartition("/")[0]) not in made:
            (folder / inside).mkdir(parents=True, exist_ok=True)
            made.add(inside)
        path, count = f"{folder}/{file.path}", count + 1
        if isinstance(file.content, bytes):
            with open(path, "wb") as out:  # noqa: PTH123 (a Path costs as much as a small file)
                out.write(file.content)
        else:
            (shutil.move if file.temporary else shutil.copyfile)(file.content, path)
    return count


def write_zip(files: Iterable[File], path: Path) -> None:
    with zipfile.ZipFile(path, "w") as zipped:
        for file in files:
            # The default date, 1980, keeps the bytes the same from one export to the next.
            member = zipfile.ZipInfo(file.path)
            member.external_attr = 0o100644 << 16
            if isinstance(file.content, bytes):
                zipped.writestr(member, file.content)
                continue
            with (
                file.content.open("rb") as source,
                zipped.open(member, "w", force_zip64=True) as to,
            ):
                shutil.copyfileobj(source, to, 2**20)
            if file.temporary:
                file.content.unlink()


def _describing(header: dict[str, Any], options: Options, written: list[Written]) -> Iterator[File]:
    samples = [one.sample for one in written]
    if options.format == "coco":
        yield from coco.annotation_files(header, written)
    if options.format == "rgbn-sod":
        yield from _lists(written)
    facets = sorted({facet for sample in samples for facet in sample.tags})
    columns = [*_FIXED_COLUMNS, *(f"tag.{f}" if f in _FIXED_COLUMNS else f for f in facets)]
    rows = ([one.name, one.subset, *(one.tags.get(f, "") for f in facets)] for one in samples)
    yield (table := File.of("tags.csv", csv_text([columns, *rows]).encode("utf-8-sig")))
    yield File.of("DATASHEET.md", datasheet(header, written))
    yield File.of_json("croissant.json", croissant(header, options, written, table, columns))


def _lists(written: list[Written]) -> Iterator[File]:
    """A line for each view, as published. Code for this layout expects a mask for every line."""
    lists: dict[str, list[str]] = {subset: [] for subset in SUBSETS}
    for one in written:
        sample = one.sample
        views = ("nir", "rgb") if sample.spec["kind"] == "pair" or "nir" in one.roles else ("rgb",)
        lines = lists.setdefault(sample.subset + ("" if sample.mask else "_unlabelled"), [])
        lines += [f"{sample.name}_{view}\n" for view in views]
    return (File.of(f"{name}.txt", "".join(lines)) for name, lines in lists.items())


def _manifest(header: dict[str, Any], options: Options, written: list[Written]) -> File:
    lines = [
        one.sample.record()
        | {"paths": one.paths, "roles": one.roles}
        | {"method": one.sample.method, "agreement": one.agreement}
        | (archive.provenance(one.sample) if options.format == "archive" else {})
        for one in written
    ]
    # A line for each sample. With `indent`, Python would encode them ten times as slowly.
    top = json.dumps(header | described(options), indent=1, sort_keys=True).removesuffix("\n}")
    samples = ",\n  ".join(json.dumps(line, sort_keys=True) for line in lines)
    return File.of(MANIFEST, f'{top},\n "samples": [\n  {samples}\n ]\n}}\n')


def described(options: Options) -> dict[str, Any]:
    """The options, as a manifest gives them."""
    return {"layout": options.format, "cubes": options.cubes, "parts": options.parts}
