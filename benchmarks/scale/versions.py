"""Freezing, comparing and exporting versions, reading an export, and importing others' labels."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from django.conf import settings

from annotation.outside.importing import Choice, import_path
from benchmarks import _versions
from benchmarks.scale.costs import Case, Cost, of_call, of_command, of_request
from datasets import aligning, tags
from datasets.catalogue import create_dataset, find_dataset
from datasets.formats.exports.contents import CUBE_FORMATS, FORMATS
from datasets.formats.exports.torch_dataset import ExportDataset
from datasets.formats.masks import encode_mask
from datasets.models import Dataset, Mask
from datasets.versions.diff import compare
from datasets.versions.export import start_export
from datasets.versions.freeze import members_of_lists
from msod_site.accounts.models import User
from msod_site.jobs import foreground
from msod_site.storage import blobs
from tests.api.client import Api, file
from tests.datasets.formats.labels import writers
from tests.factories import add_sample, freeze, person, run_queued_jobs, texture

MANY = 7_800
SMALL, LARGE = (256, 256), (4000, 6000)


def cases(scratch: Path) -> Iterator[Case]:
    settings.ALLOWED_HOSTS.append("testserver")
    admin = person("admin", is_superuser=True)
    Api(admin).get_me()  # Loads the endpoints.
    out = scratch / "out"
    for size in (1, 780, MANY):
        yield from _versioning(size, admin, out)
    for size, shape in ((1, SMALL), (780, SMALL), (1, LARGE)):
        dataset = _pairs(size, shape)
        amount = (size, "samples") if shape == SMALL else (24, "MP")
        for feature, cost in chain(
            _exporting(dataset, admin, out), _labelling(dataset, admin, out)
        ):
            yield Case(feature, *amount, cost)
    for raters in (2, 20):
        _versions.rated_dataset(name := f"rated by {raters}", 40, raters)
        freeze(find_dataset(name), group_duplicates=True)
        yield Case(
            "export 40 samples' raters",
            raters,
            "raters",
            _export(name, out, "--raters", "--no-images"),
        )
    for bands in (4, 300):
        cube = np.random.default_rng(0).integers(0, 4096, (bands, 512, 512), np.uint16)
        add_sample(dataset := create_dataset(f"{bands} bands"), "cube", cube=cube)
        freeze(dataset)
        for kind, label in CUBE_FORMATS.items():
            cost = _export(dataset.name, out, "--cubes", kind)
            yield Case(f"export a 512 px cube as {label}", bands, "bands", cost)


def _versioning(size: int, admin: User, out: Path) -> Iterator[Case]:
    """The samples share one mask and have no pictures, so this is the cost of their rows."""
    _versions.large_dataset(name := f"rows {size}", size)
    dataset, shape = find_dataset(name), (_versions.HEIGHT, _versions.WIDTH)
    stored = blobs.put_bytes(encode_mask(_filled(0, shape)))
    Mask.objects.filter(sample__dataset=dataset).update(sha256=stored)
    api, address = Api(admin, dataset), f"/api/v1/datasets/{dataset.pk}/versions"
    samples = dataset.samples.order_by("pk")
    listed = "".join(f"images/{name}.jpg\n" for name in samples.values_list("name", flat=True))

    def case(feature: str, cost: Cost) -> Case:
        return Case(feature, size, "samples", cost)

    yield case("preview a split", of_call(api.preview_split, "API"))
    yield case("freeze", of_command("freeze", name))
    changed = dataset.samples.filter(pk__in=samples[: 1 + size // 100])
    changed.update(tagset=tags.tagset_for({}))
    yield case("freeze again", _of_jobs(api.freeze_version))
    yield case("compare two versions", of_call(partial(compare, *dataset.versions.all())))
    yield case("compare two versions", of_request(api.client, f"{address}/2/changes/1"))
    read = partial(members_of_lists, dataset, {"train.txt": listed.encode()})
    yield case("read a published list", of_call(read))
    yield case("export masks alone", _export(name, out, "--no-images"))


def _exporting(dataset: Dataset, admin: User, out: Path) -> Iterator[tuple[str, Cost]]:
    for format in ("archive", "coco", "rgbn-sod"):
        shutil.rmtree(out)
        job = start_export(dataset.versions.get(), out, format=format, foreground=True)
        yield f"export as {FORMATS[format]}", of_call(partial(foreground.run, job))
    yield "export as folders", _export(dataset.name, out)
    data = ExportDataset(out, "train", size=(224, 224))
    yield "read an export with PyTorch", of_call(lambda: [len(data[i]) for i in range(len(data))])
    api = Api(admin, dataset)
    yield "export as a zip", _of_jobs(partial(api.start_export, number=1))
    address = f"/api/v1/datasets/{dataset.pk}/exports/{dataset.versions.get().exports.get().pk}"
    yield "download the zip", of_request(api.client, address)


def _labelling(dataset: Dataset, admin: User, out: Path) -> Iterator[tuple[str, Cost]]:
    """Each import replaces every sample's ground truth with another outline."""
    names = list(dataset.samples.values_list("name", flat=True))
    shape = dataset.samples.values_list("height", "width")[0]
    replacing = Choice(replace=True)
    for seed, (label, write) in enumerate(_WRITERS.items(), 1):
        shutil.rmtree(out)
        out.mkdir()
        for path, content in write(names, shape, seed).items():
            (out / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        if label == "COCO":
            cost = of_command("labels", out, "--dataset", dataset.name, "--replace")
        elif label == "CVAT":
            api, upload = Api(admin, dataset), file("a.xml", (out / "a.xml").read_bytes())
            yield "check CVAT labels", _of_jobs(partial(api.check_labels, form={"files": upload}))
            check = dataset.jobs.latest("pk").pk
            cost = _of_jobs(partial(api.import_labels, {"replace": True}, job_id=check))
        else:
            cost = of_call(partial(foreground.run, import_path(dataset, out, replacing)))
        assert dataset.jobs.latest("pk").result["added"] == len(names)
        yield f"import {label} labels", cost


def _of_jobs(ask: Callable[[], object]) -> Cost:
    """A request, and the work that it leaves to a worker."""

    def work() -> None:
        ask()
        if errors := [job.error for job in run_queued_jobs() if job.error]:
            raise RuntimeError(errors[0])

    return of_call(work, "API")


def _export(name: str, out: Path, *options: str) -> Cost:
    shutil.rmtree(out, ignore_errors=True)
    return of_command("export", name, out, *options)


@patch("os.fsync", lambda handle: None)  # Making the input need not wait for the disk.
def _pairs(size: int, shape: tuple[int, int]) -> Dataset:
    """One in ten is aligned, so its NIR view is warped and encoded instead of copied."""
    dataset = create_dataset(f"{size} of {shape[1]} px")
    rgb, mask = texture(0, *shape).copy(), _filled(0, shape)
    for number in range(size):
        rgb[0, 0, :2] = divmod(number, 256)
        sample = add_sample(dataset, f"s{number}", rgb=rgb, mask=mask)
        if number % 10 == 0:
            aligning.accept(sample.revision, {3: [[1, 0, 2.5], [0, 1, 0], [0, 0, 1]]}, None)
    freeze(dataset, "1:0:0")
    return dataset


def _outline(seed: int, shape: tuple[int, int]) -> np.ndarray:
    """(200, 2) of x and y: a ragged ring."""
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radii = 0.3 + np.random.default_rng(seed).normal(0, 0.02, len(angles))
    return ((0.5 + radii * [np.cos(angles), np.sin(angles)]).T * shape[::-1]).round(1)


def _filled(seed: int, shape: tuple[int, int]) -> np.ndarray:
    return cv2.fillPoly(np.zeros(shape, np.uint8), [_outline(seed, shape).astype("i4")], (1,))


Files = dict[str, str | bytes]


def _coco(names: list[str], shape: tuple[int, int], seed: int) -> Files:
    runs = {"size": shape, "counts": writers.coco_text(_filled(seed, shape))}
    size = {"height": shape[0], "width": shape[1]}
    images = [{"id": name, "file_name": f"{name}.png"} | size for name in names]
    regions = [{"image_id": name, "category_id": 1, "segmentation": runs} for name in names]
    return {"a.json": json.dumps({"images": images, "annotations": regions})}


def _labelme(names: list[str], shape: tuple[int, int], seed: int) -> Files:
    shapes = [{"label": "object", "points": _outline(seed, shape).tolist()}]
    content = json.dumps({"imageHeight": shape[0], "imageWidth": shape[1], "shapes": shapes})
    return {f"{name}.json": content for name in names}


def _label_studio(names: list[str], shape: tuple[int, int], seed: int) -> Files:
    size = {"original_height": shape[0], "original_width": shape[1]}
    answer = {"result": [size | {"value": {"rle": writers.brush(_filled(seed, shape))}}]}
    tasks = [{"data": {"image": f"{name}.png"}, "annotations": [answer]} for name in names]
    return {"a.json": json.dumps(tasks)}


def _cvat(names: list[str], shape: tuple[int, int], seed: int) -> Files:
    points = ";".join(f"{x},{y}" for x, y in _outline(seed, shape))
    rest = f'height="{shape[0]}" width="{shape[1]}"><polygon label="object" points="{points}"/>'
    images = "".join(f'<image name="{name}.png" {rest}</image>' for name in names)
    return {"a.xml": f"<annotations>{images}</annotations>"}


def _voc(names: list[str], shape: tuple[int, int], seed: int) -> Files:
    return dict.fromkeys((f"{n}.png" for n in names), writers.palette_png(_filled(seed, shape)))


_WRITERS = {
    "COCO": _coco,
    "labelme": _labelme,
    "Label Studio": _label_studio,
    "CVAT": _cvat,
    "VOC": _voc,
}
