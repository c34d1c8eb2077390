from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from msod_site.commands import SiteCommand
from msod_site.recovery import checking, restoring, startup
from msod_site.reporting import progress_bar

MOST_LISTED = 50


class Command(SiteCommand):
    help = "Find missing, altered and orphaned files. Exits 1 if any is missing or altered."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--repair", type=Path, metavar="BACKUP", help="put damaged files back from a backup")
        add("--clean", action="store_true", help="remove the orphans that are over a day old")

    def prepare(self) -> None:
        """Without the check of the store: a lost one is just what this has to report."""
        startup.upgrade()

    def run(self, **options: Any) -> dict[str, Any]:
        removed, repaired = checking.clean() if options["clean"] else [], []
        with progress_bar() as bar:
            found = checking.verify(bar)
            if options["repair"]:
                damaged = [file["path"] for file in found["missing"] + found["altered"]]
                repaired = restoring.repair(options["repair"], damaged, bar)
            if repaired:
                found = checking.verify(bar)
        return found | {"repaired": repaired, "removed": [file.name for file in removed]}

    def failed(self, result: dict[str, Any]) -> bool:
        return not result["ok"]

    def summary(self, result: dict[str, Any]) -> str:
        lines = [f"The database is damaged: {fault}" for fault in result["database"]]
        for kind in ("missing", "altered", "orphaned"):
            for file in result[kind][:MOST_LISTED]:
                user = f", used by {file['used_by']}" if file.get("used_by") else ""
                lines.append(f"{kind}: {file['path']}{user}")
            if len(result[kind]) > MOST_LISTED:
                lines.append(f"… and {len(result[kind]) - MOST_LISTED:,} more, which --json lists.")
        kinds = ["missing", "altered", "orphaned", *filter(result.get, ("repaired", "removed"))]
        counts = ", ".join(f"{len(result[kind]):,} {kind}" for kind in kinds)
        lines.append(f"Read {result['files']:,} files ({result['bytes'] / 1e6:,.1f} MB): {counts}.")
        if result["missing"] or result["altered"]:
            lines.append("`msod verify --repair BACKUP` puts damaged files back.")
        if result["orphaned"]:
            lines.append("Orphans do no harm. `msod verify --clean` removes those over a day old.")
        return "\n".join(lines)
