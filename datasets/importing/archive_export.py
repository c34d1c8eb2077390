"""Importing another installation's archive export, as a version with the same hash."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from datasets import audit, tags
from datasets.formats import limits
from datasets.formats.decoding import naming, refusing_damage
from datasets.formats.exports.archive import Archive, find_archive, hashes_of, read_archive
from datasets.formats.exports.contents import MANIFEST, FrozenSample
from datasets.formats.fixations import Fixations, decode_fixations
from datasets.formats.listing import list_files
from datasets.formats.masks import decode_mask
from datasets.imaging import alignment
from datasets.imaging.duplicates import fingerprint
from datasets.imaging.scene import Scene
from datasets.importing import archive_gaze
from datasets.importing.plan import unpacked
from datasets.importing.undo import snapshot
from datasets.models import Alignment, Dataset, Import, Mask, Sample, Version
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

_PER_COMMIT = 40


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
    for start in range(0, len(checked), _PER_COMMIT):
        job.progress(start, len(checked), "Adding the samples")
        with job.atomic():
            for one in checked[start : start + _PER_COMMIT]:
                entries.append(_save(batch, one, counts, repeated=version is not None))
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
    rows = dataset.samples.values_list("key", "name", "current__spec")
    known = {
        key: (name, main_file(spec), spec["height"], spec["width"]) for key, name, spec in rows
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
        views = [view for view in (rgb, nir) if view is not None]
        masks = {
            sha256: decode_mask(paths[sha256].read_bytes())
            for sha256 in filter(None, [sample.mask, sample.soft_map, *sample.raters.values()])
        }
        if rgb.shape[:2] != shape or any(
            (m.shape, m.dtype) != (shape, "u1") for m in masks.values()
        ):
            raise UserError("Its picture or one of its masks has the wrong size or depth.")
        checked = _Checked(sample, [fingerprint(view).hex() for view in views], _alignment(scene))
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


def _save(batch: Import, checked: _Checked, counts: Counter[str], *, repeated: bool) -> EntryRow:
    """Bring a sample to the archive's state, as any import would, and return its entry."""
    frozen = checked.sample
    tagset = tags.tagset_for(frozen.tags)
    sample, added = batch.dataset.samples.get_or_create(
        key=fold(frozen.name),
        defaults={"name": frozen.name, "stem": fold(frozen.name), "tagset": tagset}
        | {"height": frozen.spec["height"], "width": frozen.spec["width"], "added_by": batch},
    )
    before = None if added else snapshot(sample)
    if sample.archived and sample.added_by and sample.added_by.stage == Import.Stage.UNDONE:
        sample.archived = False  # The undo could only hide it.
    gaze = None if repeated else _update(batch, sample, checked)
    after = snapshot(sample)
    Sample.objects.filter(pk=sample.pk).update(**after)
    if after != before:
        batch.changes.create(sample=sample, before=before, after=after)
    counts["added" if added else "unchanged" if after == before else "updated"] += 1
    counts["with_ground_truth"] += sample.ground_truth_id is not None
    counts["misaligned"] += sample.alignment == Alignment.OFF
    counts["archived"] += sample.archived
    truth = sample.ground_truth_id if frozen.mask else None
    return frozen.name, frozen.subset, sample.pk, sample.revision.pk, truth, gaze, tagset.pk


def _update(batch: Import, sample: Sample, checked: _Checked) -> int | None:
    """Returns the id of the archive's fixations, if it has any."""
    frozen = checked.sample
    if sample.current is None or not frozen.tags.items() <= sample.tags.items():
        sample.tagset = tags.tagset_for(sample.tags | frozen.tags)
        for facet, value in frozen.tags.items():
            tags.add_values(batch.dataset, facet, [value])
    if sample.current is None or sample.current.spec != frozen.spec:
        sample.kind, sample.alignment = frozen.spec["kind"], checked.alignment
        sample.current = sample.revisions.create(
            spec=frozen.spec,
            originals=frozen.originals,
            fingerprints=checked.fingerprints,
            reason="Imported from an archive export",
            created_by=batch.created_by,
        )
    if frozen.mask and not (sample.ground_truth and sample.ground_truth.mask.sha256 == frozen.mask):
        _add_truth(batch, sample, checked, frozen.mask)
    if frozen.gaze is None or checked.points is None:
        return None
    return archive_gaze.save(sample, frozen.gaze, checked.points).pk


def _add_truth(batch: Import, sample: Sample, checked: _Checked, mask_sha256: str) -> None:
    def mask(sha256: str) -> Mask:
        coverage = checked.coverage[sha256]
        return sample.masks.create(sha256=sha256, origin=Mask.Origin.IMPORTED, coverage=coverage)

    frozen = checked.sample
    sample.ground_truth = truth = sample.truths.create(
        mask=mask(mask_sha256),
        method=frozen.method,
        soft_map=frozen.soft_map,
        original=frozen.mask_original,
        note="From an archive export.",
        imported_by=batch,
        created_by=batch.created_by,
    )
    change = f"New ground truth, imported from {batch}."
    audit.record(sample.dataset_id, batch.created_by, audit.Topic.TRUTH, sample, change)
    for rater, sha256 in frozen.raters.items():
        truth.inputs.add(Signature.objects.create(mask=mask(sha256), rater=rater).mask)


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
