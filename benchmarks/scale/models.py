"""Predicting, scoring and evaluating, from 256 px to 24 megapixels and from 4 to 300 bands."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scale.costs import Case, of_call, of_command
from datasets.catalogue import create_dataset
from datasets.formats.images import encode_jpeg, encode_png
from datasets.imaging.scene import Scene
from datasets.imaging.synthetic import make_scene
from datasets.models import Version
from modeling.detectors import DETECTORS, detect, load_detector
from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import Method
from modeling.metrics.fixations import score_fixations
from modeling.metrics.objects import score_image
from modeling.metrics.scores import Image, Scores, packed
from modeling.models import Run, TrainedModel
from modeling.training.saliency import SaliencyModel
from modeling.training.settings.quick import QuickSettings
from modeling.training.spectra import Projections
from msod_site.errors import UserError
from msod_site.jobs import foreground
from msod_site.jobs.models import Job, Status
from msod_site.storage import blobs
from tests.factories import add_sample, freeze

Shape = tuple[int, int]
SMALL, USUAL, LARGE = (256, 256), (480, 640), (4000, 6000)
CUBE, BANDS = (448, 448), (4, 300)
READY = [name for name, info in DETECTORS.items() if not info.needs_fitting]


def cases(scratch: Path) -> Iterator[Case]:
    model, name = _untrained_model(scratch)
    yield from _commands(scratch, name)
    yield from _functions(model)
    yield from _evaluations()


def _commands(scratch: Path, model: str) -> Iterator[Case]:
    def predict(method: str, folder: Path) -> tuple[object, ...]:
        return "predict", method, folder / "in", "--out", folder / "maps"

    def score(folder: Path) -> tuple[object, ...]:
        return "score", folder / "maps", folder / "masks"

    small, large = _pairs(scratch, SMALL, 1), _pairs(scratch, LARGE, 1)
    for name in ("rc", "bms"):  # Their first use ever compiles a loop.
        detect(name, _views(SMALL)[0])
    for folder, shape, methods in ((small, SMALL, [*READY, model]), (large, LARGE, ["ft", model])):
        for method in methods:
            cost = of_command(*predict(method, folder))
            yield Case(f"predict {method}, one pair", _megapixels(shape), "MP", cost)
        yield Case("score, one image", _megapixels(shape), "MP", of_command(*score(folder)))
    few, many = _pairs(scratch, USUAL, 10), _pairs(scratch, USUAL, 100)
    for folder, count in ((few, 10), (many, 100)):
        yield Case("predict ft, 640×480", count, "pairs", of_command(*predict("ft", folder)))
        yield Case("score, 640×480", count, "images", of_command(*score(folder)))
    yield Case(f"predict {model}, 640×480", 10, "pairs", of_command(*predict(model, few)))
    for bands in BANDS:
        (folder := scratch / f"{bands}-bands" / "in").mkdir(parents=True)
        np.save(folder / "cube.npy", _cube(bands).transpose(1, 2, 0))
        cost = of_command(*predict("gbvs", folder.parent))
        yield Case("predict gbvs, one 448×448 cube", bands, "bands", cost)


def _functions(model: SaliencyModel) -> Iterator[Case]:
    for name in READY:
        detect(name, _views(SMALL)[0])
    model.predict(Scene.from_views({"rgb": _views(SMALL)[0]}))
    for shape in (SMALL, LARGE):
        rgb, nir, mask = _views(shape)
        density = cv2.blur(mask, (9, 9)) / np.float32(255)
        rows, columns = np.random.default_rng(0).integers(min(shape), size=(2, 150))
        pair = Scene.from_views({"rgb": rgb, "nir": nir})
        work: dict[str, Callable[[], object]] = {
            **{f"detect {name}, RGB": partial(detect, name, rgb) for name in READY},
            "a model's predict, one pair": partial(model.predict, pair),
            "score_image": partial(score_image, nir, mask),
            "score_fixations": partial(score_fixations, nir, rows, columns, density),
        }
        for feature, call in work.items():
            yield Case(feature, _megapixels(shape), "MP", of_call(call))
    for bands in BANDS:
        cube = Scene.from_arrays({"cube": _cube(bands)}, {})
        for feature, method in (("gbvs", load_detector("gbvs")), ("a model", model)):
            cost = of_call(partial(method.predict, cube))
            yield Case(f"{feature} on a 448×448 cube", bands, "bands", cost)
    one = score_image(*_views(SMALL)[1:])
    for count in (780, 7800):
        scores = Scores.of(
            Image(str(n), {}, one.numbers(), packed(one.histogram)) for n in range(count)
        )
        yield Case("scores with their intervals", count, "images", of_call(scores.summary))


def _evaluations() -> Iterator[Case]:
    def evaluate(version: Version, mode: str) -> None:
        method = Method(detector="ft", mode=mode)
        foreground.run(start_evaluation(method, version, foreground=True).job)

    for count in (10, 100):
        version = _version(SMALL, count)
        yield Case("evaluate ft, 256×256", count, "pairs", of_command("evaluate", "ft", version))
        cost = of_call(partial(evaluate, version, "rgb"))
        yield Case("evaluate ft (RGB), 256×256", count, "pairs", cost)
    for shape in (USUAL, LARGE):
        cost = of_command("evaluate", "ft", _version(shape, 1))
        yield Case("evaluate ft, one pair", _megapixels(shape), "MP", cost)


def _untrained_model(scratch: Path) -> tuple[SaliencyModel, str]:
    """The default network, and its name in the home. Untrained weights cost the same to use."""
    try:
        model, name = SaliencyModel(QuickSettings()), "quick"
    except UserError:  # DINOv2 could not be downloaded.
        model, name = SaliencyModel(QuickSettings(backbone="scratch")), "quick-scratch"
    model.projections = Projections([[1 / bands] * bands for bands in BANDS])
    model.save(file := scratch / "model.safetensors")
    job = Job.objects.create(status=Status.DONE)
    run = Run.objects.create(job=job, dataset=create_dataset("models"), settings={})
    described = TrainedModel.fields_from({"kind": model.KIND, "settings": {}})
    sha256 = blobs.put_file(file)
    TrainedModel.objects.create(name=name, run=run, sha256=sha256, outcome={}, **described)
    return model, name


@cache
def _views(shape: Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RGB, NIR and a mask of 0 and 255."""
    scene = make_scene("normal", 7, height=240, width=320)
    rgb, nir, mask = (
        cv2.resize(each, shape[::-1]) for each in (scene.rgb, scene.nir, scene.mask.clip(0, 1))
    )
    return rgb, nir, mask * np.uint8(255)


