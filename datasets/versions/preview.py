"""Counts by tag and subset, of a version or of a freeze that is only planned."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from django.db.models import Count

from datasets import tags
from datasets.formats.split_lists import SUBSETS
from datasets.models import Dataset, TagSet, Version
from datasets.versions.draft import make_draft
from datasets.versions.rules import Choices

UNTAGGED = "(untagged)"
TagCounts = dict[str, dict[str, list[int]]]
"""By facet and value, a count for each part."""


def preview_freeze(dataset: Dataset, choices: Choices) -> dict[str, Any]:
    """What freezing with these choices would make, as plain values. It writes nothing."""
    draft = make_draft(dataset, choices)
    parts = draft.rule.part_names
    sizes = Counter((row.tag_text, draft.parts[row.name]) for row in draft.rows)
    answers = Counter((row.answer, draft.parts[row.name]) for row in draft.rows)
    return {
        "parts": parts,
        "counts": draft.totals,
        "by_tag": _by_tag(dataset, sizes, len(parts)),
        "unlabelled": [answers["", part] for part in range(len(parts))],
        "left_out": draft.left_out,
        "kept": draft.kept,
        "grouped": draft.grouped,
        "misaligned": draft.misaligned,
        "warnings": draft.warnings,
        "leaks": draft.leaks,
    }


def counts_by_tag(version: Version) -> TagCounts:
    rows = version.entries.values_list("tagset__text", "subset").annotate(Count("pk"))
    sizes = {(text, SUBSETS.index(subset)): count for text, subset, count in rows}
    return _by_tag(version.dataset, sizes, len(SUBSETS))


def _by_tag(dataset: Dataset, sizes: Mapping[tuple[str, int], int], parts: int) -> TagCounts:
    """In the order of the dataset's facets and values. A facet that no sample uses is left out."""
    decoded = {text: TagSet.decode(text) for text, _ in sizes}
    used = {facet for each in decoded.values() for facet in each}
    known, table = tags.vocabulary(dataset), {}
    for facet in (facet for facet in dict.fromkeys([*known, *sorted(used)]) if facet in used):
        counts: dict[str, list[int]] = defaultdict(lambda: [0] * parts)
        for (text, part), size in sizes.items():
            counts[decoded[text].get(facet, UNTAGGED)][part] += size
        order = [*known.get(facet, []), *sorted(counts.keys() - {UNTAGGED}), UNTAGGED]
        table[facet] = {value: counts[value] for value in order if value in counts}
    return table
