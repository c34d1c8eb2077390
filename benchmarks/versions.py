"""Freezing and exporting, timed as whole commands."""

import json
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import django

from benchmarks.rows import Row, at_most, real_data
from benchmarks.simulate_rgbn import simulate
from tests.live import MSOD

SAMPLES = 100_000
PAIRS, RATERS = 780, 5


def rows() -> list[Row]:
    django.setup()
    from benchmarks import _versions
    from msod_site.commands import SiteCommand

    SiteCommand().prepare()
    _versions.rated_dataset("rated", PAIRS, RATERS)
    found = _export()
    _versions.large_dataset("large", SAMPLES)
    return [*found, *_freeze(), *_simulated_pairs()]


def _msod(*arguments: object) -> tuple[float, dict[str, Any]]:
    started = time.perf_counter()
    printed = subprocess.check_output([*MSOD, *map(str, arguments), "--json"])
    return time.perf_counter() - started, json.loads(printed)


def _freeze() -> list[Row]:
    first, made = _msod("freeze", "large")
    second, again = _msod("freeze", "large")
    assert sum(made["counts"].values()) == again["kept"] == SAMPLES and not made["warnings"]
    name = f"msod freeze, {SAMPLES:,} pairs with duplicate grouping"
    return [at_most(name, first, 10, "s"), at_most(f"{name}: the next version", second, 10, "s")]


def _export() -> list[Row]:
    _msod("freeze", "rated")
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = _msod("export", "rated", folder, "--raters", "--no-images")
        assert len(list(Path(folder).glob("*/raters/*/*.png"))) == PAIRS * RATERS
    name = f"msod export, {PAIRS * RATERS:,} raters' masks and {PAIRS} merged ones, 640x480"
    return [at_most(name, seconds, 3, "s", baseline=31)]


def _simulated_pairs() -> list[Row]:
    """The paper's 780 names over 200 photographs, so the photographs repeat."""
    source, lists = real_data("ecssd/target"), real_data("rgbn-sod-splits")
    if source is None or lists is None:
        return [at_most("The 780 simulated pairs' splits", None, 0, "")]
    lines = {path.stem: path.read_text().split() for path in lists.glob("*.txt")}
    published = {line[:-4]: subset for subset in lines for line in lines[subset]}
    names, photos = sorted(published), sorted((source / "images").glob("*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        simulate(photos, names, Path(scratch, "pairs"))
        _msod("ingest", Path(scratch, "pairs"), "--dataset", "pairs")
        loose = _split("--no-group-duplicates")
        grouped = _split("--group-duplicates")
        listed = _split("--lists", lists)
        seconds, _ = _msod("export", "pairs", Path(scratch, "out"))
    sides = defaultdict(set)
    for at, name in enumerate(names):
        sides[at % len(photos)].add(grouped[name])
    counts = Counter(loose.values())
    off = sum(abs(counts[part] - n) for part, n in Counter(published.values()).items())
    torn = sum(len(each) > 1 for each in sides.values())
    wrong = len(listed.items() ^ published.items())
    return [
        at_most("780 simulated pairs, not grouped: away from 390/78/312", off, 0, "samples"),
        at_most("The same: a situation's furthest from its share", _furthest(loose), 1, "samples"),
        at_most("Grouped: photographs on two sides", torn, 0, "photographs"),
        Row("Grouped: a situation's furthest", _furthest(grouped), None, None, "samples", True),
        at_most("By the published lists: members that differ", wrong, 0, "samples"),
        Row("msod export, those pairs with their images", seconds, None, None, "s", True),
    ]


def _split(*options: object) -> dict[str, str]:
    from datasets.versions.manifest import find_version

    _, made = _msod("freeze", "pairs", "--resplit", *options)
    return dict(find_version(made["version"]).entries.values_list("name", "subset"))


def _furthest(subsets: dict[str, str]) -> float:
    sizes = Counter(name.split("_")[0] for name in subsets)
    counts = Counter((name.split("_")[0], subset) for name, subset in subsets.items())
    return max(
        abs(counts[situation, subset] - size * tenths / 10)
        for situation, size in sizes.items()
        for subset, tenths in (("train", 5), ("val", 1), ("test", 4))
    )
