"""Importing, browsing and viewing: through the command, the server and a browser."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from urllib.request import urlopen

import django
import numpy as np
from django.conf import settings
from PIL import Image

from benchmarks import alignment
from benchmarks.rows import Row, at_most, real_data
from benchmarks.simulate_rgbn import SITUATIONS, simulate
from datasets.imaging.synthetic import make_scene
from tests.live import MSOD, Site

PAIRS = 780


def rows() -> list[Row]:
    django.setup()
    from benchmarks import _browsing

    with tempfile.TemporaryDirectory() as scratch:
        pairs = _simulated_pairs(Path(scratch))
        found = [_first_start(Path(scratch, "fresh")), _ingest(pairs)]
        found += _browsing.in_browser(pairs)
    return [*found, *_browsing.filtered_pages(), *_large_cube(), *alignment.rows()]


def _simulated_pairs(folder: Path) -> Path:
    """From photographs if there are any, and else from generated scenes, which have like noise."""
    source = real_data("ecssd/target")
    if source is None:
        source = folder / "scenes"
        for number in range(50):
            scene = make_scene("normal", number)
            for kind, pixels in {"images": scene.rgb, "masks": scene.mask * 255}.items():
                (source / kind).mkdir(parents=True, exist_ok=True)
                name = f"{number}.{'jpg' if kind == 'images' else 'png'}"
                Image.fromarray(pixels).save(source / kind / name)
    names = [f"{kind}_{n:04d}" for n, kind in zip(range(PAIRS), cycle(SITUATIONS), strict=False)]
    simulate(sorted((source / "images").glob("*.jpg")), names, folder / "pairs")
    return folder / "pairs"


def _first_start(home: Path) -> Row:
    started = time.perf_counter()
    with Site(home) as site:
        urlopen(f"{site.url}/login/").close()
        seconds = time.perf_counter() - started
    return at_most("First start, to the first page", seconds, 5, "s", baseline=25)


def _run_ingest(path: Path, expected: int, watch: Callable[[int], None]) -> float:
    command = [*MSOD, "ingest", str(path), "--dataset", path.name, "--json"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            watch(process.pid)
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        result = json.loads(process.communicate()[0])
    assert result["added"] == expected and not result["problems"], result
    return seconds


def _ingest(pairs: Path) -> Row:
    seconds = _run_ingest(pairs, PAIRS, lambda pid: None)
    return at_most(f"msod ingest, {PAIRS} pairs of 640x480 with masks", seconds, 15, "s")


def _large_cube() -> list[Row]:
    """Band-interleaved by pixel, the layout that takes the most rearranging."""
    height, width, bands = 2000, 2000, 256
    private: list[float] = []

    def watch(pid: int) -> None:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{pid}/status").read_text()
            private.append(int(status.split("RssAnon:")[1].split()[0]) / 1024)

    with tempfile.TemporaryDirectory(dir=settings.HOME) as scratch:
        line = np.random.default_rng(0).integers(0, 4096, (width, bands), dtype="<u2")
        with Path(scratch, "large.img").open("wb") as file:
            file.writelines((line + row).data for row in range(height))
        fields = {"samples": width, "lines": height, "bands": bands, "data type": 12}
        header = "".join(f"{key} = {value}\n" for key, value in fields.items())
        Path(scratch, "large.hdr").write_text(f"ENVI\n{header}interleave = bip\n")
        seconds = _run_ingest(Path(scratch, "large.hdr"), 1, watch)
    name = "msod ingest, a 2 GB ENVI cube"
    return [
        at_most(f"{name}: peak private memory", max(private, default=None), 600, "MB"),
        Row(f"{name}: time", seconds, None, None, "s", True),
    ]
