"""`python -m benchmarks.scale [AREA] [--json]`: each feature's cost as its input grows."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import django

from msod_site.commands import SiteCommand

AREAS = ("pages", "library", "teams", "gaze", "versions", "models")


def measure(area: str) -> list[dict[str, Any]]:
    """An area is a module whose `cases(scratch)` yields each `Case`, on a home of its own."""
    with tempfile.TemporaryDirectory(prefix="msod-scale-") as scratch, redirect_stdout(sys.stderr):
        os.environ["MSOD_HOME"] = str(Path(scratch, "home"))
        os.environ["DJANGO_SETTINGS_MODULE"] = "msod_site.settings"
        django.setup()
        SiteCommand().prepare()
        found = []
        for case in import_module(f"benchmarks.scale.{area}").cases(Path(scratch)):
            row = asdict(case)
            found.append(row.pop("cost") | row)
            print(line(found[-1]), flush=True)
        return found


def measure_apart(area: str) -> list[dict[str, Any]]:
    command = [sys.executable, "-m", "benchmarks.scale", area, "--json"]
    return json.loads(subprocess.check_output(command))["cases"]


def line(case: dict[str, Any]) -> str:
    size = f"{case['size']:,g} {case['unit']}"
    queries = "" if case["queries"] is None else f"{case['queries']:5} queries"
    return (
        f"{case['feature']:48} {case['interface']:8} {size:>18} {case['seconds']:8.3f} s "
        f"{case['cpu_seconds']:8.3f} s CPU {case['peak_mb']:6.0f} MB {queries}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("area", nargs="?", choices=AREAS)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.area:
        cases = measure(options.area)
    else:
        cases = [case for area in AREAS for case in measure_apart(area)]
    if options.json:
        print(json.dumps({"cases": cases}))


if __name__ == "__main__":
    main()
