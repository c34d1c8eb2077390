"""The rows of `benchmarks.editor` that count simulated clicks, each amid the largest error."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from annotation.assist.prompts import Click, Prompt, pictures_of
from annotation.assist.sam import Embedding, Sam
from annotation.editor import embedding
from benchmarks.rows import Row, at_most, real_data
from benchmarks.simulate_rgbn import simulate
from datasets.formats.masks import read_mask
from datasets.imaging.scene import Scene
from datasets.imaging.spec import SceneSpec
from msod_site.errors import UserError

MOST_CLICKS = 20
"""An image that is not done by then counts as this many, as is usual for this measure."""
PHOTOGRAPHS = "Click to segment: clicks to 90% IoU on 40 ECSSD images"
PAIRS = "Click to segment: clicks on 20 simulated light pairs, against RGB alone"


def rows() -> list[Row]:
    folder = real_data("ecssd/test")
    try:
        sam = Sam(embedding.weights()) if folder else None
    except UserError:
        sam = None
    if folder is None or sam is None:
        return [at_most(PHOTOGRAPHS, None, 2.5, "clicks"), Row(PAIRS, None, None, None, "", None)]
    photos = sorted((folder / "images").glob("*.jpg"))
    single = []
    for photo in photos[:40]:
        truth = read_mask(folder / "masks" / f"{photo.stem}.png") > 0
        single.append(_clicks(sam, _embedded(sam, truth, rgb=photo), truth))
    with tempfile.TemporaryDirectory() as made:
        names = [f"light_{photo.stem}" for photo in photos[40:60]]
        simulate(photos[40:60], names, Path(made))
        both, alone = np.mean([_pair(sam, Path(made), name) for name in names], axis=0).tolist()
    return [
        at_most(PHOTOGRAPHS, float(np.mean(single)), 2.5, "clicks"),
        Row(f"{PHOTOGRAPHS}: unfinished", single.count(MOST_CLICKS), None, None, "images", True),
        Row(PAIRS, both, alone, None, "clicks", both < alone),
    ]


def _pair(sam: Sam, folder: Path, name: str) -> tuple[int, int]:
    """Clicks with both views, and with the same prepared RGB view alone."""
    truth = read_mask(folder / "gt" / f"{name}_rgb.png") > 0
    files = {view: folder / "images" / f"{name}_{view}.png" for view in ("rgb", "nir")}
    both = _embedded(sam, truth, **files)
    finer = both.finer[0][:1], both.finer[1][:1]
    rgb = replace(both, coarse=both.coarse[:1], finer=finer, trust=both.trust[:1])
    return _clicks(sam, both, truth), _clicks(sam, rgb, truth)


def _embedded(sam: Sam, truth: np.ndarray, **files: Path) -> Embedding:
    spec = SceneSpec(
        kind="pair" if "nir" in files else "rgb",
        height=truth.shape[0],
        width=truth.shape[1],
        bands=2 + len(files),
        files={slot: str(path) for slot, path in files.items()},
    )
    return sam.load(sam.embed(pictures_of(Scene(spec, Path))))


def _clicks(sam: Sam, embedded: Embedding, truth: np.ndarray) -> int:
    clicks: tuple[Click, ...] = ()
    found = np.zeros_like(truth)
    while len(clicks) < MOST_CLICKS and (found & truth).sum() < 0.9 * (found | truth).sum():
        errors = (np.pad(error, 1).view(np.uint8) for error in (found & ~truth, truth & ~found))
        depths = np.array([cv2.distanceTransform(error, cv2.DIST_L2, 0) for error in errors])
        missed, row, column = map(int, np.unravel_index(depths.argmax(), depths.shape))
        clicks += (Click(column - 0.5, row - 0.5, bool(missed)),)
        found = sam.segment(embedded, Prompt(clicks)) > 0
    return len(clicks)
