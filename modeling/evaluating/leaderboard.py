"""The results on a version, ranked and laid out as tables."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import QuerySet

from datasets.models import Subset, Version
from datasets.tags import STARTING_FACETS, vocabulary
from modeling.evaluating.curves import Curve
from modeling.evaluating.tables import Cell, Column, Row, Source, Table
from modeling.metrics.catalogue import FAMILIES, HEADLINE, METRICS, Family, family_of
from modeling.metrics.objects import CURVES
from modeling.metrics.statistics import METHOD
from modeling.models import Evaluation
from msod_site.jobs.models import Status

INTERVALS = f"In brackets: {METHOD}."
_BRIEF = (*HEADLINE, "auc_judd", "shuffled_auc", "nss")


class Tag(NamedTuple):
    facet: str
    value: str

    def __str__(self) -> str:
        return f"{self.facet}: {self.value}"


def with_methods(evaluations: QuerySet[Evaluation]) -> QuerySet[Evaluation]:
    return evaluations.select_related("job", "model", "maps", "version__dataset")


def latest_on(version: Version, subsets: str = Subset.TEST) -> list[Evaluation]:
    """Each method's newest finished evaluation."""
    return _newest(
        Evaluation.objects.filter(version=version, subsets=subsets, overall__isnull=False)
    )


def unfinished_on(version: Version, subsets: str) -> list[Evaluation]:
    """Of each method's newest evaluation, those that are under way or failed."""
    found = Evaluation.objects.filter(version=version, subsets=subsets).defer("by_tag")
    return [e for e in _newest(found) if e.job.status not in (Status.DONE, Status.CANCELLED)]


def _newest(evaluations: QuerySet[Evaluation]) -> list[Evaluation]:
    return list({each.method: each for each in with_methods(evaluations).order_by("pk")}.values())


def summary_of(evaluation: Evaluation, tag: Tag | None = None) -> dict[str, Any]:
    summary: Any = evaluation.by_tag[tag.facet][tag.value] if tag else evaluation.overall
    return summary


def families_of(evaluation: Evaluation) -> list[Family]:
    """Those in which anything could be scored."""
    counts = summary_of(evaluation)["counts"]
    return [each for each in FAMILIES.values() if any(counts[m.key] for m in each.metrics)]


def tags_of(evaluation: Evaluation) -> list[Tag]:
    """Situation and scene first, and values in the dataset's own order."""
    usual, found = vocabulary(evaluation.version.dataset), evaluation.by_tag
    return [
        Tag(facet, value)
        for facet in dict.fromkeys([*STARTING_FACETS, *sorted(found)])
        for value in dict.fromkeys([*usual.get(facet, []), *sorted(found.get(facet, []))])
        if value in found.get(facet, [])
    ]


def main_tags(evaluation: Evaluation) -> list[Tag]:
    """Situations and scenes. Another facet, such as the site, can have too many values to list."""
    return [tag for tag in tags_of(evaluation) if tag.facet in STARTING_FACETS]


def ranked(evaluations: Iterable[Evaluation], key: str, tag: Tag | None = None) -> list[Evaluation]:
    """Best first. Results on images that the model was trained on come last."""

    def place(evaluation: Evaluation) -> tuple[bool, bool, float, str]:
        score = summary_of(evaluation, tag)[key]
        unfair = any(mark.disqualifies for mark in evaluation.marks)
        return unfair, score is None, -METRICS[key].gain(score or 0), evaluation.label

    return sorted(evaluations, key=place)


def cell_of(evaluation: Evaluation, key: str, tag: Tag | None = None) -> Cell:
    summary = summary_of(evaluation, tag)
    return Cell(summary[key], summary["intervals"][key])


def leaderboard_table(evaluations: Sequence[Evaluation], key: str, tag: Tag | None = None) -> Table:
    """Every metric of the key's family, for finished evaluations of the same images."""
    family, first = family_of(key), evaluations[0]
    keys = [metric.key for metric in family.metrics]
    table = Table(
        f"{family.label} on {scope_of(first, tag)}",
        [Column.of(each) for each in keys],
        [
            _row(each, [cell_of(each, k, tag) for k in keys])
            for each in ranked(evaluations, key, tag)
        ],
        Source.of([first.version], keys),
        notes=[INTERVALS, *coverage(first, family, tag)],
    )
    return table.with_best([metric.lower_is_better for metric in family.metrics])


