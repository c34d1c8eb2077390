"""The recipes at their default settings, run through the commands on an empty cache."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.rows import Row, at_least, at_most, real_data
from msod_site.weights import weights_folder


def rows() -> list[Row]:
    ecssd, landscapes = real_data("ecssd"), real_data("rgb-nir")
    found = _measure(ecssd, landscapes) if ecssd and landscapes else {}
    return [
        at_most("quick on 400 ECSSD images, whole process", found.get("quick"), 300, "s"),
        at_least("quick: max_f on 100 other ECSSD images", found.get("max_f"), 0.90, ""),
        at_most("quick: MAE on 100 other ECSSD images", found.get("mae"), 0.045, ""),
        at_most("cyclegan, ECSSD to RGB-NIR landscapes", found.get("cyclegan"), 300, "s"),
        at_most("adapt, ECSSD to RGB-NIR landscapes", found.get("adapt"), 300, "s"),
    ]


def _measure(ecssd: Path, landscapes: Path) -> dict[str, float]:
    weights_folder("facebook/dinov2-small")  # A download is no part of the time.
    datasets = {
        "source": (ecssd / "train", "9:1:0"),
        "test": (ecssd / "test", "0:0:1"),
        "target": (landscapes, "5:1:4"),
    }
    seconds, models = {}, {}
    with TemporaryDirectory() as home:
        for name, (folder, ratio) in datasets.items():
            _msod(home, "ingest", str(folder), "--dataset", name)
            _msod(home, "freeze", name, "--ratio", ratio)
        for recipe in ("quick", "cyclegan", "adapt"):
            target = [] if recipe == "quick" else ["--target", "target"]
            start = time.perf_counter()
            models[recipe] = _msod(home, "train", "source", "--recipe", recipe, *target)["model"]
            seconds[recipe] = time.perf_counter() - start
        scores = _msod(home, "evaluate", models["quick"], "test")
    return seconds | {key: scores[key] for key in ("max_f", "mae")}


def _msod(home: str, *arguments: str) -> dict[str, Any]:
    command = [str(Path(sys.executable).with_name("msod")), *arguments, "--json"]
    return json.loads(subprocess.check_output(command, env=os.environ | {"MSOD_HOME": home}))
