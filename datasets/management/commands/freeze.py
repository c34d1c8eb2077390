from argparse import BooleanOptionalAction
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django.core.management.base import CommandParser
from django.db import transaction

from datasets import tags
from datasets.catalogue import find_dataset
from datasets.filters import TAG_PREFIX, SampleFilter
from datasets.formats.split_lists import list_files
from datasets.models import Dataset
from datasets.versions.about import TERMS, set_terms
from datasets.versions.freeze import members_of_lists, start_freeze
from datasets.versions.preview import preview_freeze
from datasets.versions.rules import DEFAULT_RATIO, Choices
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Make a version of a dataset. What is not given stays as the last version had it."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("name", help="the dataset")
        way = parser.add_mutually_exclusive_group().add_argument
        way("--ratio", help=f"train:val:test (at first, {DEFAULT_RATIO})")
        way("--folds", type=int, metavar="K", help="make K versions, each testing on another fold")
        way(
            "--lists", type=Path, nargs="+", metavar="PATH", help="published lists, or their folder"
        )
        add("--seed", type=int, help="at first, 0")
        add("--resplit", action="store_true", help="place every sample afresh")
        several: dict[str, Any] = {"nargs": "*", "action": "extend", "metavar": "FACET"}
        add("--stratify", **several, help="at first, situation; name none to stop")
        add("--group-by", **several, help="samples with one value stay on one side")
        add("--group-duplicates", action=BooleanOptionalAction, help="at first, on")
        add(
            "--filter",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="a facet, or q (part of the name), kind, truth or alignment",
        )
        add(
            "--unlabelled",
            action=BooleanOptionalAction,
            help="include samples without ground truth (default: only if none has any)",
        )
        add("--preview", action="store_true", help="show the counts by tag, and freeze nothing")
        add("--notes", default="")
        for term in TERMS:
            add(f"--{term}", metavar="TEXT", help="for the datasheet; kept for later versions")

    def run(self, **options: Any) -> dict[str, Any]:
        dataset, lists = find_dataset(options["name"]), options["lists"]
        plain = ("ratio", "seed", "folds", "group_duplicates", "unlabelled", "resplit")
        choices = Choices(
            **{key: options[key] for key in plain},
            stratify=_facets(options["stratify"]),
            group_by=_facets(options["group_by"]),
            query=_query(dataset, options["filter"]),
            members=members_of_lists(dataset, list_files(lists)) if lists else None,
        )
        if options["preview"]:
            return preview_freeze(dataset, choices)
        with transaction.atomic():  # Choices that are refused change no terms.
            set_terms(dataset, **{term: options[term] for term in TERMS})
            job = start_freeze(dataset, **asdict(choices), notes=options["notes"], foreground=True)
        return foreground.run(job)

    def summary(self, result: dict[str, Any]) -> str:
        if "by_tag" in result:
            return _preview(result)
        lines = []
        for made in result["folds"] or [result]:
            counts = ", ".join(f"{made['counts'][part]:,} {part}" for part in made["counts"])
            lines += [f"{made['version']}: {counts}", f"hash {made['hash']}"]
        return "\n".join(lines)


def _facets(given: list[str] | None) -> list[str] | None:
    return given and [facet for text in given for facet in text.split(",") if facet.strip()]


def _query(dataset: Dataset, filters: list[str]) -> str:
    known, chosen = SampleFilter(dataset).fields, {}
    for text in filters:
        key, _, value = text.partition("=")
        if value and key not in known and f"{TAG_PREFIX}{key.lower()}" in known:
            key, value = f"{TAG_PREFIX}{key.lower()}", tags.clean(value)
        if not value or key not in known or key in chosen:
            keys = ", ".join(key.removeprefix(TAG_PREFIX) for key in known if key != "archived")
            raise UserError(f'--filter takes KEY=VALUE, once for each of {keys}; not "{text}".')
        chosen[key] = value
    return urlencode(chosen)


def _preview(plan: dict[str, Any]) -> str:
    rows = {"": plan["parts"], "all": plan["counts"], "unlabelled": plan["unlabelled"]}
    for facet, values in plan["by_tag"].items():
        rows |= {f"{facet}: {value}": counts for value, counts in values.items()}
    width = max(map(len, rows))
    lines = [f"{name:{width}}" + "".join(f"{n:>9}" for n in row) for name, row in rows.items()]
    if plan["left_out"]:
        lines.append(f"Left out for lack of ground truth: {plan['left_out']:,}.")
    return "\n".join([*lines, *plan["warnings"], "Nothing was frozen."])
