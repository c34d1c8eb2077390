from pathlib import Path
from typing import Any

import numpy as np
from django.core.management.base import CommandParser

from annotation.gaze.reading import Recording, read_recording
from annotation.management.columns import add_column_options, chosen_columns
from msod_site.commands import PlainCommand
from msod_site.reporting import progress_bar

_LISTED = 8


class Command(PlainCommand):
    help = "Read an eye tracker's export: each fixation once, from one eye (the left if both)."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file, or a folder or archive of them")
        add_column_options(parser)

    def run(self, **options: Any) -> dict[str, Any]:
        with chosen_columns(options) as columns, progress_bar() as bar:
            path = options["path"]
            recording = read_recording(path, columns=columns, head_worn=True, reporter=bar)
        return _described(recording)

    def summary(self, result: dict[str, Any]) -> str:
        seconds = result["total_duration_ms"] / 1000
        lines = [f"{result['format']}: {result['fixations']:,} fixations, {seconds:,.3f} s in all"]
        for key in ("observers", "stimuli"):
            names = result[key] or []
            listed = ", ".join(names[:_LISTED]) + ", …" * (len(names) > _LISTED)
            lines.append(f"{key} ({len(names)}): {listed}" if names else f"{key}: not named")
        if result["detector"]:
            settings = ", ".join(f"{key} {value}" for key, value in result["detector"].items())
            lines.append(f"found in raw samples: {settings}")
        return "\n".join(lines + [f"Note: {notice}" for notice in result["notices"]])


def _described(recording: Recording) -> dict[str, Any]:
    first = {"x": recording.x[0], "y": recording.y[0], "duration_ms": recording.duration_ms[0]}
    return {
        "format": recording.format,
        "fixations": len(recording),
        "total_duration_ms": round(float(recording.duration_ms.sum()), 6),
        "observers": _distinct(recording.observer) if recording.names_observers else None,
        "stimuli": _distinct(recording.stimulus),
        "first_fixation": {
            key: None if np.isnan(value) else round(float(value), 6) for key, value in first.items()
        },
        "without_position": int(np.isnan(recording.x).sum()),
        "calibration": int(recording.calibration.sum()),
        "space": recording.space,
        "origin": recording.origin,
        "screen": recording.screen,
        "detector": recording.detector,
        "notices": recording.notices,
    }


def _distinct(names: np.ndarray) -> list[str] | None:
    return [name for name in dict.fromkeys(names.tolist()) if name] or None
