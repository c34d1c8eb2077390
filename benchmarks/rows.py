"""One line of a benchmark's result."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    name: str
    ours: float | None
    baseline: float | None
    goal: float | None
    unit: str
    met: bool | None


def at_most(
    name: str, ours: float | None, goal: float, unit: str, baseline: float | None = None
) -> Row:
    """A row where less is better. `ours` is None when this machine can't measure it."""
    return Row(name, ours, baseline, goal, unit, None if ours is None else bool(ours <= goal))


def at_least(
    name: str, ours: float | None, goal: float, unit: str, baseline: float | None = None
) -> Row:
    """A row where more is better."""
    return Row(name, ours, baseline, goal, unit, None if ours is None else bool(ours >= goal))


def real_data(folder: str) -> Path | None:
    """A folder under `MSOD_TEST_DATA`, if this machine has it."""
    root = os.environ.get("MSOD_TEST_DATA")
    return Path(root, folder).resolve() if root and Path(root, folder).is_dir() else None
