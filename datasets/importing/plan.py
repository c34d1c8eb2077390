"""The stages that a preview and an import share: find, hash, match, tag and read."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from datasets.cameras import all_profiles
from datasets.formats import limits
from datasets.formats.archives import archive_stem, is_archive, unpack
from datasets.formats.discovery import Discovery, discover
from datasets.formats.listing import Problem
from datasets.formats.roles import root_role
from datasets.imaging.duplicates import fingerprints_of
from datasets.importing.cubes import read_cube
from datasets.importing.images import read_images
from datasets.importing.masks import read_mask
from datasets.importing.matching import Item, find_namesakes, match
from datasets.importing.outcome import Outcome, Refused, Source, stamp_of
from datasets.importing.rule import Rule
from datasets.importing.tagging import Tagging, plan_tags
from datasets.models import Import
from msod_site.allocation import reuse_image_memory
from msod_site.errors import UserError
from msod_site.parallel import in_threads
from msod_site.reporting import Reporter
from msod_site.storage.hashes import hash_file

UPLOADED = "files"
"""The folder in an import's staging area that uploads go to."""


@dataclass
class Plan:
    found: Discovery
    items: list[Item]
    tagging: Tagging
    problems: list[Problem]
    rule: Rule

    def outcomes(self, reporter: Reporter, *, store: bool) -> Iterator[Outcome]:
        profiles = {profile.name: profile for profile in all_profiles()}
        source = Source(self.found.root, self.rule, profiles, self._paired_folders(), store)
        reuse_image_memory()
        verb = "Importing" if store else "Checking"
        for done, outcome in enumerate(in_threads(partial(_read, source), self.items)):
            reporter.progress(done, len(self.items), f"{verb} {outcome.item.name}")
            yield outcome

    def _paired_folders(self) -> set[str]:
        """Where at least half of the images have a partner, one without is taken for a mistake."""
        lead: Counter[str] = Counter()
        for capture in self.found.captures:
            if "rgb" in capture.files:
                lead[capture.folder] += 1 if "nir" in capture.files else -1
        return {folder for folder, margin in lead.items() if margin >= 0}


def make_plan(batch: Import, reporter: Reporter) -> Plan:
    rule = Rule(**batch.rule)
    path = unpacked(batch, reporter)
    reporter.progress(0, 1, "Looking through the files")
    found = discover(path, words=rule.words, band_files=rule.band_files, confined=batch.confined)
    problems, base = list(found.problems), _origin(batch, found.root)
    every = [Item(one, posixpath.join(base, one.folder).rstrip("/")) for one in found.captures]
    find_namesakes(batch.dataset, every)
    items = []
    for done, problem in enumerate(in_threads(partial(_examine, found.root), every)):
        reporter.progress(done, len(every), "Comparing with what is here")
        if problem:
            problems.append(problem)
        else:
            items.append(every[done])
    match(batch.dataset, found.root, items, by_name_alone=rule.replace_namesakes)
    tagging = plan_tags(batch.dataset, found, items, rule, posixpath.basename(base))
    return Plan(found, items, tagging, problems + tagging.problems, rule)


def unpacked(batch: Import, reporter: Reporter) -> Path:
    """The folder or file to search. An archive is unpacked once, into the staging area."""
    if batch.server_path:
        path = Path(batch.server_path)
        if not (is_archive(path.name) and path.is_file()):
            return path
        archives, folder = [path], batch.staging / UPLOADED
    else:
        folder = batch.staging / UPLOADED
        archives = [one for one in folder.iterdir() if is_archive(one.name) and one.is_file()]
    for archive in archives:
        target = folder / archive_stem(archive.name)
        if not target.exists():
            unpack(archive, target, reporter)
        elif any(path.startswith(f"{target.name}/") for path in batch.manifest):
            continue  # Its folder was uploaded beside it.
        if not batch.server_path:
            archive.unlink()
    return folder


def _origin(batch: Import, root: Path) -> str:
    """What goes before a capture's folder. Only on the server is the whole path known."""
    if root.is_relative_to(batch.staging):
        return ""
    return (root.parent if root_role(root.name) else root).as_posix()


def _examine(root: Path, item: Item) -> Problem | None:
    for path in item.capture.paths:
        try:
            size, _ = item.stamps[path] = stamp_of(root / path)
            limits.check_file_bytes(size)
            if item.namesakes:
                item.hashes[path] = hash_file(root / path)
        except OSError as error:
            return Problem(path, f"It can't be read: {error.strerror}.")
        except UserError as error:
            return Problem(path, str(error))
    return None


def _read(source: Source, item: Item) -> Outcome:
    outcome = Outcome(item)
    try:
        if item.known is None and not item.capture.has_picture:
            raise UserError(_why_homeless(item))
        if item.capture.cube:
            read_mask(source, outcome, inside=read_cube(source, outcome, item.capture.cube))
        else:
            read_mask(source, outcome, views=read_images(source, outcome))
    except UserError as error:
        path = error.path if isinstance(error, Refused) else item.capture.paths[0]
        problems = [Problem(path, str(error))]
        return Outcome(item, usable=False, problems=problems, cube_group=outcome.cube_group)
    if source.store and outcome.spec:
        outcome.fingerprints = fingerprints_of(outcome.rgb, outcome.nir)
    return outcome


def _why_homeless(item: Item) -> str:
    what = "NIR or thermal image" if "nir" in item.capture.files else "mask"
    if len(item.namesakes) > 1:
        names = ", ".join(sample.name for sample in item.namesakes[:4])
        return f"This {what} could belong to several samples ({names}). Name it after one."
    return f'It looks like a {what}, but there is no RGB image or cube "{item.capture.stem}".'
