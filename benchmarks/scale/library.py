"""Importing, viewing and curating, along each axis: samples, pixels and bands."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from django.test import Client
from django.urls import reverse

from benchmarks.scale.costs import Case, Cost, of_call, of_command, of_request
from datasets.catalogue import create_dataset, find_dataset
from datasets.formats.images import encode_jpeg, encode_png
from datasets.models import Dataset
from msod_site.accounts.tokens import create_token
from msod_site.jobs.models import Status
from tests.factories import person, run_queued_jobs

SAMPLES = (1, 300, 3000)
SHAPES = ((256, 256), (4000, 6000))
BANDS = (4, 300)
CUBE_SIDE = 512


def cases(scratch: Path) -> Iterator[Case]:
    admin = person("site-admin", is_superuser=True)
    token = create_token(admin, "benchmark")
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"})
    client.force_login(admin)
    _by_api(client, _small_pairs(scratch / "warm", 1))  # Loads the routes and the job's modules.
    for count in SAMPLES:
        for feature, cost in _by_samples(client, _small_pairs(scratch / f"{count}-pairs", count)):
            yield Case(feature, count, "samples", cost)
    for height, width in SHAPES:
        for feature, cost in _by_pixels(client, scratch / f"{width}-wide", height, width):
            yield Case(feature, height * width / 1e6, "MP", cost)
    for bands in BANDS:
        for feature, cost in _by_bands(client, scratch / f"{bands}-bands", bands):
            yield Case(feature, bands, "bands", cost)


def _by_samples(client: Client, folder: Path) -> Iterator[tuple[str, Cost]]:
    ingest = partial(of_command, "ingest", folder, "--dataset", folder.name)
    yield "Ingest 64 px pairs with masks", ingest()
    yield "Ingest the same files again", ingest()
    dataset = find_dataset(folder.name)
    rows = "".join(f"{name},indoor\n" for name in dataset.samples.values_list("name", flat=True))
    (table := folder.with_suffix(".csv")).write_text(f"name,scene\n{rows}")
    yield "Tag from a table", of_command("ingest", table, "--dataset", folder.name)
    for feature, route in (
        ("Statistics", "statistics"),
        ("Average ground truth, first time", "average_mask"),
        ("Duplicates, first time", "duplicates"),
    ):
        yield feature, of_request(client, reverse(f"datasets:{route}", args=[dataset.pk]))
    bulk = {"action": "tag", "tag": "situation\tlight", "everything": "on"}
    url = reverse("datasets:bulk", args=[dataset.pk])
    yield "Tag all that match", of_request(client, url, "post", data=bulk)
    for batch in dataset.imports.order_by("-pk"):
        cost = of_call(partial(_post, client, dataset, f"imports/{batch.pk}/undo"), "API")
    yield "Undo the import", cost
    if rows.count("\n") < SAMPLES[-1]:
        yield "Upload a zip, preview and import", _by_api(client, folder)


def _by_api(client: Client, folder: Path) -> Cost:
    dataset = create_dataset(f"{folder.name} by API")
    archive = Path(shutil.make_archive(str(folder), "zip", folder))

    def work() -> None:
        with archive.open("rb") as file:
            _post(client, dataset, "imports", files=file)
        _post(client, dataset, f"imports/{dataset.imports.get().pk}/start")

    return of_call(work, "API")


def _post(client: Client, dataset: Dataset, route: str, **data: object) -> None:
    """Start a job, and do the worker's part."""
    response = client.post(f"/api/v1/datasets/{dataset.pk}/{route}", data)
    if [job.status for job in run_queued_jobs()] != [Status.DONE]:
        raise RuntimeError(f"{route} did not finish: {response.content[:300]!r}")


