"""The tags that an import gives: from name prefixes, folders, a table, or to everything."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from datasets import tags
from datasets.formats.discovery import Discovery
from datasets.formats.listing import Problem
from datasets.formats.tag_tables import TagTable, read_tag_table
from datasets.importing.matching import Item
from datasets.importing.rule import Rule
from datasets.models import Dataset
from msod_site.errors import UserError

NO_TABLE = "/"
MOST_TABLES = 20
"""That are opened on the chance that they hold tags."""
MOST_VALUES = 1000


@dataclass
class Tagging:
    rule: Rule
    vocabulary: dict[str, list[str]]
    root_name: str
    by_name: dict[str, dict[str, str]] = field(default_factory=dict)
    """What the table says, also of samples that this import does not otherwise touch."""
    problems: list[Problem] = field(default_factory=list)

    def tags_of(self, item: Item) -> dict[str, str]:
        """A guess from a name never overrules a tag that the sample has. A stated tag does."""
        present = item.known.tags if item.known else {}
        return self._guessed(item) | present | self.rule.tags | self.by_name.get(item.name, {})

    def _guessed(self, item: Item) -> dict[str, str]:
        path = f"{self.root_name}/{item.capture.folder}/{item.capture.stem}"
        *folders, stem = unicodedata.normalize("NFC", path).lower().split("/")
        folders = list(filter(None, folders))
        prefix = re.match(r"([^\W\d_]+)[-_. \d]", stem)
        prefixes = [prefix[1]] if prefix else []
        asked = {self.rule.folder_facet: folders, self.rule.prefix_facet: prefixes}
        guessed: dict[str, str] = {}
        if item.known is None:
            for word in folders + prefixes:
                guessed |= {f: word for f, values in self.vocabulary.items() if word in values}
        for facet, words in asked.items():
            if facet and words:
                with suppress(UserError):
                    guessed[facet] = tags.clean(words[-1])
        return guessed


def plan_tags(
    dataset: Dataset, found: Discovery, items: list[Item], rule: Rule, root_name: str
) -> Tagging:
    tagging = Tagging(rule, tags.vocabulary(dataset), root_name)
    tables = dict(_read_tables(found, tagging))
    used = {(found.root / path).resolve() for path in tables}
    tagging.problems += [
        Problem(path, "It was not used as a table of tags.")
        for path in found.tables
        if (found.root / path).resolve() not in used
    ]
    rows = dataset.samples.values_list("name", "folder", "stem") if tables else []
    older = {name: [f"{folder}/{stem}"] for name, folder, stem in rows}
    own = {
        item.name: [f"{item.capture.folder}/{item.capture.stem}", *item.capture.paths]
        for item in items
        if item.known or item.capture.has_picture
    }
    for path, table in tables.items():
        if table is not None:
            # "01" means the 01 in the table's own folder before any other.
            folder = f"{posixpath.dirname(path)}/"
            near = {name: paths for name, paths in own.items() if paths[1].startswith(folder)}
            matched = table.match(near, own, older)
            reasons = matched.problems + _adopt(tagging, matched.tags)
            tagging.problems += [Problem(path, reason) for reason in reasons]
    return tagging


def _read_tables(found: Discovery, tagging: Tagging) -> Iterator[tuple[str, TagTable | None]]:
    """The one asked for; or else those with "tag" in their name, or a column for a known facet."""
    asked = tagging.rule.table
    if asked == NO_TABLE:
        return
    for number, path in enumerate([asked] if asked else found.tables):
        meant = bool(asked) or re.search(r"(\b|_)tags?(\b|_)", Path(path).stem.lower())
        if not meant and number >= MOST_TABLES:
            continue
        try:
            table = read_tag_table(found.root / path)
        except UserError as error:
            if meant:
                tagging.problems.append(Problem(path, str(error)))
                yield path, None
            continue
        if meant or tagging.vocabulary.keys() & set(table.facets):
            yield path, table


def _adopt(tagging: Tagging, by_name: dict[str, dict[str, str]]) -> list[str]:
    """Keep what can be a tag, and say what can't."""
    values = defaultdict(set)
    for row in by_name.values():
        for facet, value in row.items():
            values[facet].add(value)
    crowded = [facet for facet in values if len(values[facet]) > MOST_VALUES]
    reasons = [
        f'"{facet}" has over {MOST_VALUES:,} values, so it is no facet.' for facet in crowded
    ]
    for name, row in by_name.items():
        for facet in row.keys() - crowded:
            try:
                tagging.by_name.setdefault(name, {})[tags.clean(facet)] = tags.clean(row[facet])
            except UserError as error:
                reasons.append(str(error))
    return list(dict.fromkeys(reasons))
