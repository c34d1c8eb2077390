"""Working out what a freeze would make. A preview shows it, and the freeze saves it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from datasets.filters import SampleFilter
from datasets.formats.split_lists import SUBSETS
from datasets.imaging.spec import SceneSpec
from datasets.models import Alignment, Dataset, Entry, Sample, TagSet, Version
from datasets.versions import leaks
from datasets.versions.rules import Choices, SplitRule, latest_version, resolve, site_facets
from datasets.versions.split import split
from msod_site.errors import UserError
from msod_site.template_filters import counted

MOST_LEAKS_KEPT = 1000
_FAR_FROM_SHARE = 0.05


class Row(NamedTuple):
    """A sample as it stands."""

    name: str
    pk: int
    revision: int
    truth: int | None
    fixations: int | None
    tagset: int
    tag_text: str
    alignment: str
    spec: SceneSpec
    fingerprints: list[str]
    mask_sha256: str | None
    fixations_sha256: str
    sigma: float
    chosen: bool

    @property
    def tags(self) -> dict[str, str]:
        return _decode(self.tag_text)

    @property
    def answer(self) -> str:
        """What it can be scored by, if anything."""
        return "mask" if self.truth else "gaze" if self.fixations else ""


_COLUMNS = (
    *("name", "pk", "current", "ground_truth", "fixations", "tagset", "tagset__text", "alignment"),
    *("current__spec", "current__fingerprints", "ground_truth__mask__sha256"),
    *("fixations__frozen_sha256", "fixations__sigma", "chosen"),
)
_decode = cache(TagSet.decode)


@dataclass
class Draft:
    rule: SplitRule
    previous: Version | None
    rows: list[Row]
    """In name order."""
    parts: dict[str, int] = field(default_factory=dict)
    """By name: an index into `rule.part_names`."""
    left_out: int = 0
    """For lack of ground truth."""
    kept: int = 0
    """Samples that stay where an earlier version put them."""
    grouped: int = 0
    warnings: list[str] = field(default_factory=list)
    leaks: list[dict[str, list[str]]] = field(default_factory=list)
    """Each group that is on two sides: its names by part."""

    @property
    def misaligned(self) -> int:
        return sum(row.alignment == Alignment.OFF for row in self.rows)

    @property
    def totals(self) -> list[int]:
        counts = Counter(self.parts.values())
        return [counts[part] for part in range(len(self.rule.shares))]


def chosen_samples(dataset: Dataset, choices: Choices) -> QuerySet[Sample]:
    """Refuses a choice that leaves nothing to freeze."""
    chooser = SampleFilter(dataset, choices.query)
    if "archived" in chooser.chosen:
        raise UserError("Archived samples can't be frozen. Restore them first.")
    samples = chooser.samples().order_by()
    if not samples.exists():
        raise UserError(f"{dataset} has no samples to freeze{chooser.query and ' in this filter'}.")
    none_labelled = not samples.exclude(ground_truth=None, fixations=None).exists()
    if none_labelled and choices.unlabelled is False and choices.members is None:
        raise UserError(f"No sample of {dataset} has ground truth. Include the unlabelled ones.")
    return samples


def make_draft(dataset: Dataset, choices: Choices) -> Draft:
    previous = latest_version(dataset)
    rule = resolve(dataset, previous, choices)
    everything = _read(dataset, choices, rule)
    placed = placed_samples(dataset, rule)
    draft = _choose(Draft(rule, previous, [row for row in everything if row.chosen]), choices)
    names = {row.name for row in draft.rows}
    # A sample that is absent now was still trained or tested on, so its duplicates follow it.
    related = [row for row in everything if row.name in names or row.name in placed]
    pictures, facets = _links(related, rule)
    if choices.members is None:
        together = leaks.joined(facets + pictures * rule.group_duplicates)
        _deal(draft, [[related[at] for at in group] for group in together], placed)
    else:
        draft.parts = {name: SUBSETS.index(subset) for name, subset in choices.members.items()}
        _refuse_moves(draft, placed)
    draft.kept = len(placed.keys() & draft.parts.keys())
    watched = {"near-duplicates": pictures}
    for facet in dict.fromkeys(rule.group_by + site_facets(dataset)):
        watched[f"one {facet}"] = _by_facet(related, facet)
    for what, groups in watched.items():
        _warn_of_leaks(draft, [[related[at].name for at in group] for group in groups], what)
    _warn_of_purges(dataset, draft)
    return draft


def _warn_of_purges(dataset: Dataset, draft: Draft) -> None:
    flagged = dataset.samples.filter(ground_truth__purged_at__isnull=False)
    if names := sorted(set(flagged.values_list("name", flat=True)) & draft.parts.keys()):
        draft.warnings.append(
            f"The ground truth of {counted(len(names), 'sample')} ({_some(names)}) used the gaze "
            "of an observer who was purged. Make those masks again."
        )


def _read(dataset: Dataset, choices: Choices, rule: SplitRule) -> list[Row]:
    """One query, so that the version is of one moment even while people work."""
    chosen = chosen_samples(dataset, choices)
    wanted = Q(Exists(chosen.filter(pk=OuterRef("pk")))) if choices.query else Q(archived=False)
    samples: Any = dataset.samples.annotate(chosen=wanted)
    if not dataset.versions.filter(number__gte=rule.since).exists():
        samples = samples.filter(wanted)
    return sorted(map(Row._make, samples.values_list(*_COLUMNS)), key=lambda row: row.name)


def placed_samples(dataset: Dataset, rule: SplitRule) -> dict[str, int]:
    """Where each sample has been since the last re-split, even if the latest version lacks it."""
    versions = dataset.versions.filter(number__gte=rule.since)
    entries = Entry.objects.filter(version__in=versions)
    if rule.folds:
        # Validation tells too, which matters where only some folds came in archive exports.
        held_out = entries.exclude(subset="train").values_list("name", "subset", "version__fold")
        return {n: fold - 1 if s == "test" else fold % rule.folds for n, s, fold in held_out}
    rows = entries.values_list("name", "subset").distinct()
    return {name: SUBSETS.index(subset) for name, subset in rows}


def _choose(draft: Draft, choices: Choices) -> Draft:
    if choices.members is not None:
        if missing := sorted(choices.members.keys() - {row.name for row in draft.rows}):
            raise UserError(f"These are listed, but are archived or absent: {_some(missing)}.")
        draft.rows = [row for row in draft.rows if row.name in choices.members]
    elif not choices.unlabelled and (labelled := [row for row in draft.rows if row.answer]):
        draft.rows, draft.left_out = labelled, len(draft.rows) - len(labelled)
    return draft


def _links(rows: Sequence[Row], rule: SplitRule) -> tuple[list[list[int]], list[list[int]]]:
    """Groups by picture, and groups by facet."""
    pictures = leaks.same_pictures([(row.pk, row.spec, row.fingerprints) for row in rows])
    return pictures, [group for facet in rule.group_by for group in _by_facet(rows, facet)]


def _by_facet(rows: Sequence[Row], facet: str) -> list[list[int]]:
    return leaks.sharing(row.tags.get(facet) for row in rows)


def _deal(draft: Draft, groups: list[list[Row]], placed: Mapping[str, int]) -> None:
    rule = draft.rule
    strata = {
        row.name: (row.answer, *(row.tags.get(facet, "") for facet in rule.stratify))
        for row in draft.rows
    }
    present = ([row for row in group if row.name in strata] for group in groups)
    torn = [row for rows in present if len(_sides(rows, placed)) > 1 for row in rows]
    _refuse_torn(draft, [row for row in torn if row.name in placed], placed)
    if bridges := [row.name for row in torn if row.name not in placed]:
        draft.warnings.append(
            f"Left out, since no side is safe for them: {counted(len(bridges), 'new sample')} "
            f"({_some(bridges)}). They have duplicates, or samples of their group, on two sides. "
            "Re-split to include them."
        )
        for name in bridges:
            del strata[name]
        draft.rows = [row for row in draft.rows if row.name in strata]
    named = [[row.name for row in group] for group in groups]
    draft.parts = split(strata, rule.shares, rule.seed, groups=named, placed=placed)
    draft.grouped = sum(name in strata for group in named for name in group)
    _check_totals(draft)


def _sides(rows: Sequence[Row], placed: Mapping[str, int]) -> set[int]:
    return {placed[row.name] for row in rows if row.name in placed}


def _refuse_torn(draft: Draft, rows: list[Row], placed: Mapping[str, int]) -> None:
    """Retagging, a changed file or a stricter rule can put frozen samples of one group apart."""
    if not rows or draft.rule.from_lists:
        return
    pictures, facets = _links(rows, draft.rule)
    for group in leaks.joined(facets + pictures * draft.rule.group_duplicates):
        members = [rows[at] for at in group]
        if len(_sides(members, placed)) > 1:
            apart = {draft.rule.part_names[placed[row.name]]: row.name for row in members}
            where = " and ".join(f"{name} in {part}" for part, name in apart.items())
            raise UserError(
                f"Samples that belong together are already on two sides, such as {where}. Choose "
                "to re-split (--resplit), archive those on one side, or stop grouping them."
            )


def _refuse_moves(draft: Draft, placed: Mapping[str, int]) -> None:
    if moved := sorted(name for name, at in draft.parts.items() if placed.get(name, at) != at):
        raise UserError(
            f"The lists move {counted(len(moved), 'frozen sample')} to another subset "
            f"({_some(moved)}). Choose to re-split (--resplit) to take them as they are."
        )


def _check_totals(draft: Draft) -> None:
    rule, size = draft.rule, len(draft.rows)
    if rule.folds and not all(draft.totals):
        raise UserError(
            f"With groups kept whole and frozen samples in place, these samples fill only "
            f"{sum(map(bool, draft.totals))} of {rule.folds} folds. Ask for fewer."
        )
    off = [
        f"{name} has {count:,} in place of {round(size * share):,}"
        for name, count, share in zip(rule.part_names, draft.totals, rule.shares, strict=True)
        if abs(count - size * share) > max(1, size * _FAR_FROM_SHARE)
        or (not count and size * share >= 1)
    ]
    if off:
        draft.warnings.append(
            f"Keeping groups whole and frozen samples in place bends the ratio: {'; '.join(off)}."
        )


def _warn_of_leaks(draft: Draft, groups: list[list[str]], what: str) -> None:
    found, part_names = [], draft.rule.part_names
    for group in groups:
        sides: dict[str, list[str]] = {}
        for part, name in sorted((draft.parts[n], n) for n in group if n in draft.parts):
            sides.setdefault(part_names[part], []).append(name)
        if len(sides) > 1:
            found.append(sides)
    if not found:
        return
    example = " and ".join([f"{names[0]} in {part}" for part, names in found[0].items()][:2])
    size = sum(len(names) for sides in found for names in sides.values())
    draft.warnings.append(
        f"The split leaks: {counted(len(found), 'group')} of {what} ({size:,} samples) "
        f"{'is' if len(found) == 1 else 'are'} on more than one side, such as {example}."
    )
    draft.leaks = (draft.leaks + found)[:MOST_LEAKS_KEPT]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
