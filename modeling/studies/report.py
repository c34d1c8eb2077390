"""What a study has to show, finished or not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from modeling.evaluating.curves import Curve, curve_table
from modeling.evaluating.tables import CONTENT_TYPES, Source, Table, write_table
from modeling.models import Evaluation, Study
from modeling.studies.stages import scoring
from msod_site.errors import UserError

CURVES = "pr"


class Results:
    """A study's finished evaluations, over all their samples or those of one situation."""

    def __init__(self, study: Study, situation: str = "") -> None:
        self.study, self.situation = study, situation
        stages = study.stages.filter(evaluation__overall__isnull=False)
        related = stages.select_related("evaluation__version__dataset")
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

    def files(self) -> list[str]:
        names = [f"{stem}.{format}" for stem in self.tables for format in CONTENT_TYPES]
        return names + [f"{CURVES}.{format}" for format in ("csv", "svg", "pdf") if self.curves]

    def write(self, name: str) -> bytes:
        if name not in self.files():
            raise UserError(f'The study has no "{name}". It has: {", ".join(self.files())}.')
        stem, _, format = name.rpartition(".")
        if stem != CURVES:
            return write_table(self.tables[stem], format)
        first = next(iter(self.tables.values()))
        title = f"PR curves of {first.title}"
        if format == "csv":
            return write_table(curve_table(title, self.curves, first.source), format)
        from modeling.evaluating.figures import curve_figure

        return curve_figure(title, self.curves, first.source, format)

    def as_json(self) -> dict[str, Any]:
        def described(table: Table) -> dict[str, Any]:
            heads = [f"{column.group} {column.label}".strip() for column in table.columns]
            rows = [
                {"method": row.label, "marks": [mark.label for mark in row.marks]}
                | {head: cell.value for head, cell in zip(heads, row.cells, strict=True)}
                for row in table.rows
            ]
            return {"title": table.title, "rows": rows}

        return {stem: described(table) for stem, table in self.tables.items()}
