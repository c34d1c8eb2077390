"""Two results on the same images: a paired test, and where one gains on the other."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isnan
from typing import Any, NamedTuple

from modeling.evaluating.leaderboard import INTERVALS, Tag, main_tags, scope_of, tag_columns
from modeling.evaluating.methods import AUTO, MODE_LABELS, Method
from modeling.evaluating.tables import Cell, Column, Mark, Row, Source, Table, explained, labelled
from modeling.metrics.catalogue import METRICS, Family
from modeling.metrics.objects import PEAKS
from modeling.metrics.scores import Scores, compare
from modeling.metrics.statistics import TEST, Paired
from modeling.models import Evaluation
from msod_site.errors import UserError
from msod_site.storage import cache

_THREE_BANDS = ("rgb", "rgb2", "control")
_MORE_BANDS = ("rgbn", "spectral", AUTO)
_GAINS = "A gain above 0 is an improvement, also where lower scores are better."
_TESTED = f"Bold: p < 0.05 in a {TEST}, not corrected for multiple comparisons."


class Gain(NamedTuple):
    name: str
    tags: str
    first: float
    second: float
    gain: float


@dataclass(frozen=True)
class Pair:
    """`second`, measured against `first`."""

    first: Evaluation
    second: Evaluation

    def __post_init__(self) -> None:
        first, second = self.first, self.second
        if (first.version_id, first.subsets) != (second.version_id, second.subsets):
            raise UserError(f"{first} and {second} were not scored on the same images.")
        if first.overall is None or second.overall is None:
            raise UserError("Both evaluations must be done before they can be compared.")

    def __str__(self) -> str:
        return f"{self.second.label} against {self.first.label}"

    @property
    def marks(self) -> list[Mark]:
        return list(dict.fromkeys([*self.first.marks, *self.second.marks]))

    @cached_property
    def scores(self) -> tuple[Scores, Scores]:
        return self.first.scores(), self.second.scores()

    def test(self, key: str, tag: Tag | None = None) -> Paired | None:
        found = self._kept(f"paired {key} {TEST}", tag, partial(compare, key=key))
        return Paired(*found) if found else None

    def gains(self, key: str, names: Collection[str], tag: Tag | None = None) -> list[Gain]:
        """Of the named samples, from the one that gains most to the one that loses most."""

        def work_out(first: Scores, second: Scores) -> list[Gain]:
            before, after = first.values(key).tolist(), second.values(key).tolist()
            gains = [
                Gain(name, ", ".join(tags.values()), a, b, METRICS[key].gain(b - a))
                for name, tags, a, b in zip(first.names, first.tags, before, after, strict=True)
                if not isnan(b - a)
            ]
            return sorted(gains, key=lambda each: -each.gain)

        return [Gain(*row) for row in self._kept(f"gains {key}", tag, work_out) if row[0] in names]

    def _kept(self, what: str, tag: Tag | None, work: Callable[[Scores, Scores], object]) -> Any:
        """As JSON values. Finished results never change, and reading them all takes long."""

        def work_out() -> bytes:
            scores = (each.tagged(*tag) if tag else each for each in self.scores)
            return json.dumps(work(*scores)).encode()

        made = [(each.pk, each.job.finished_at) for each in (self.first, self.second)]
        return json.loads(cache.fetch(f"{what} {made} {tag!r}", work_out))


def paired_table(pair: Pair, family: Family, tag: Tag | None = None) -> Table:
    keys = [metric.key for metric in family.metrics]
    rows = [Row(METRICS[key].label, _cells(pair.test(key, tag), key)) for key in keys]
    return _table(pair, f"{pair} on {scope_of(pair.first, tag)}", "Metric", rows, keys)


def tags_table(pair: Pair, key: str) -> Table:
    """The paired test of one metric, in each situation and scene."""
    tags = [None, *main_tags(pair.first)]
    rows = [Row(str(tag or "All images"), _cells(pair.test(key, tag), key)) for tag in tags]
    title = f"{METRICS[key].label} of {pair} on {pair.first.data}"
    return _table(pair, title, "Tag", rows, [key])


def samples_table(pair: Pair, key: str, gains: Iterable[Gain]) -> Table:
    columns = [Column("Tags"), *_method_columns(pair), Column("Gain")]
    rows = [Row(each.name, [Cell(value) for value in each[1:]], pair.marks) for each in gains]
    notes = [_GAINS]
    if key in PEAKS:
        notes.append("Each image is scored at the threshold that is best for the method overall.")
    title = f"{METRICS[key].label} of {pair}, by sample"
    return Table(title, columns, rows, Source.of([pair.first.version], [key]), "Sample", notes)


def band_pairs(evaluations: Iterable[Evaluation]) -> list[Pair]:
    """Each method that was scored with three bands and with more, against itself."""
    by_method: dict[Method, dict[str, Evaluation]] = defaultdict(dict)
    for each in sorted(evaluations, key=lambda each: each.label):
        by_method[replace(each.method, mode=AUTO)][each.mode] = each
    return [
        Pair(modes[fewer], modes[more])
        for modes in by_method.values()
        for more in [mode for mode in _MORE_BANDS if mode in modes][:1]
        for fewer in _THREE_BANDS
        if fewer in modes
    ]


def bands_table(pairs: Sequence[Pair], key: str) -> Table:
    """What the extra bands gain each method, by situation and scene."""
    first = pairs[0].first
    tags = [None, *main_tags(first)]

    def row(pair: Pair) -> Row:
        label = f"{pair.second.label} against {MODE_LABELS[pair.first.mode]}"
        return Row(label, [_gain(pair.test(key, tag), key) for tag in tags], pair.marks)

    return Table(
        f"Gain in {METRICS[key].label} from the extra bands on {first.data}",
        tag_columns(first, key, tags),
        [row(pair) for pair in pairs],
        Source.of([first.version], [key]),
        notes=[_GAINS, INTERVALS, _TESTED, "The headings count the images."],
    )


def _gain(paired: Paired | None, key: str) -> Cell:
    if paired is None:
        return Cell(None)
    gain = METRICS[key].gain
    ends = sorted(map(gain, paired.interval)) if paired.interval else None
    return Cell(gain(paired.difference), ends, best=paired.p < 0.05, format="+z.3f")


def _cells(paired: Paired | None, key: str) -> list[Cell]:
    if paired is None:
        return [Cell(0, format=",d"), *[Cell(None)] * 4]
    counted, p = Cell(paired.images, format=",d"), Cell(paired.p, format=".4f")
    return [counted, Cell(paired.first), Cell(paired.second), _gain(paired, key), p]


def _method_columns(pair: Pair) -> list[Column]:
    return [Column(labelled(each.label, each.marks)) for each in (pair.first, pair.second)]


def _table(pair: Pair, title: str, heading: str, rows: list[Row], keys: list[str]) -> Table:
    columns = [Column("Images"), *_method_columns(pair), Column("Gain"), Column("p")]
    notes = [_GAINS, INTERVALS, _TESTED, *explained(pair.marks)]
    return Table(title, columns, rows, Source.of([pair.first.version], keys), heading, notes)
