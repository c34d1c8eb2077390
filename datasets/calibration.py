"""Changing how stored cubes are read: wavelengths, gains, and dark and white references."""

import copy
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet

from datasets import curation
from datasets.activity import start_job
from datasets.formats import limits
from datasets.formats.cubes import as_band_files, check_settings, find_cubes, open_cube
from datasets.formats.refusals import naming
from datasets.imaging.spec import CubeSettings
from datasets.models import Sample
from datasets.names import file_safe
from msod_site.accounts.models import User
from msod_site.errors import UserError
from msod_site.jobs.context import JobContext
from msod_site.jobs.models import Job
from msod_site.storage import blobs

REFERENCES = ("dark", "white")
Original = dict[str, Any]


def cubes_like(sample: Sample) -> QuerySet[Sample]:
    """The dataset's cubes with as many bands: as a rule, those from the same camera."""
    cubes = sample.dataset.samples.filter(kind="cube", archived=False)
    return cubes.filter(current__spec__bands=sample.revision.spec["bands"])


def start_calibration(
    sample: Sample,
    user: User,
    *,
    settings: CubeSettings,
    cleared: Sequence[str] = (),
    references: dict[str, list[UploadedFile]] | None = None,
    all_like: bool = False,
) -> Job:
    """Settings and references that are not named stay. A reference with no files is removed."""
    check_settings(settings, sample.revision.spec["bands"])
    params = {
        "sample_id": sample.pk,
        "settings": settings,
        "cleared": cleared,
        "references": {
            slot: [_keep(slot, file) for file in files]
            for slot, files in (references or {}).items()
        },
        "all_like": all_like,
    }
    title = f"Calibrate {sample}" + (" and the cubes like it" if all_like else "")
    return start_job([sample.dataset], f"{__name__}.run", title, params, user=user)


def _keep(slot: str, upload: UploadedFile) -> Original:
    name = file_safe(upload.name or slot)
    with naming(name):
        limits.check_file_bytes(upload.size or 0)
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch:
        with Path(scratch, name).open("wb") as out:
            out.writelines(upload.chunks())
        sha256 = blobs.put_file(Path(scratch, name), move=True)
    return {"slot": slot, "name": name, "sha256": sha256, "bytes": upload.size}


def run(
    job: JobContext,
    sample_id: int,
    settings: CubeSettings,
    cleared: list[str],
    references: dict[str, list[Original]],
    all_like: bool,
) -> dict[str, Any]:
    sample = Sample.objects.select_related("current").get(pk=sample_id)
    bands = sample.revision.spec["bands"]
    arrays = {slot: _convert(files, bands) for slot, files in references.items() if files}
    others = cubes_like(sample).exclude(pk=sample_id).select_related("current") if all_like else []
    targets = [sample, *others]
    for done, target in enumerate(targets):
        job.progress(done, len(targets), f"Calibrating {target}")
        spec = copy.deepcopy(target.revision.spec)
        kept: Any = {key: v for key, v in spec.pop("cube", {}).items() if key not in cleared}
        if kept | settings:
            spec["cube"] = kept | settings
        spec["files"] = {s: sha for s, sha in spec["files"].items() if s not in references} | arrays
        originals = [one for one in target.revision.originals if one["slot"] not in references]
        originals += [one for files in references.values() for one in files]
        with job.atomic():
            user = job.job.created_by
            curation.revise(target.revision, spec, "Calibrated", user, originals=originals)
    return {"url": sample.get_absolute_url()}


def _convert(files: list[Original], bands: int) -> str:
    """Store a reference, given as a cube in any format, as the array that a scene reads."""
    names = [file["name"] for file in files]
    with tempfile.TemporaryDirectory(dir=blobs.scratch()) as scratch, naming(names[0]):
        folder = Path(scratch)
        for file in files:
            shutil.copyfile(blobs.local_path(file["sha256"]), folder / file["name"])
        sources = find_cubes(folder, names) or [as_band_files(folder, names)]
        if len(sources) > 1:
            raise UserError(f"These files hold {len(sources)} cubes, and a reference is one.")
        with open_cube(folder, sources[0]) as reference:
            if reference.bands != bands:
                raise UserError(f"The reference has {reference.bands} bands, and the cube {bands}.")
            reference.write_bsq(folder / ".array")
        return blobs.put_file(folder / ".array", move=True)
