"""From simulated exports to masks, as files, studies and images grow."""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from django.conf import settings
from django.test import Client
from django.urls import reverse

from annotation.gaze.reading import read_recording
from annotation.tracking import observers, proposing, purging
from annotation.tracking.choices import Rule
from benchmarks._tracker_files import write_pro_lab, write_raw_samples, write_study
from benchmarks.scale.costs import Case, of_call, of_command, of_request
from datasets.catalogue import create_dataset
from datasets.imaging.synthetic import make_scene
from datasets.models import Dataset, Sample
from msod_site.accounts.models import User
from tests.annotation.gaze.reading import exports
from tests.api.client import Api, file
from tests.factories import add_sample, box, person, run_queued_jobs

STUDIES = ((6, 10), (6, 780), (150, 10))
"""Observers and stimuli."""
SHAPES = ((256, 256), (2058, 2456), (4000, 6000))


def cases(scratch: Path) -> Iterator[Case]:
    settings.ALLOWED_HOSTS.append("testserver")
    admin, client = person("admin"), Client()
    client.force_login(admin)
    list(_study(scratch, admin, client, 2, 2))  # Imports the code and compiles the templates.
    yield from _start_up(scratch)
    yield from _reading(scratch)
    for people, stimuli in STUDIES:
        yield from _study(scratch, admin, client, people, stimuli)
    for shape in SHAPES:
        yield from _image(scratch, admin, client, shape)


def _start_up(scratch: Path) -> Iterator[Case]:
    (scratch / "small.tsv").write_text(exports.PRO_LAB)
    (scratch / "small.gz").write_bytes(gzip.compress(exports.ASC.encode()))
    (scratch / "small.json").write_text(exports.BY_FORMAT["coco-search18-json"])
    exports.write_workbook(scratch / "small.xlsx", exports.PRO_LAB)
    exports.write_osie(scratch / "small.mat")
    for path in sorted(scratch.glob("small.*")):
        yield Case(f"msod fixations, {path.suffix}", 2, "fixations", of_command("fixations", path))


def _reading(scratch: Path) -> Iterator[Case]:
    path = scratch / "export.tsv"
    for megabytes in (10, 100):
        write_pro_lab(path, megabytes * 10**6)
        yield Case("msod fixations, sample rows", megabytes, "MB", of_command("fixations", path))
    for minutes in (0.1, 3, 30):
        write_raw_samples(path, minutes)
        cost = of_command("fixations", path)
        yield Case("msod fixations, raw samples at 300 Hz", minutes, "minutes", cost)
    read_recording(scratch / "small.tsv")
    for count in (6, 60):
        (folder := scratch / f"{count} files").mkdir()
        for number in range(count):
            write_study(folder / f"{number}.csv", [f"P{number}"], _names(40), (48, 64))
        yield Case("Read a folder", count, "files", of_call(partial(read_recording, folder)))


def _study(scratch: Path, admin: User, client: Client, people: int, stimuli: int) -> Iterator[Case]:
    dataset = create_dataset(f"study {people} by {stimuli}", user=admin)
    for name in _names(stimuli):
        add_sample(dataset, name, nir=None, mask=box() + 2 * box(top=2, left=44, size=14))
    api, path = Api(admin, dataset), scratch / "study.csv"
    write_study(path, _names(people), _names(stimuli), (48, 64))

    def case(feature: str, work: Callable[[], object], interface: str = "job") -> Case:
        cost = of_call(work, interface)
        return Case(f"{feature}, {people} observers", stimuli, "stimuli", cost)

    def get(url: str) -> Callable[[], object]:
        return partial(of_request, client, url)

    form = {"files": [file(path.name, path.read_bytes())]}
    yield case("Upload and read", _and_its_job(lambda: api.upload_gaze(form=form)), "API")
    batch = dataset.gaze_imports.get()
    yield case("Preview", get(batch.get_absolute_url()), "page")
    yield case("Preview", partial(api.get_gaze_preview, export_id=batch.pk), "API")
    yield case("Import", _and_its_job(partial(api.import_gaze, export_id=batch.pk)), "API")
    yield case("Gaze tab", get(reverse("annotation:gaze", args=[dataset.pk])), "page")
    yield case("Scanpaths", get(_page(dataset.samples.earliest("pk"), "scanpaths")), "page")
    again = of_command("gaze", path, "--dataset", dataset.name, "--drop-first")
    yield Case(f"msod gaze, replacing, {people} observers", stimuli, "stimuli", again)
    yield case("Masks from drawn objects", _proposing(dataset, "drawn"))
    yield case("Purge", _and_its_job(partial(purging.start_purge, dataset, "O01", admin)))


def _image(scratch: Path, admin: User, client: Client, shape: tuple[int, int]) -> Iterator[Case]:
    dataset, path = create_dataset(f"image {shape[0]}", user=admin), scratch / "image.csv"
    scene = make_scene("normal", 3, height=256, width=256)
    rows, columns = (np.arange(side) * 256 // side for side in shape)
    rgb, mask = (pixels[rows][:, columns] for pixels in (scene.rgb, scene.mask))
    add_sample(dataset, "0000", rgb=rgb, nir=None, mask=(mask > 0).view(np.uint8))
    write_study(path, _names(15), _names(1), shape)
    size = round(shape[0] * shape[1] / 1e6, 2)
    yield Case("msod gaze", size, "MP", of_command("gaze", path, "--dataset", dataset.name))
    sample = observers.gazed(dataset).get()
    assert sample.fixations is not None
    yield Case("Density map", size, "MP", of_call(partial(sample.fixations.density, shape)))
    page = _page(sample, "sample")
    for feature, url in {
        "Heat map": _page(sample, "heat"),
        "The rule, on drawn objects": f"{page}?source=drawn",
        "The rule, on superpixels": f"{page}?source=superpixels",
        "The same, with another tolerance": f"{page}?source=superpixels&tolerance=1",
        "Stimuli": reverse("annotation:gaze_stimuli", args=[dataset.pk]),
    }.items():
        yield Case(feature, size, "MP", of_request(client, url))
    yield Case("Then its mask", size, "MP", of_call(_proposing(dataset, "superpixels"), "job"))


def _names(count: int) -> list[str]:
    return [f"{number:04}" for number in range(count)]


def _page(sample: Sample, name: str) -> str:
    return reverse(f"annotation:gaze_{name}", args=[sample.dataset_id, sample.pk])


def _proposing(dataset: Dataset, source: str) -> Callable[[], None]:
    return _and_its_job(partial(proposing.start_proposing, dataset, Rule(source)))


def _and_its_job(start: Callable[[], object]) -> Callable[[], None]:
    def work() -> None:
        start()
        for job in run_queued_jobs():
            assert job.status == "done", job.error

    return work
