from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.gaze.geometry import PLACEMENTS, Geometry
from annotation.gaze.mapping import FATES, Filters
from annotation.management.columns import add_column_options, chosen_columns
from annotation.tracking import batches, proposing
from annotation.tracking.choices import SOURCES, UNITS, Choices, Rule
from datasets.catalogue import find_dataset
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.jobs import foreground
from msod_site.reporting import progress_bar


class Command(SiteCommand):
    help = "Import an eye tracker's export onto a dataset's samples."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file, or a folder or archive of them")
        parser.add_argument("--dataset", required=True)
        parser.add_argument(
            "--match",
            nargs=2,
            action="append",
            default=[],
            metavar=("STIMULUS", "SAMPLE"),
            help="where the names differ; STIMULUS is '' in an export that names none",
        )
        parser.add_argument("--group", default="", help="if the names repeat other people's")
        parser.add_argument("--keep-names", action="store_true", help="for admins to see")
        parser.add_argument("--propose", choices=SOURCES, help="then send masks to review")

        shown = parser.add_argument_group("how the images were shown")
        shown.add_argument("--screen", nargs=2, type=int, metavar=("WIDTH", "HEIGHT"))
        shown.add_argument("--placement", choices=PLACEMENTS, default="")
        shown.add_argument("--box", nargs=4, type=float, metavar=("LEFT", "TOP", "WIDTH", "HEIGHT"))
        shown.add_argument("--screen-cm", type=float, help="the screen's width")
        shown.add_argument("--distance-cm", type=float)

        kept = parser.add_argument_group("what to keep")
        kept.add_argument("--drop-first", action="store_true", help="of each viewing")
        kept.add_argument("--min-duration", type=float, default=0, metavar="MS")
        kept.add_argument("--from-ms", type=float, help="after the image's onset")
        kept.add_argument("--to-ms", type=float)
        kept.add_argument("--sigma", type=float, default=1, help="of density maps (%(default)s)")
        kept.add_argument("--unit", choices=UNITS, default="degrees", help="sigma's")

        add_column_options(parser)

    def run(self, **options: Any) -> dict[str, Any]:
        dataset, choices = find_dataset(options["dataset"]), _choices(options)
        with chosen_columns(options) as columns, progress_bar() as bar:
            batch = batches.from_path(dataset, options["path"], columns, reporter=bar)
        try:
            batches.choose(batch, choices)
            result = foreground.run(batches.start_import(batch, None, foreground=True))
        except UserError as error:
            batches.discard(batch)
            raise UserError(f"{options['path']}: {error}") from error
        if options["propose"]:
            job = proposing.start_proposing(dataset, Rule(options["propose"]), foreground=True)
            result["masks"] = foreground.run(job)
        return result

    def summary(self, result: dict[str, Any]) -> str:
        lines = [
            "{added:,} fixations added, {replaced:,} replaced and {unchanged:,} there already "
            "({format}; observers: {observers:,}; samples: {samples:,})".format(**result)
        ]
        dropped = result["dropped"].items()
        lines += [f"Dropped {count:,}: {FATES[fate].lower()}" for fate, count in dropped]
        lines += [f"Note: {warning}" for warning in result["warnings"]]
        if masks := result.get("masks"):
            lines.append(f"Masks sent to review: {masks['proposed']:,}")
        return "\n".join(lines)


def _choices(options: dict[str, Any]) -> Choices:
    screen, box = (options[name] and tuple(options[name]) for name in ("screen", "box"))
    placement = options["placement"] or ("box" if box else "")
    geometry = Geometry(screen, placement, box, options["screen_cm"], options["distance_cm"])
    filters = Filters(*(options[key] for key in ("drop_first", "min_duration", "from_ms", "to_ms")))
    rest = {name: options[name] for name in ("sigma", "unit", "group", "keep_names")}
    return Choices(dict(options["match"]), geometry, filters, **rest)
