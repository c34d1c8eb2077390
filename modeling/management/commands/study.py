from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets.names import file_safe
from datasets.versions.manifest import find_version
from modeling.catalogue import find_model
from modeling.evaluating.tables import Table, labelled
from modeling.metrics.report import aligned
from modeling.models import Study
from modeling.studies.catalogue import report_of
from modeling.studies.martinez import start_martinez
from modeling.studies.report import Results
from modeling.studies.song import Options, start_song
from modeling.training.settings import PRESET_LABELS
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.jobs import foreground

SONG_ONLY = ("target", "preset", "transductive", "seed", "no_baselines", "set")


class Command(SiteCommand):
    help = "Run a paper's whole experiment. Stages that were run before are reused."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("paper", choices=Study.Paper.values)
        add("versions", nargs="+", metavar="VERSION", help="song: SOURCE TARGET. martinez: one")
        add("--out", type=Path, metavar="DIR", help="write every table and figure here")
        add = parser.add_argument_group("song").add_argument
        add("--target", metavar="VERSION", help="in place of the second version")
        add("--preset", choices=list(PRESET_LABELS), help=f"default: {Options.preset}")
        add("--transductive", action="store_true", help="see the test images, as the paper does")
        add("--seed", type=int)
        add("--no-baselines", action="store_true", help="leave out the detectors and DCL")
        add("--set", action="append", metavar="RECIPE.SETTING=VALUE", help="as in fcn.steps=2000")
        add = parser.add_argument_group("martinez").add_argument
        add("--lds", metavar="MODEL", help="a fitted LDS; only the test subset is then scored")

    def run(self, **options: Any) -> dict[str, Any]:
        if out := options["out"]:
            out.mkdir(parents=True, exist_ok=True)
        study = (_song if options["paper"] == Study.Paper.SONG else _martinez)(options)
        result = foreground.run(study.job)
        study.job.refresh_from_db()
        results = Results(study)
        reports = {each: report_of(Results(study, each)) for each in ["", *results.situations()]}
        for situation, report in reports.items() if out else ():
            for name in report.files():
                (out / file_safe(f"{situation}-{name}".lstrip("-"))).write_bytes(report.write(name))
        self.tables = list(reports[""].tables.values())
        return result | {
            "version": str(study.version),
            "hash": study.version.hash,
            "stages": study.stages.count(),
            "reused": sum(stage.reused for stage in study.stages.select_related("job")),
            "tables": reports.pop("").as_json(),
            "by_situation": {name: report.as_json() for name, report in reports.items()},
        }

    def summary(self, result: dict[str, Any]) -> str:
        return "\n\n".join(map(_as_text, self.tables))


def _song(options: dict[str, Any]) -> Study:
    names = [*options["versions"], *filter(None, [options["target"]])]
    if len(names) != 2 or options["lds"]:
        raise UserError("Name the source and the target, and no LDS: msod study song SOURCE TARGET")
    settings: dict[str, dict[str, str]] = {}
    for text in options["set"] or ():
        key, _, value = text.partition("=")
        recipe, _, name = key.partition(".")
        if not (name and value):
            raise UserError(
                f'--set takes RECIPE.SETTING=VALUE, as in fcn.steps=2000, not "{text}".'
            )
        settings.setdefault(recipe, {})[name.replace("-", "_")] = value
    chosen = Options(
        preset=options["preset"] or Options.preset,
        transductive=options["transductive"],
        seed=options["seed"] or 0,
        baselines=not options["no_baselines"],
        settings=settings,
    )
    source, target = map(find_version, names)
    return start_song(source, target, chosen, foreground=True)


def _martinez(options: dict[str, Any]) -> Study:
    if len(options["versions"]) != 1 or any(options[name] for name in SONG_ONLY):
        raise UserError("This study trains nothing. Name one version: msod study martinez VERSION")
    lds = find_model(options["lds"]) if options["lds"] else None
    return start_martinez(find_version(options["versions"][0]), lds=lds, foreground=True)


def _as_text(table: Table) -> str:
    lines = [[table.heading, *(column.name for column in table.columns)]]
    lines += [[labelled(row.label, row.marks), *(c.text for c in row.cells)] for row in table.rows]
    return f"{table.title}\n{aligned(lines)}"
