"""What differs between two versions."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import BigIntegerField, Exists, OuterRef, TextField
from django.db.models.functions import Cast, Coalesce

from datasets.models import Entry, TagSet, Version
from datasets.versions.leaks import main_file

KINDS = {
    "added": "Added",
    "removed": "Removed",
    "moved": "Moved",
    "retagged": "Retagged",
    "masks": "Mask changed",
    "images": "Files or alignment changed",
    "fixations": "Fixations changed",
}


class Side(NamedTuple):
    """A sample as one version has it."""

    sample: int
    subset: str
    tag_text: str
    revision: int
    spec_text: str
    mask: int | None
    mask_sha256: str | None
    fixations_sha256: str | None
    sigma: float | None
    fixation_count: int | None

    @property
    def tags(self) -> dict[str, str]:
        return TagSet.decode(self.tag_text)


@dataclass(frozen=True)
class Change:
    name: str
    old: Side | None
    new: Side | None
    kinds: list[str]

    @property
    def side(self) -> Side:
        """The later one, if it has one."""
        side = self.new or self.old
        assert side is not None
        return side

    @property
    def redrawn(self) -> bool:
        """Whether its two sides look different."""
        return not {"masks", "images"}.isdisjoint(self.kinds)

    @property
    def view(self) -> str:
        """The view to show. Aligning moves NIR alone."""
        if self.old is None or self.new is None or "images" not in self.kinds:
            return "rgb"
        old, new = (json.loads(side.spec_text) for side in (self.old, self.new))
        pairs = old["kind"] == new["kind"] == "pair"
        return "nir" if pairs and main_file(old) == main_file(new) else "rgb"

    @property
    def retagged(self) -> list[tuple[str, str, str]]:
        """Facet, old value and new value. "" is untagged."""
        old, new = (side.tags if side else {} for side in (self.old, self.new))
        values = ((facet, old.get(facet, ""), new.get(facet, "")) for facet in sorted(old | new))
        return [(facet, before, after) for facet, before, after in values if before != after]


def compare(old: Version, new: Version) -> list[Change]:
    """The samples that differ, in name order. Content is compared, never rows."""
    before, after = _sides(old, new), _sides(new, old)
    pairs = ((name, before.get(name), after.get(name)) for name in sorted(before | after))
    return [Change(name, a, b, kinds) for name, a, b in pairs if (kinds := _kinds(a, b))]


def _sides(version: Version, other: Version) -> dict[str, Side]:
    """Without the entries that name the very same rows in both, which are usually nearly all."""
    truth = Coalesce("ground_truth", 0, output_field=BigIntegerField())
    held = {"truth": truth, "gaze": Coalesce("fixations", 0, output_field=BigIntegerField())}
    columns = ("name", "subset", "revision", "tagset", *held)
    twins = other.entries.alias(**held).filter(**{name: OuterRef(name) for name in columns})
    differing = version.entries.annotate(**held).exclude(Exists(twins)).values("pk")
    # The spec comes as text, since most are unchanged and need not be parsed.
    rows = Entry.objects.filter(pk__in=differing).values_list(
        *("name", "sample", "subset", "tagset__text", "revision"),
        Cast("revision__spec", TextField()),
        *("ground_truth__mask", "ground_truth__mask__sha256"),
        *("fixations__frozen_sha256", "fixations__sigma", "fixations__count"),
    )
    return {row[0]: Side._make(row[1:]) for row in rows}


def _kinds(old: Side | None, new: Side | None) -> list[str]:
    if old is None or new is None:
        return ["added" if new else "removed"]
    differs = {
        "moved": old.subset != new.subset,
        "retagged": old.tag_text != new.tag_text,
        "masks": old.mask_sha256 != new.mask_sha256,
        "images": old.spec_text != new.spec_text
        and json.loads(old.spec_text) != json.loads(new.spec_text),
        "fixations": (old.fixations_sha256, old.sigma) != (new.fixations_sha256, new.sigma),
    }
    return [kind for kind, different in differs.items() if different]