def _by_pixels(client: Client, folder: Path, height: int, width: int) -> Iterator[tuple[str, Cost]]:
    rgb, nir = _write_pair(folder, "scene", height, width, seed=width)
    yield "Inspect a JPEG", of_command("inspect", rgb)
    yield "Align a pair", of_command("align", rgb, nir)
    yield "Ingest a pair with a mask", of_command("ingest", folder, "--dataset", folder.name)
    sample = find_dataset(folder.name).samples.get()
    get = _getter(client, folder)
    yield "Thumbnail of a pair", get("views/rgb?side=320")
    yield "NDVI thumbnail of a pair", get("views/ndvi?side=320")
    yield "NIR view of a pair, full size", get("views/nir")
    assert sample.ground_truth is not None
    overlay = reverse("datasets:overlay", args=[sample.dataset_id, sample.ground_truth.mask_id])
    yield "Thumbnail of a mask", of_request(client, f"{overlay}?side=320")


def _by_bands(client: Client, folder: Path, bands: int) -> Iterator[tuple[str, Cost]]:
    header = _write_cube(folder, bands)
    yield f"Inspect a {CUBE_SIDE} px ENVI cube", of_command("inspect", header)
    yield (
        f"Ingest a {CUBE_SIDE} px ENVI cube",
        of_command("ingest", header, "--dataset", folder.name),
    )
    get = _getter(client, folder)
    yield "Thumbnail of a cube", get("views/rgb?side=320")
    yield "One band of a cube", get("views/band-2")
    yield "PCA view of a cube", get("views/pca")
    yield "SAM-SID view of a cube", get("views/samsid")
    yield "Spectrum at a pixel", get("spectrum?row=100&column=200")


def _getter(client: Client, folder: Path) -> Callable[[str], Cost]:
    sample = find_dataset(folder.name).samples.get()
    base = f"{sample.dataset.get_absolute_url()}revisions/{sample.current_id}"
    return lambda route: of_request(client, f"{base}/{route}")


def _texture(height: int, width: int, seed: int) -> np.ndarray:
    """Blotches with grain, so that it compresses and aligns somewhat as a photograph does."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 240, (min(height // 8, 60), min(width // 8, 90), 3), np.uint8)
    smooth = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)
    return smooth + rng.integers(0, 12, (height, width, 1), np.uint8)


def _write_pair(folder: Path, name: str, height: int, width: int, seed: int) -> tuple[Path, Path]:
    folder.mkdir(exist_ok=True)
    pixels = _texture(height, width, seed)
    centre = width // 3 + seed % 20, height // 3 + seed // 20 % 20
    mask = cv2.circle(np.zeros((height, width), np.uint8), centre, height // 5, (255,), -1)
    rgb, nir = folder / f"{name}_rgb.jpg", folder / f"{name}_nir.jpg"
    rgb.write_bytes(encode_jpeg(pixels))
    nir.write_bytes(encode_jpeg(255 - pixels[..., 0]))
    (folder / f"{name}_mask.png").write_bytes(encode_png(mask))
    return rgb, nir


def _small_pairs(folder: Path, count: int) -> Path:
    for number in range(count):
        _write_pair(folder, f"scene_{number:06d}", 64, 64, seed=number)
    return folder


def _write_cube(folder: Path, bands: int) -> Path:
    folder.mkdir()
    spectra = np.random.default_rng(bands).uniform(0, 5, (3, bands)).astype(np.float32)
    with (folder / "scene.img").open("wb") as file:
        for row in _texture(CUBE_SIDE, CUBE_SIDE, bands):
            file.write((row @ spectra).astype("<u2").tobytes())
    wavelengths = ", ".join(f"{nm:.1f}" for nm in np.linspace(450, 850, bands))
    (folder / "scene.hdr").write_text(
        f"ENVI\nsamples = {CUBE_SIDE}\nlines = {CUBE_SIDE}\nbands = {bands}\ndata type = 12\n"
        f"interleave = bip\nbyte order = 0\nwavelength = {{{wavelengths}}}\n"
    )
    return folder / "scene.hdr"
