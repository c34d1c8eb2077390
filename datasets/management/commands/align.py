from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets.formats.images import Picture, read_image
from datasets.formats.refusals import naming
from datasets.imaging.alignment import estimate, largest_shift
from datasets.imaging.planes import NIR, ImagePlanes
from msod_site.commands import PlainCommand


def _read(path: Path) -> Picture:
    with naming(str(path)):
        return read_image(path)


class Command(PlainCommand):
    help = "Estimate the transform that takes x, y in an RGB image to x, y in its NIR image."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("rgb", type=Path, metavar="RGB")
        parser.add_argument("nir", type=Path, metavar="NIR", help="NIR, thermal or another band")
        parser.add_argument(
            "--perspective",
            action="store_true",
            help="fit slight keystone too; for distant or flat scenes, which have no parallax",
        )

    def run(self, **options: Any) -> dict[str, Any]:
        planes = ImagePlanes(["rgb", "nir"], lambda slot: _read(options[slot]))
        rgb, nir = planes.rgb(), planes.levels(NIR)
        found = estimate(rgb, nir, perspective=options["perspective"])
        return {
            "matrix": found.matrix.tolist(),
            "confident": found.confident,
            "largest_shift_px": largest_shift(found.matrix, rgb.shape, nir.shape),
        }

    def summary(self, result: dict[str, Any]) -> str:
        rows = ["".join(f"{value:15.8f}" for value in row) for row in result["matrix"]]
        verdict = (
            f"Confident. The views are up to {result['largest_shift_px']:.1f} px apart."
            if result["confident"]
            else "Not confident: look at the result before using it, or set point pairs."
        )
        return "\n".join(["RGB x, y to NIR x, y:", *rows, verdict])
