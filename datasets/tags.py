"""Facets, their values, and tagging samples."""

from collections import Counter
from collections.abc import Iterable

from django.db import transaction
from django.db.models import Count, QuerySet

from datasets.models import Dataset, Entry, Facet, Sample, TagSet
from msod_site.errors import UserError

STARTING_FACETS = {
    "situation": ["normal", "light", "shadow", "similar"],
    "scene": ["indoor", "outdoor"],
}
LONGEST = 60


def clean(text: str) -> str:
    """A facet's name or value as it is stored: one line, in lower case."""
    cleaned = " ".join(text.split()).lower()
    if not cleaned or len(cleaned) > LONGEST or not cleaned.isprintable():
        raise UserError(f'"{text[:80]}" can\'t be a tag: use 1 to {LONGEST} printable characters.')
    return cleaned


def vocabulary(dataset: Dataset) -> dict[str, list[str]]:
    return dict(dataset.facets.values_list("name", "values"))


@transaction.atomic
def add_values(dataset: Dataset, facet: str, values: Iterable[str]) -> None:
    """Offer more values, on a new facet if need be."""
    row, _ = Facet.objects.get_or_create(dataset=dataset, name=clean(facet))
    row.values = list(dict.fromkeys([*row.values, *map(clean, values)]))
    row.save()


@transaction.atomic
def remove_value(dataset: Dataset, facet: str, value: str) -> None:
    """Withdraw a value that no sample has. A facet goes with its last value."""
    if used := dataset.samples.filter(tagset__in=sets_with(facet, value)).count():
        raise UserError(f'{used:,} samples, archived ones included, are tagged "{value}".')
    for row in dataset.facets.filter(name=facet):
        row.values = [kept for kept in row.values if kept != value]
        row.save()
    dataset.facets.filter(name=facet, values=[]).delete()


def sets_with(facet: str, value: str | None = None) -> QuerySet[TagSet]:
    """The combinations that have this tag or, without a value, any tag of the facet."""
    text = f"\n{facet}\t" if value is None else TagSet.encode({facet: value})
    return TagSet.objects.filter(text__contains=text)


def tagset_for(tags: dict[str, str]) -> TagSet:
    return TagSet.objects.get_or_create(text=TagSet.encode(tags))[0]


@transaction.atomic
def set_tags(dataset: Dataset, samples: QuerySet[Sample], changes: dict[str, str]) -> int:
    """Give the samples these values, and return how many there were. "" clears a facet."""
    known = vocabulary(dataset)
    for facet, value in changes.items():
        if facet not in known or (value and value not in known[facet]):
            raise UserError(f'This dataset has no tag "{facet}: {value}".')
    count = samples.count()
    for old in list(TagSet.objects.filter(pk__in=samples.values("tagset"))):
        new = tagset_for({facet: value for facet, value in (old.tags | changes).items() if value})
        samples.filter(tagset=old).update(tagset=new)
    return count


def tally(rows: QuerySet[Sample] | QuerySet[Entry], *facets: str) -> Counter[tuple[str, ...]]:
    """How many rows have each combination of these facets' values. "" stands for untagged."""
    counts = dict(rows.order_by().values_list("tagset").annotate(Count("pk")))
    total: Counter[tuple[str, ...]] = Counter()
    for pk, tagset in TagSet.objects.in_bulk(counts).items():
        total[tuple(tagset.tags.get(facet, "") for facet in facets)] += counts[pk]
    return total
