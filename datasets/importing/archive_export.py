"""Importing another installation's archive export, as a version with the same hash."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from datasets import tags
from datasets.formats import limits
from datasets.formats.exports.archive import Archive, find_archive, hashes_of, read_archive
from datasets.formats.exports.contents import MANIFEST, FrozenSample
from datasets.formats.fixations import Fixations, decode_fixations
from datasets.formats.listing import list_files
from datasets.formats.masks import decode_mask
from datasets.formats.refusals import naming, refusing_damage
from datasets.imaging import alignment
from datasets.imaging.duplicates import fingerprints_of
from datasets.imaging.scene import Scene
from datasets.importing import archive_gaze, rows
from datasets.importing.plan import unpacked
from datasets.models import Alignment, Dataset, GroundTruth, Import, Mask, Sample, TagSet, Version
from datasets.models.versions import Signature
from datasets.names import fold
from datasets.versions.about import TERMS
from datasets.versions.draft import placed_samples
from datasets.versions.freeze import EntryRow, save_version
from datasets.versions.leaks import main_file
from datasets.versions.rules import SplitRule, carried_rule, latest_version
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.parallel import in_threads
from msod_site.storage import blobs
from msod_site.storage.hashes import hash_file


@dataclass
class _Checked:
    """A sample whose files are all here and readable, and what reading them showed."""

    sample: FrozenSample
    fingerprints: list[str]
    alignment: str
    coverage: dict[str, float] = field(default_factory=dict)
    points: Fixations | None = None


def found_in(batch: Import, job: JobContext) -> Archive | None:
    root = find_archive(unpacked(batch, job))
    return read_archive(root) if root else None


def preview(job: JobContext, batch: Import, archive: Archive) -> dict[str, Any]:
    _check(job, batch, archive)
    known = set(batch.dataset.samples.values_list("key", flat=True))
    counts: Counter[str] = Counter()
    for sample in archive.samples:
        action = "unchanged" if fold(sample.name) in known else "add"
        counts.update([action, sample.spec["kind"], *["mask"] * bool(sample.mask)])
    header = {key: archive.header[key] for key in ("version", "hash")}
    return {"archive": header, "counts": counts, "usable": True}


def store(job: JobContext, batch: Import, archive: Archive) -> dict[str, Any]:
    """Nothing is stored unless every file is sound. Safe to repeat."""
    paths, checked = _check(job, batch, archive)
    needed = sorted({sha256 for sample in archive.samples for sha256 in hashes_of(sample)})
    for done, sha256 in enumerate(in_threads(lambda one: blobs.put_file(paths[one]), needed)):
        job.progress(done, len(needed), "Storing the files")
        if sha256 != needed[done]:
            raise UserError(f"{paths[needed[done]].name} changed while it was being imported.")
    counts: Counter[str] = Counter()
    # What people did to the samples since an earlier import of this version must stand.
    version = batch.dataset.versions.filter(hash=archive.header["hash"]).first()
    entries = []
    for start in range(0, len(checked), rows.SAMPLES_PER_COMMIT):
        job.progress(start, len(checked), "Adding the samples")
        with job.atomic():
            part = checked[start : start + rows.SAMPLES_PER_COMMIT]
            entries += _save(batch, part, counts, repeated=version is not None)
    with job.atomic():
        _adopt_words(batch.dataset, archive.header["about"])
        if version is None:
            version, origin = _version(batch, archive), archive.header["version"]
            save_version(version, entries, f"Imported from an archive export of {origin}.")
    made = {"version": str(version), "hash": version.hash, "number": version.number}
    return {**counts, **made, "problems": [], "notices": []}


def _check(
    job: JobContext, batch: Import, archive: Archive
) -> tuple[dict[str, Path], list[_Checked]]:
    """Each file by its hash, and each sample as read from those files."""
    with naming(MANIFEST), refusing_damage("archive export's manifest"):
        carried_rule(archive.header)
    _refuse_namesakes(batch.dataset, archive.samples)
    files = [archive.root / path for path in list_files(archive.root, confined=batch.confined)[0]]
    paths = {}
    for done, sha256 in enumerate(in_threads(hash_file, files)):
        job.progress(done, len(files), "Checking the files")
        paths[sha256] = files[done]
    checked: list[_Checked] = []
    for one in in_threads(partial(_read, paths), archive.samples):
        job.progress(len(checked), len(archive.samples), f"Checking {one.sample.name}")
        checked.append(one)
    gazed = {one.sample.name: one.points for one in checked if one.points is not None}
    archive_gaze.check_pseudonyms(batch.dataset, gazed)
    return paths, checked


def _refuse_namesakes(dataset: Dataset, samples: list[FrozenSample]) -> None:
    """A name is part of the hash, so a sample can't be renamed to make room."""
    here = dataset.samples.values_list("key", "name", "current__spec")
    known = {
        key: (name, main_file(spec), spec["height"], spec["width"]) for key, name, spec in here
    }
    for sample in samples:
        with naming(sample.name), refusing_damage("sample"):
            own = (sample.name, main_file(sample.spec), sample.spec["height"], sample.spec["width"])
        if known.get(fold(sample.name), own) != own:
            raise UserError(
                f'{dataset} already has another picture called "{sample.name}". '
                "Import this archive export into a new dataset."
            )