def breakdown_table(evaluations: Sequence[Evaluation], key: str) -> Table:
    """One metric, by situation and scene."""
    first = evaluations[0]
    tags = [None, *main_tags(first)]
    table = Table(
        f"{METRICS[key].label} by situation and scene on {first.data}",
        tag_columns(first, key, tags),
        [_row(each, [cell_of(each, key, t) for t in tags]) for each in ranked(evaluations, key)],
        Source.of([first.version], [key]),
        notes=[INTERVALS, "The headings count the images."],
    )
    return table.with_best([METRICS[key].lower_is_better] * len(tags))


def evaluation_table(evaluation: Evaluation, family: Family) -> Table:
    """One method's scores, for each tag."""
    keys = [metric.key for metric in family.metrics]
    rows = [
        Row(
            str(tag or "All images"),
            [
                Cell(summary_of(evaluation, tag)["images"], format=",d"),
                *(cell_of(evaluation, key, tag) for key in keys),
            ],
            evaluation.marks,
        )
        for tag in [None, *tags_of(evaluation)]
    ]
    columns = [Column("Images"), *map(Column.of, keys)]
    source, notes = Source.of([evaluation.version], keys), coverage(evaluation, family)
    return Table(str(evaluation), columns, rows, source, "Tag", [INTERVALS, *notes])


def results_table(evaluations: Sequence[Evaluation]) -> Table:
    """A few metrics of any evaluations, on any versions, done or not."""
    done = [each.overall for each in evaluations if each.overall]
    keys = [key for key in _BRIEF if any(summary[key] is not None for summary in done)]
    # Rivals on one version stand under a heading that names it. One method's results don't.
    are_rivals = len({e.data for e in evaluations}) == 1 < len({e.method.name for e in evaluations})

    def row(evaluation: Evaluation) -> Row:
        summary = evaluation.overall or {}
        images = summary.get("images") or evaluation.job.get_status_display()
        cells = [Cell(images, format=",d"), *(Cell(summary.get(key)) for key in keys)]
        label = evaluation.label if are_rivals else str(evaluation)
        return _row(evaluation, cells)._replace(label=label)

    columns = [Column("Images"), *map(Column.of, keys)]
    source = Source.of(dict.fromkeys(each.version for each in evaluations), keys)
    heading = "Method" if are_rivals else "Evaluation"
    return Table("Results", columns, [row(each) for each in evaluations], source, heading)


def curves_of(evaluations: Iterable[Evaluation], tag: Tag | None = None) -> list[Curve]:
    """Empty if none of the images has a mask."""
    curves = [Curve(each.label, summary_of(each, tag), each.marks) for each in evaluations]
    return [curve for curve in curves if CURVES[0] in curve.summary]


def tag_columns(evaluation: Evaluation, key: str, tags: Sequence[Tag | None]) -> list[Column]:
    def column(tag: Tag | None) -> Column:
        count = summary_of(evaluation, tag)["counts"][key]
        return Column(f"{tag.value if tag else 'All'} ({count:,})", group=tag.facet if tag else "")

    return [column(tag) for tag in tags]


def scope_of(evaluation: Evaluation, tag: Tag | None = None) -> str:
    images = summary_of(evaluation, tag)["images"]
    counted = f"{images:,} image{'' if images == 1 else 's'}"
    return ", ".join([evaluation.data, *([str(tag)] if tag else []), counted])


def coverage(evaluation: Evaluation, family: Family, tag: Tag | None = None) -> list[str]:
    """A note, if the family could not be scored on every image."""
    summary = summary_of(evaluation, tag)
    scored = max(summary["counts"][metric.key] for metric in family.metrics)
    note = f"These metrics are defined on {scored:,} of the {summary['images']:,} images."
    return [note] if scored < summary["images"] else []


def _row(evaluation: Evaluation, cells: list[Cell]) -> Row:
    return Row(evaluation.label, cells, evaluation.marks, evaluation.get_absolute_url())
