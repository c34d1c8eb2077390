from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets.formats.inspection import inspect_path
from msod_site.commands import PlainCommand


class Command(PlainCommand):
    help = "Describe an image, a cube or a folder of band files: raw values, in stored band order."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file, or a folder that holds one cube")
        parser.add_argument(
            "--band-axis",
            type=int,
            choices=(0, 1, 2),
            help="which of an array's last three axes holds the bands",
        )
        parser.add_argument("--variable", help="which array of a .mat or .npz file is the cube")

    def run(self, **options: Any) -> dict[str, Any]:
        return inspect_path(
            options["path"], band_axis=options["band_axis"], variable=options["variable"]
        )

    def summary(self, result: dict[str, Any]) -> str:
        """Bands count from 1 here, as in the site and in `ingest --rgb-bands`."""
        bands = result["bands"]
        lines = [
            f"{result['format']}: {result['width']} wide, {result['height']} high, "
            f"{bands} band{'s' * (bands > 1)} of {result['dtype']}"
        ]
        result = result | {"bad_bands": [band + 1 for band in result.get("bad_bands", [])]}
        for key in ("variable", "scale", "no_data", "bad_bands", "mask_pixels"):
            if result.get(key) not in (None, []):
                lines.append(f"{key.replace('_', ' ')}: {result[key]}")
        lines += ["", f"{'band':>5}{'nm':>12}{'mean':>14}"]
        wavelengths = result["wavelengths_nm"] or [None] * bands
        for band, (nm, mean) in enumerate(zip(wavelengths, result["band_means"], strict=True), 1):
            lines.append(f"{band:>5}{_cell(nm):>12}{_cell(mean):>14}")
        return "\n".join(lines + [f"\nNote: {notice}" for notice in result["notices"]])


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"
