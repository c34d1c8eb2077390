"""Importing a large export, and masks from gaze against observers who had no part in them."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import django
import numpy as np
from PIL import Image

from benchmarks._tracker_files import write_pro_lab
from benchmarks.rows import Row, at_most, real_data
from msod_site.errors import UserError
from tests.live import MSOD

EXPORT_BYTES = 500 * 10**6
HELD_OUT = ("11", "12", "13", "14", "15")
"""Of OSIE's 15 observers."""
SOURCES = {"sam": "SAM", "superpixels": "superpixels"}


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        found = _large_export(Path(scratch))
    osie = real_data("gaze/set_osie")
    if osie:
        _msod("ingest", osie / "stimuli", "--dataset", "osie")
        _msod("gaze", osie / "fixations.mat", "--dataset", "osie")
    django.setup()
    for source, label in SOURCES.items():
        inside, centred, images = (osie and _held_out(source)) or (None, None, None)
        name = f"OSIE, {label}: held-out fixations in the masks (baseline: centred, equal area)"
        better = None if inside is None or centred is None else inside > centred
        found.append(Row(name, inside, centred, None, "%", better))
        complete = None if images is None else images == 40
        found.append(Row(f"OSIE, {label}: images with a mask", images, None, 40, "", complete))
    return found


def _large_export(folder: Path) -> list[Row]:
    (folder / "stimuli").mkdir()
    names = [f"{number:04}.png" for number in range(40)]
    for number, name in enumerate(names):
        Image.new("RGB", (640, 480), (number, 0, 0)).save(folder / "stimuli" / name)
    _msod("ingest", folder / "stimuli", "--dataset", "large")
    written = write_pro_lab(folder / "export.tsv", EXPORT_BYTES, names)
    started = time.perf_counter()
    result, peak_mb = _msod("gaze", folder / "export.tsv", "--dataset", "large")
    seconds = time.perf_counter() - started
    assert result["added"] == written.fixations, (result, written)
    name = f"Import a simulated {EXPORT_BYTES // 10**6} MB sample-row export"
    return [at_most(name, seconds, 30, "s"), at_most(f"{name}: peak memory", peak_mb, 1000, "MB")]


def _msod(*arguments: object) -> tuple[dict[str, object], float]:
    """The command's result, and its peak memory in MB."""
    command = [str(part) for part in (*MSOD, *arguments, "--json")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return json.loads(printed), usage.ru_maxrss * 1024 / 1e6


def _held_out(source: str) -> tuple[float, float, int] | None:
    """Percent inside the masks and inside centred regions, and how many images have a mask."""
    from annotation.models import GazeMask
    from annotation.tracking import observers, proposing
    from annotation.tracking.choices import Rule
    from datasets.catalogue import find_dataset
    from msod_site.jobs import foreground

    dataset = find_dataset("osie")
    held = [observers.find_observers(dataset, name)[0].pseudonym for name in HELD_OUT]
    for pseudonym in held:
        observers.leave_out(dataset, pseudonym)
    try:
        foreground.run(proposing.start_proposing(dataset, Rule(source), foreground=True))
    except UserError as error:  # Such as no weights.
        print(error)
        return None
    made = GazeMask.objects.filter(rule__source=source).order_by("pk")
    masks, hits, total = {one.mask.sample_id: one.mask for one in made}, np.zeros(3), 0
    for sample in observers.gazed(dataset):
        assert sample.fixations is not None
        points = sample.fixations.points()
        pixels = points[np.isin(points.observer, held)].pixels()
        total += len(pixels[0])
        if sample.pk in masks:
            salient = masks[sample.pk].labels() > 0
            regions = [
                salient,
                _centred(salient, 1),
                _centred(salient, sample.width / sample.height),
            ]
            hits += [region[pixels].sum() for region in regions]
    shares = 100 * hits / total
    return float(shares[0]), float(shares[1:].max()), len(masks)


def _centred(salient: np.ndarray, aspect: float) -> np.ndarray:
    """An ellipse of the mask's area. The better of a round one and the image's shape counts."""
    height, width = salient.shape
    rows, columns = np.ogrid[:height, :width]
    distance = np.hypot(rows - (height - 1) / 2, (columns - (width - 1) / 2) / aspect)
    return distance <= np.quantile(distance, salient.mean())