def _read(paths: dict[str, Path], sample: FrozenSample) -> _Checked:
    spec, shape = sample.spec, (sample.spec["height"], sample.spec["width"])
    with naming(sample.name), refusing_damage("sample"):
        if missing := [sha256 for sha256 in hashes_of(sample) if sha256 not in paths]:
            raise UserError(
                f"Its file with the SHA-256 {missing[0]} is missing or changed. "
                "Copy or unpack the archive export again."
            )
        if any(text != tags.clean(text) for tag in sample.tags.items() for text in tag):
            raise UserError("Its tags are not as MSOD writes them.")
        limits.check_cube(*shape, spec["bands"], 1)
        scene = Scene(spec, paths.__getitem__)
        rgb, nir = scene.rgb(), scene.nir()
        masks = {
            sha256: decode_mask(paths[sha256].read_bytes())
            for sha256 in filter(None, [sample.mask, sample.soft_map, *sample.raters.values()])
        }
        if rgb.shape[:2] != shape or any(
            (m.shape, m.dtype) != (shape, "u1") for m in masks.values()
        ):
            raise UserError("Its picture or one of its masks has the wrong size or depth.")
        checked = _Checked(sample, fingerprints_of(rgb, nir), _alignment(scene))
        if spec["kind"] == "pair" and nir is not None and not checked.alignment:
            checked.alignment = alignment.check(rgb, nir)
        checked.coverage = {key: np.count_nonzero(m) / m.size for key, m in masks.items()}
        if sample.gaze:
            points = decode_fixations(paths[sample.gaze.sha256].read_bytes())
            if not points.inside(shape).all():
                raise UserError("Some of its fixations lie outside it.")
            checked.points = points
        return checked


def _alignment(scene: Scene) -> str:
    moved = "alignment" in scene.spec or "band_alignment" in scene.spec.get("cube", {})
    return Alignment.ACCEPTED if moved else Alignment.NONE


def _save(
    batch: Import, part: list[_Checked], counts: Counter[str], *, repeated: bool
) -> list[EntryRow]:
    """Bring samples to the archive's state, as any import would, and return their entries."""
    samples = batch.dataset.samples.select_related("tagset", "current", "ground_truth__mask")
    known = {one.key: one for one in samples.filter(key__in=[fold(c.sample.name) for c in part])}
    tagset_for = cache(lambda pairs: _tagset(batch.dataset, dict(pairs)))
    changes = []
    for one in part:
        change = rows.Change(known.get(fold(one.sample.name)) or _new_sample(batch, one.sample))
        change.revive()
        if not repeated or change.before is None:
            present = change.sample.tags if change.before else {}
            change.sample.tagset = tagset_for(frozenset((present | one.sample.tags).items()))
            _update(change, one)
        changes.append(change)
    counts += rows.save(batch, changes) + rows.states(changes)
    entries: list[EntryRow] = []
    for one, change in zip(part, changes, strict=True):
        frozen, sample, gaze = one.sample, change.sample, None
        if change.truth:
            _add_raters(change.truth, one)
        if repeated:
            continue
        if frozen.gaze and one.points is not None:
            gaze = archive_gaze.save(sample, frozen.gaze, one.points).pk
        truth = sample.ground_truth_id if frozen.mask else None
        tagset = tagset_for(frozenset(frozen.tags.items())).pk
        entries.append(
            (frozen.name, frozen.subset, sample.pk, sample.revision.pk, truth, gaze, tagset)
        )
    return entries


