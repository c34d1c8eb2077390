"""Rows and files for tests, without going through an import."""

import hashlib
from functools import cache

import numpy as np
from django.contrib.auth.hashers import make_password
from PIL import Image

from datasets import gaze_sets, truth
from datasets import tags as tagging
from datasets.formats.images import encode_png
from datasets.models import Mask, Membership, Revision, Sample
from datasets.names import fold
from datasets.versions.freeze import start_freeze
from msod_site.accounts.models import User
from msod_site.jobs import foreground, lifecycle
from msod_site.jobs.context import JobContext, execute
from msod_site.jobs.models import Job, Status
from msod_site.storage import blobs

PASSWORD = "only-for-tests"


@cache
def _hashed_password():
    return make_password(PASSWORD)


def person(name, dataset=None, role=None, **fields):
    user = User.objects.create(username=name, password=_hashed_password(), **fields)
    if dataset is not None:
        Membership.objects.create(dataset=dataset, user=user, role=role)
    return user


def texture(seed, height=48, width=64):
    """A smooth RGB picture, different for every seed or name."""
    rng = np.random.default_rng(list(hashlib.sha256(str(seed).encode()).digest()))
    coarse = Image.fromarray(rng.integers(0, 256, (6, 8, 3), dtype=np.uint8))
    return np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))


def box(height=48, width=64, top=12, left=16, size=20):
    labels = np.zeros((height, width), np.uint8)
    labels[top : top + size, left : left + size] = 1
    return labels


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def add_sample(
    dataset, name, *, rgb=None, nir=True, cube=None, settings=None, mask=None, tags=None
):
    """`nir` is an array, True for a generated one, or None. `cube` is (bands, rows, columns)."""
    if cube is not None:
        path = blobs.scratch() / "cube.npy"
        np.save(path, cube)
        bands, height, width = cube.shape
        spec = {"kind": "cube", "bands": bands, "files": {"cube": blobs.put_file(path)}}
        spec |= {"cube": settings} if settings else {}
    else:
        rgb = texture(name) if rgb is None else rgb
        views = {"rgb": rgb, "nir": 255 - rgb[..., 0] if nir is True else nir}
        files = {k: blobs.put_bytes(encode_png(v)) for k, v in views.items() if v is not None}
        height, width = rgb.shape[:2]
        spec = {"kind": "rgb" if nir is None else "pair", "bands": 2 + len(files), "files": files}
    sample = Sample.objects.create(
        dataset=dataset,
        name=name,
        key=fold(name),
        stem=fold(name),
        kind=spec["kind"],
        height=height,
        width=width,
        tagset=tagging.tagset_for(tags or {}),
    )
    sample.current = Revision.objects.create(
        sample=sample,
        spec=spec | {"height": height, "width": width},
        originals=[
            {"slot": slot, "name": f"{name}_{slot}", "sha256": sha256, "bytes": 1}
            for slot, sha256 in spec["files"].items()
        ],
        reason="Imported",
    )
    sample.save()
    if mask is not None:
        truth.set_ground_truth(truth.store_mask(sample, mask, Mask.Origin.IMPORTED), "imported")
        sample.refresh_from_db()
    return sample


def set_fixations(sample, fixations, sigma):
    sample.refresh_from_db(fields=["fixations"])
    gaze_sets.make_current([(sample, gaze_sets.store_fixations(sample, fixations, sigma))])
    return sample.fixations


def freeze(dataset, ratio="5:1:4", **options):
    """Splits afresh and groups nothing, so that a test gets just the ratio that it asks for."""
    options = {"resplit": True, "group_duplicates": False, "group_by": []} | options
    ratio = None if options.keys() & {"members", "folds"} else ratio
    foreground.run(start_freeze(dataset, ratio, foreground=True, **options))
    return dataset.versions.latest("number")


def run_queued_jobs():
    """Do a worker's part in this process, and return the jobs as they ended."""
    ended = []
    while job := Job.objects.filter(status=Status.QUEUED).order_by("pk").first():
        execute(JobContext(job, lifecycle.claim(job.pk)))
        if not (job := Job.objects.get(pk=job.pk)).active:
            ended.append(job)
    return ended
