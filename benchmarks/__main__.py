"""Run benchmarks: `python -m benchmarks NAME [--json]`. Notes on progress go to stderr."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from typing import Any

NAMES = ("library", "editor", "teams", "gaze", "versions", "training", "evaluation", "load")


def measure(name: str) -> list[dict[str, Any]]:
    """On a home of its own, so that it never touches real data."""
    with tempfile.TemporaryDirectory(prefix="msod-bench-") as home, redirect_stdout(sys.stderr):
        os.environ["MSOD_HOME"] = home
        os.environ["DJANGO_SETTINGS_MODULE"] = "msod_site.settings"
        return [asdict(row) for row in import_module(f"benchmarks.{name}").rows()]


def measure_apart(name: str) -> list[dict[str, Any]]:
    """Django can be set up on only one home in a process."""
    command = [sys.executable, "-m", "benchmarks", name, "--json"]
    rows = json.loads(subprocess.check_output(command))["rows"]
    print(f"Finished {name}:\n{table(rows)}", file=sys.stderr)
    return rows


def table(rows: list[dict[str, Any]]) -> str:
    def figure(value: float | None) -> str:
        return "–" if value is None else f"{value:.4g}"

    width = max(len(row["name"]) for row in rows)
    lines = [f"{'':{width}}  {'ours':>9} {'baseline':>9} {'goal':>9}"]
    for row in rows:
        figures = " ".join(f"{figure(row[key]):>9}" for key in ("ours", "baseline", "goal"))
        verdict = {True: "", False: "NOT MET", None: "not measured"}[row["met"]]
        lines.append(f"{row['name']:{width}}  {figures}  {row['unit']} {verdict}".rstrip())
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", choices=[*NAMES, "all"])
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.name == "all":
        rows = [row for name in NAMES for row in measure_apart(name)]
    else:
        rows = measure(options.name)
    print(json.dumps({"rows": rows}) if options.json else table(rows))


if __name__ == "__main__":
    main()