def _cube(bands: int) -> np.ndarray:
    """uint16 (bands, rows, columns): mixtures of a scene's three colours, with noise."""
    rng = np.random.default_rng(bands)
    mixed = np.tensordot(rng.random((bands, 3), np.float32), _views(CUBE)[0], (1, 2))
    return mixed.astype(np.uint16) + rng.integers(16, size=mixed.shape, dtype=np.uint16)


def _pairs(scratch: Path, shape: Shape, count: int) -> Path:
    rgb, nir, mask = _views(shape)
    root = scratch / f"{count}-of-{shape[1]}"
    files = {"in/{}_rgb.jpg": encode_jpeg(rgb), "in/{}_nir.jpg": encode_jpeg(nir)}
    for pattern, data in (files | {"masks/{}.png": encode_png(mask)}).items():
        (first := root / pattern.format(0)).parent.mkdir(parents=True, exist_ok=True)
        first.write_bytes(data)
        for number in range(1, count):
            os.link(first, root / pattern.format(number))
    return root


def _version(shape: Shape, count: int) -> Version:
    """Each sample differs, so that no result is reused."""
    dataset = create_dataset(f"{count}-of-{shape[1]}")
    for number in range(count):
        rgb, nir, mask = (np.roll(each, count + number, 1) for each in _views(shape))
        add_sample(dataset, str(number), rgb=rgb, nir=nir, mask=mask.clip(0, 1))
    return freeze(dataset, "0:0:1")


def _megapixels(shape: Shape) -> float:
    return round(shape[0] * shape[1] / 1e6, 2)
