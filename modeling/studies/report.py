"""What a study has to show, finished or not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from modeling.evaluating.curves import Curve
from modeling.evaluating.downloads import Export, files_of, of_curves, of_table, write_export
from modeling.evaluating.tables import Row, Source, Table
from modeling.models import Evaluation, Study
from modeling.studies.stages import scoring

CURVES = "pr"


class Results:
    """A study's finished evaluations, over all their samples or those of one situation."""

    def __init__(self, study: Study, situation: str = "") -> None:
        self.study, self.situation = study, situation
        stages = study.stages.filter(evaluation__overall__isnull=False)
        related = stages.select_related("evaluation__version__dataset", "evaluation__model")
        self._found = {stage.name: stage.evaluation for stage in related if stage.evaluation}

    def get(self, row: str, mode: str) -> Evaluation | None:
        evaluation = self._found.get(scoring(row, mode))
        return evaluation if evaluation and self.summary(evaluation) else None

    def summary(self, evaluation: Evaluation) -> Mapping[str, Any]:
        by_situation = evaluation.by_tag.get("situation", {})
        return (by_situation.get(self.situation) if self.situation else evaluation.overall) or {}

    def situations(self) -> list[str]:
        return sorted(
            {s for each in self._found.values() for s in each.by_tag.get("situation", {})}
        )

    def title(self, text: str, images: int) -> str:
        where = f", situation {self.situation}" if self.situation else ""
        simulated = ", simulated" if self.study.version.dataset.synthetic else ""
        return f"{text} ({images:,} image{'s' * (images != 1)}{where}{simulated})"

    def source(self, metrics: Iterable[str]) -> Source:
        versions = [self.study.version, self.study.source]
        return Source.of([version for version in versions if version], metrics)


@dataclass
class Report:
    tables: dict[str, Table] = field(default_factory=dict)
    """By the stem of their files' names."""
    curves: Sequence[Curve] = ()
    scope: str = ""
    """What the curves were measured on."""

    def exports(self) -> dict[str, Export]:
        exports = {stem: of_table(table) for stem, table in self.tables.items()}
        if self.curves:
            source = next(iter(self.tables.values())).source
            exports[CURVES] = of_curves(self.scope, self.curves, source)[CURVES]
        return exports

    def files(self) -> list[str]:
        return files_of(self.exports())

    def write(self, name: str) -> bytes:
        return write_export(self.exports(), name)

    def as_json(self) -> dict[str, Any]:
        return {
            stem: {"title": table.title, "rows": [_row_json(table, row) for row in table.rows]}
            for stem, table in self.tables.items()
        }


def _row_json(table: Table, row: Row) -> dict[str, Any]:
    found: dict[str, Any] = {"method": row.label, "marks": [mark.label for mark in row.marks]}
    for column, cell in zip(table.columns, row.cells, strict=True):
        found[column.name] = None if cell.value == "" else cell.value
        spread = {"SD": cell.deviation, "interval": cell.interval}
        found |= {f"{column.name} {k}": value for k, value in spread.items() if value is not None}
    return found