def _tagset(dataset: Dataset, wanted: dict[str, str]) -> TagSet:
    for facet, value in wanted.items():
        tags.add_values(dataset, facet, [value])
    return tags.tagset_for(wanted)


def _new_sample(batch: Import, frozen: FrozenSample) -> Sample:
    return Sample(
        dataset=batch.dataset,
        name=frozen.name,
        key=fold(frozen.name),
        stem=fold(frozen.name),
        height=frozen.spec["height"],
        width=frozen.spec["width"],
        added_by=batch,
    )


def _update(change: rows.Change, checked: _Checked) -> None:
    frozen, sample = checked.sample, change.sample
    if sample.current is None or sample.current.spec != frozen.spec:
        change.add_revision(
            checked.alignment,
            spec=frozen.spec,
            originals=frozen.originals,
            fingerprints=checked.fingerprints,
            reason="Imported from an archive export",
        )
    if frozen.mask and not (sample.ground_truth and sample.ground_truth.mask.sha256 == frozen.mask):
        change.add_truth(
            frozen.mask,
            checked.coverage[frozen.mask],
            method=frozen.method,
            soft_map=frozen.soft_map,
            original=frozen.mask_original,
            note="From an archive export.",
        )


def _add_raters(truth: GroundTruth, checked: _Checked) -> None:
    raters = checked.sample.raters
    masks = Mask.objects.bulk_create(
        Mask(
            sample=truth.sample,
            sha256=sha256,
            origin=Mask.Origin.IMPORTED,
            coverage=checked.coverage[sha256],
        )
        for sha256 in raters.values()
    )
    Signature.objects.bulk_create(
        Signature(mask=mask, rater=rater) for mask, rater in zip(masks, raters, strict=True)
    )
    truth.inputs.add(*masks)


def _adopt_words(dataset: Dataset, about: dict[str, Any]) -> None:
    dataset.refresh_from_db()
    keys = ("description", "synthetic", *TERMS)
    Dataset.objects.filter(pk=dataset.pk).update(
        **{key: getattr(dataset, key) or about[key] for key in keys}
    )


def _version(batch: Import, archive: Archive) -> Version:
    """It keeps its number where that is still to come, so that citations of it hold."""
    header, previous = archive.header, latest_version(batch.dataset)
    number = max(header["number"], previous.number + 1 if previous else 1)
    rule = replace(carried_rule(header), since=number)
    if previous and (earlier := SplitRule.of(previous)).folds == rule.folds:
        # Unless it moves a sample, it is no re-split, and those that it lacks keep their subsets.
        placed, subsets = placed_samples(batch.dataset, earlier), rule.subsets(header["fold"])
        if all(subsets[placed[s.name]] == s.subset for s in archive.samples if s.name in placed):
            rule = replace(rule, since=earlier.since)
    return Version(
        dataset=batch.dataset,
        number=number,
        kinds=Counter(sample.spec["kind"] for sample in archive.samples),
        created_by=batch.created_by,
        created_at=datetime.fromisoformat(header["frozen_at"]),
        purged_at=header["purged_at"] and datetime.fromisoformat(header["purged_at"]),
        **{key: header[key] for key in ("hash", "fold", "notes", "about", "warnings", "leaks")},
        **rule.stored(),
    )
